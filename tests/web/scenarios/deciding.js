// What needs the user is settled with buttons.

import assert from "node:assert/strict";
import { test } from "node:test";
import { User } from "../user.js";
import { DONE, World } from "../world.js";

test("questions are answered, tasks cancelled or marked as done, and notes and notices put away", async (context) => {
  const world = new World(context);
  const tasks = [
    { id: "A", title: "Paint it" },
    { id: "B", title: "Name it" },
    { id: "C", title: "Operator: buy the domain" },
    { id: "D", title: "Hide a key" },
  ];
  const asks = `echo '{"status": "blocked", "blockers": ["Which colour?"], "unblock_when": "A colour."}'`;
  world.prepare(tasks, { work: `if [ $LOOPER_TASK_ID = D ]; then touch d; ${DONE}; else ${asks}; fi` });
  world.sh(`"$LOOPER" --once --no-verify || true`);
  const user = await User.at(context, await world.serve("web"));
  const { page } = user;
  const need = (/** @type {string} */ words) => user.card("Needs you").locator("li", { hasText: words });
  await user.sees("Looper is not running.", user.header);
  assert.equal(await user.header.getByRole("button", { name: /Pause|Stop/ }).count(), 0);
  await user.sees("Blocked: 1 of 4 tasks done");
  await user.look("blocked-report");

  await user.press("Answer", need("Paint it"));
  await user.sees(/Which colour\?\s+Needed: A colour\./, user.dialog);
  await page.keyboard.type("Blue.");
  await user.look("answer");
  await user.confirm("Send", "goes on with your answer. Looper is not running");
  await user.press("Withdraw");
  await user.look("withdraw");
  await user.confirm("Withdraw", "Withdrew note 1");

  await user.press("Dismiss");
  await user.isTold("Dismissed");
  await user.card("Worth knowing").waitFor({ state: "detached" });
  assert.deepEqual(JSON.parse(world.sh(`"$LOOPER" status --json`)).notices, []);

  await user.follow("tasks");
  for (const filter of ["doing 0", "todo 1", "blocked 1", "yours 1", "all 4"]) await user.press(filter);
  await user.follow("report");
  await user.press("Mark as done", need("buy the domain"));
  await user.look("mark-done");
  await user.confirm("Mark as done", "Marked C as done");
  assert.equal(JSON.parse(world.sh("cat to-do.json")).tasks[2].status, "done");

  await user.follow("Details", need("Name it"));
  await user.sees("Why it waits for you");
  await user.look("blocked-task");
  await user.press("Cancel");
  await user.confirm("Cancel it", "Cancelled B");
  await user.main.locator(".badge.cancelled").waitFor();
  assert.equal(await page.getByText("Why it waits for you").count(), 0);
  await user.press("Note", user.main);
  await user.press("Back", user.dialog);
  await user.follow("tasks");
  await user.press("cancelled 1");
  await user.sees("Name it");
});

test("a schedule that has failed is resumed, and the journal is read back to its start", async (context) => {
  const world = new World(context);
  world.prepare([], { work: DONE });
  world.sh(`"$LOOPER" schedule add --name lint --every 1h --shell 'test -e ${world.marks}/mended' --max-failures 1 --now
    for n in $(seq 50); do "$LOOPER" resume; done`);
  const user = await User.at(context, await world.serve("--web-ui"));
  await user.follow("overview");
  await user.sees("the schedule lint is paused");
  await user.look("schedule");
  world.sh(`touch ${world.marks}/mended`);
  await user.press("Resume the schedule");
  await user.isTold("Resumed");
  for (const [name, answer] of /** @type {const} */ ([
    ["Run now", /lint/],
    ["Pause", "Paused"],
    ["Resume", "Resumed"],
  ])) {
    await user.press(name, user.card("Schedules"));
    await user.isTold(answer);
  }
  await user.follow("activity");
  await user.follow("Earlier events");
  await user.sees(/Added S1/);
  await user.follow("Latest events");
  await user.sees(/Resumed/);
});

test("work that is gone is restored or let go, and a check that fails by itself is given to a worker", async (context) => {
  const world = new World(context);
  world.prepare([{ id: "A", title: "Make a file" }], {
    work: `touch $LOOPER_TASK_ID.txt; ${DONE}`,
    verify: `test ! -e ${world.marks}/down`,
  });
  world.sh(`"$LOOPER" --once; rm A.txt`);
  const user = await User.at(context, await world.serve("web"));
  await user.press("Restore");
  await user.look("restore");
  await user.confirm("Restore", "agree");
  world.sh("rm A.txt");
  await user.press("Keep mine");
  await user.confirm("Keep it", "agree");

  await user.press("Start");
  await user.confirm("Start", "Looper is running");
  await user.seesState("complete");
  world.sh(`touch ${world.marks}/down; "$LOOPER" add 'Make another'`);
  await user.follow("overview");
  await user.page.getByRole("button", { name: "Have a worker mend it" }).waitFor();
  await user.look("broken");
  await user.press("Have a worker mend it");
  await user.isTold("Resumed");

  world.sh("rm to-do.json");
  await user.press(/^Copy looper restore/);
  await user.isTold("Copied");
  assert.equal(await user.page.evaluate(() => navigator.clipboard.readText()), "looper restore");
});
