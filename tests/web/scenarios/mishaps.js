// Lost replies, crashes, stray taps and too many tabs.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { User } from "../user.js";
import { DONE, World } from "../world.js";

test("a request whose reply is lost is carried out once, also across a restart", async (context) => {
  const world = new World(context);
  world.prepare([{ id: "A", title: "Parse quoted fields" }], { work: DONE });
  const secret = ["--secret", "open sesame, if you please"];
  const address = await world.serve("web", ...secret);
  const user = await User.at(context, address);
  const { page } = user;
  await user.press("Add task");
  await page.getByLabel("Title").fill("x".repeat(201));
  await user.press("Add", user.dialog);
  await user.sees("The title has 201 characters, and the limit is 200.", user.dialog);

  await page.getByLabel("Title").fill("Only once");
  await page.route(/api\/order/, (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await user.press("Add", user.dialog);
  await user.sees("answer did not arrive", user.dialog);
  assert.ok(await page.getByLabel("Title").isDisabled());
  await user.look("lost-reply");
  await world.stopAll();
  await world.serve("web", ...secret, "--port", new URL(address).port);
  await user.confirm("Add", "Added T001: Only once");
  assert.equal(world.sh("grep -c 'Only once' to-do.json"), "1");
});

test("a crash is plain to see, its worker's log is there, and the run is started again", async (context) => {
  const world = new World(context);
  const work = `if [ ! -e ${world.marks}/go ]; then echo thinking hard; until [ -e ${world.marks}/never ]; do sleep 0.1; done; fi; touch a; ${DONE}`;
  world.prepare([{ id: "A", title: "Think" }], { work });
  const controller = world.start();
  const user = await User.at(context, await world.serve("web"));
  const { page } = user;
  await user.follow("overview");
  await user.follow("Log", page.locator("li:has(.work)"));
  await user.sees("thinking hard");
  controller.kill("SIGKILL");
  await once(controller, "exit");
  await user.seesState("crashed");
  await page.reload();
  await user.sees("cut off by a crash");
  await user.sees("thinking hard");
  assert.match(await page.title(), /crashed/);
  await user.follow("overview");
  await user.sees("Its process is gone");
  await user.sees("Looper has crashed.", page.getByRole("alert"));
  await user.look("crashed");

  world.sh(`touch ${world.marks}/go`);
  await user.press("Start");
  await user.confirm("Start", "Looper is running");
  await user.seesState("complete");
  await user.follow("A");
  const step = page.locator(".event", { hasText: "work was cut off by a crash" });
  await user.sees(/at least|not known/, step);
  await user.follow("Log", step);
  await user.sees("thinking hard");
});

test("a tap on a message goes nowhere else, and many tabs share the connections", async (context) => {
  const world = new World(context);
  world.prepare([{ id: "A", title: "Operator: buy the domain" }], { work: DONE });
  const user = await User.at(context, await world.serve("--web-ui"));
  const { page } = user;
  await user.press("Pause");
  const message = page.locator(".toast p");
  await message.waitFor();
  const isOnTop = await message.evaluate((own) => {
    const { x, y, width, height } = own.getBoundingClientRect();
    return own.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });
  assert.ok(isOnTop);
  await user.press("Close");
  await message.waitFor({ state: "detached" });

  // A browser has six for a site. Each of these tabs counts as in view.
  for (let tabs = 0; tabs < 8; tabs++) {
    const other = new User(await page.context().newPage());
    await other.page.goto(page.url());
    await other.seesState("paused");
  }
  await user.press("Resume", user.header);
  await user.isTold("Resumed");
});
