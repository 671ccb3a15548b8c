// A folder with a home and a PATH of its own, the Looper processes in it, and a page that watches them.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const { TEST_WEB_LOOPER: LOOPER = "", TEST_WEB_SCREENSHOTS: SCREENSHOTS } = process.env;
/** All that is on the PATH, so that no real agent can be found. */
const TOOLS = [
  "bash",
  "cat",
  "dirname",
  "find",
  "xargs",
  "git",
  "grep",
  "head",
  "mkdir",
  "sed",
  "sleep",
  "touch",
  "yes",
];
const SIZES = { wide: { width: 1360, height: 860 }, phone: { width: 390, height: 844 } };
/** Only bounds a hang. */
const PATIENCE_MS = 180_000;

export class World {
  folder = mkdtempSync(join(tmpdir(), "looper-web-"));
  project = join(this.folder, "converter");
  env = { PATH: join(this.folder, "bin"), HOME: this.folder, LOOPER_LOGIN_SHELL: "0", GIT_CONFIG_NOSYSTEM: "1" };
  /** @type {import("node:child_process").ChildProcess[]} */
  children = [];
  /** @type {string[]} */
  complaints = [];

  /** @param {import("node:test").TestContext} test */
  constructor(test) {
    for (const folder of [this.project, this.env.PATH]) mkdirSync(folder);
    for (const tool of TOOLS)
      symlinkSync(
        execFileSync("bash", ["-c", `type -P ${tool}`], { encoding: "utf8" }).trim(),
        join(this.env.PATH, tool),
      );
    test.after(async () => {
      await this.page?.context().close();
      await this.stopAll();
      rmSync(this.folder, { recursive: true });
      assert.deepEqual(this.complaints, []);
    });
  }

  /** @param {string} script */
  sh(script) {
    return execFileSync("bash", ["-ec", script], {
      cwd: this.project,
      env: { ...this.env, LOOPER },
      encoding: "utf8",
      stdio: "pipe",
    });
  }

  /**
   * @param {string[]} words
   * @returns {Promise<string>} the address that it prints
   */
  serve(...words) {
    const child = spawn(LOOPER, words, { cwd: this.project, env: this.env });
    this.children.push(child);
    let printed = "";
    return new Promise((found, failed) => {
      child.stderr.on("data", (chunk) => (printed += chunk));
      child.stdout.on("data", (chunk) => [...String(chunk).matchAll(/http:\S+/g)].map(([address]) => found(address)));
      child.on("exit", () => failed(new Error(printed)));
    });
  }

  async stopAll() {
    const running = this.children.splice(0).filter((child) => child.exitCode === null);
    await Promise.all(running.map((child) => child.kill("SIGINT") && once(child, "exit")));
  }

  /**
   * @param {import("playwright-core").Browser} browser
   * @param {string} address
   */
  async open(browser, address) {
    this.page = await (await browser.newContext({ viewport: SIZES.wide, locale: "en-GB" })).newPage();
    this.page.setDefaultTimeout(PATIENCE_MS);
    this.page.on("pageerror", (error) => this.complaints.push(String(error)));
    this.page.on("dialog", (dialog) => this.complaints.push(`a script ran: ${dialog.message()}`));
    this.page.on(
      "console",
      (line) => /Content Security|Trusted/.test(line.text()) && this.complaints.push(line.text()),
    );
    await this.page.goto(address);
    return this.page;
  }

  /**
   * No view may be wider than a phone.
   * @param {string} name
   */
  async look(name) {
    const page = /** @type {import("playwright-core").Page} */ (this.page);
    for (const [size, colorScheme] of /** @type {const} */ ([
      ["phone", "dark"],
      ["wide", "light"],
    ])) {
      await page.setViewportSize(SIZES[size]);
      await page.emulateMedia({ colorScheme });
      assert.equal(
        await page.evaluate(() => document.documentElement.scrollWidth),
        SIZES[size].width,
        `${name} on ${size}`,
      );
      if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, `${name}-${size}.png`), fullPage: true });
    }
  }
}
