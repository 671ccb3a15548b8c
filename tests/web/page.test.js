// The page, in Chromium. Run it with scripts/test-web.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import "./scenarios/watching.js";
import "./scenarios/reviewing.js";
import "./scenarios/deciding.js";
import "./scenarios/mishaps.js";
import { browser, buttons } from "./user.js";

after(() => browser.close());

test("every button of those screens was pressed", () => {
  assert.ok(buttons.seen.size > 50);
  assert.deepEqual(
    [...buttons.seen].filter((name) => !buttons.pressed.has(name)),
    [],
  );
});
