// The main path in Firefox. Playwright drives only a Firefox of its own, so this uses Puppeteer.

import assert from "node:assert/strict";
import { test } from "node:test";
import puppeteer from "puppeteer-core";
import { DONE, World } from "./world.js";

test("in Firefox, a plan is started and its work reviewed, sent back and landed", async (context) => {
  const world = new World(context);
  const work = `case $prompt in *'line 1 of size.py'*'Make it 3.'*) echo 'size = 3' ;; *) echo 'size = 2' ;; esac > size.py; ${DONE}`;
  world.prepare([{ id: "A", title: "Double the size" }], { work, files: "echo 'size = 1' > size.py" });
  world.sh(`"$LOOPER" --plan-only`);
  const browser = await puppeteer.launch({
    browser: "firefox",
    executablePath: process.env.TEST_WEB_FIREFOX,
    env: { HOME: world.folder, PATH: process.env.PATH },
    // Every name resolves to this machine, so Firefox's own services reach nothing.
    extraPrefsFirefox: { "network.dns.forceResolve": "127.0.0.1" },
    timeout: 180_000,
  });
  try {
    const page = await browser.newPage();
    page.setDefaultTimeout(180_000);
    /** @type {unknown[]} */
    const errors = [];
    page.on("pageerror", (error) => errors.push(error));
    /** @type {(selector: string, text: string) => Promise<import("puppeteer-core").ElementHandle<Element>>} */
    const find = async (selector, text) => {
      const search = (/** @type {string} */ own, /** @type {string} */ words) =>
        [...document.querySelectorAll(own)].find((element) => element.textContent?.includes(words));
      return /** @type {import("puppeteer-core").ElementHandle<Element>} */ (
        await page.waitForFunction(search, { polling: 100 }, selector, text)
      );
    };
    const press = async (/** @type {string} */ selector, /** @type {string} */ text) => {
      await (await find(selector, text)).evaluate((element) => element instanceof HTMLElement && element.click());
    };

    await page.goto(await world.serve("web"));
    await press("main button", "Start this plan");
    await press("dialog button", "Start");
    await find("header .badge", "complete");
    await press("nav a", "report");
    await press("main a", "Double the size");
    await find(".added .token-constant", "2");
    await press(".added button", "");
    await (await find("dialog textarea", "")).type("Make it 3.");
    await press("dialog button", "Add comment");
    await press("main button", "Send to the worker");
    await press("dialog button", "Send back");
    await find(".card:has(> kept-part) .added", "size = 3");
    await find("header .badge", "complete");
    await press("main button", "Land");
    await press("dialog button", "Land");
    await find(".toast", "Double the size");
    assert.equal(world.sh("git show HEAD:size.py"), "size = 3");
    for (const [view, text] of /** @type {const} */ ([
      ["overview", "Recent outcomes"],
      ["graph", "Double the size"],
      ["timeline", "Worker 1"],
      ["activity", "The run is complete"],
    ])) {
      await press("nav a", view);
      await find("main", text);
    }
    assert.deepEqual(errors, []);
  } finally {
    await browser.close();
  }
});
