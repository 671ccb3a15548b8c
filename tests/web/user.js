// Someone at the page in Chromium, at the size that TEST_WEB_SIZE names.

import assert from "node:assert/strict";
import { join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("playwright-core").Locator} Locator */

const { TEST_WEB_SIZE: SIZE = "wide", TEST_WEB_SCREENSHOTS: SCREENSHOTS } = process.env;
const VIEWPORT = SIZE === "phone" ? { width: 390, height: 844 } : { width: 1360, height: 860 };
/** Only bounds a hang. */
const PATIENCE_MS = Number(process.env.TEST_WEB_PATIENCE ?? 180) * 1000;

export const browser = await chromium.launch({
  executablePath: process.env.TEST_WEB_BROWSER,
  args: ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});

/** The names of the buttons that any screen has had, and of those that were pressed. */
export const buttons = { seen: new Set(), pressed: new Set() };

/** Runs in the page. Buttons that differ only in a number, a log's name or a bar's task count as one. */
function watchButtons() {
  const nameOf = (/** @type {Element} */ button) =>
    button.matches(".span")
      ? "a bar"
      : button.matches(".place")
        ? "a line"
        : `${button.closest("dialog") ? "in a dialog: " : ""}${button.textContent}`
            .replace(/^Copy .*/, "Copy")
            .replace(/^\S+\.(log|txt)$/, "a log")
            .replace(/ [\d,]+( \w+)?$/, "");
  Reflect.set(window, "buttonNames", () => [...document.querySelectorAll("button")].map(nameOf));
  const note = (/** @type {Event} */ { target }) => {
    const button = target instanceof Element && target.closest("button");
    if (button) Reflect.get(window, "notePress")(nameOf(button));
  };
  addEventListener("click", note, true);
}

export class User {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.main = page.locator("main");
    this.header = page.locator("header");
    this.dialog = page.getByRole("dialog");
  }

  /**
   * @param {import("node:test").TestContext} test
   * @param {string} address
   */
  static async at(test, address) {
    const permissions = ["clipboard-read", "clipboard-write"];
    const context = await browser.newContext({
      viewport: VIEWPORT,
      hasTouch: SIZE === "phone",
      locale: "en-GB",
      permissions,
    });
    await context.exposeFunction("notePress", (/** @type {string} */ name) => buttons.pressed.add(name));
    await context.addInitScript(watchButtons);
    context.setDefaultTimeout(PATIENCE_MS);
    const page = await context.newPage();
    /** @type {string[]} */
    const complaints = [];
    page.on("pageerror", (error) => complaints.push(String(error)));
    page.on("dialog", (dialog) => complaints.push(`a script ran: ${dialog.message()}`));
    page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && complaints.push(line.text()));
    test.after(async () => {
      if (SCREENSHOTS)
        await page.screenshot({ path: join(SCREENSHOTS, `end-${test.name.slice(0, 20)}-${SIZE}.png`), fullPage: true });
      await context.close();
      assert.deepEqual(complaints, []);
    });
    await page.goto(address);
    return new User(page);
  }

  /**
   * @param {string | RegExp} name
   * @param {Page | Locator} within
   */
  async press(name, within = this.page) {
    const button = within.getByRole("button", { name, exact: true }).first();
    await (SIZE === "phone" ? button.tap() : button.click());
  }

  /**
   * Presses a button of the dialog, and waits for Looper's answer.
   * @param {string} name
   * @param {string | RegExp} answer
   */
  async confirm(name, answer) {
    await this.press(name, this.dialog);
    await this.isTold(answer);
  }

  /** @param {string | RegExp} answer */
  async isTold(answer) {
    await this.page.locator(".toast").getByText(answer).waitFor();
    await this.page.evaluate(() => document.querySelector(".toast")?.querySelector("button")?.click());
  }

  /**
   * @param {string | RegExp} name
   * @param {Page | Locator} within
   */
  follow(name, within = this.page) {
    return within.getByRole("link", { name, exact: true }).first().click();
  }

  /**
   * @param {string | RegExp} text
   * @param {Page | Locator} within
   */
  sees(text, within = this.page) {
    return within.getByText(text).filter({ visible: true }).first().waitFor();
  }

  /** @param {string} state */
  seesState(state) {
    return this.header.locator(`.badge.${state}`).waitFor();
  }

  /** @param {string} title */
  card(title) {
    return this.page.locator(`section[data-key^="${title}"]`);
  }

  /**
   * In light and in dark, the screen has to fit its width and satisfy axe.
   * @param {string} name
   */
  async look(name) {
    const { page } = this;
    for (const button of await page.evaluate("buttonNames()")) buttons.seen.add(button);
    await page.evaluate(axe.source);
    for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
      await page.emulateMedia({ colorScheme });
      const where = `${name}-${SIZE}-${colorScheme}`;
      if (SCREENSHOTS)
        await page.screenshot({ path: join(SCREENSHOTS, `${where}.png`), fullPage: !(await this.dialog.count()) });
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), VIEWPORT.width, where);
      // Without `preload`, since the content security policy would refuse axe its copies of the styles.
      const { violations } = /** @type {import("axe-core").AxeResults} */ (
        await page.evaluate("axe.run({ preload: false })")
      );
      assert.deepEqual(
        violations.map(({ id, nodes }) => `${where}: ${id}: ${nodes[0]?.html}: ${nodes[0]?.failureSummary}`),
        [],
      );
    }
  }
}
