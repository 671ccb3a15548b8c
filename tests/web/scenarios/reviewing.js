// From a plan to landed work, and what stands between.

import assert from "node:assert/strict";
import { test } from "node:test";
import { User } from "../user.js";
import { DONE, World } from "../world.js";

test("a plan is read and started, and its work is reviewed, sent back, landed and undone", async (context) => {
  const world = new World(context);
  const tasks = [
    { id: "A", title: "Double the size", details: "Return twice as much." },
    { id: "B", title: "Write the manual", depends_on: ["A"] },
  ];
  const work = `case $LOOPER_TASK_ID:$prompt in
    B:*) echo Read me. > manual.md ;;
    *'line 2 of size.py'*'return 2'*'Say why.'*) sed -i 's/return 2/return 2  # doubled/' size.py ;;
    *) if grep -q broken size.py; then sed -i 's/"broken"/2/' size.py; else sed -i 's/return 1/return "broken"/' size.py; echo x > notes.txt; fi ;;
    esac; ${DONE}`;
  world.prepare(tasks, {
    work,
    files: `printf 'def size():\\n    return 1\\n' > size.py`,
    verify: "! grep -n broken size.py",
  });
  world.sh(`"$LOOPER" --plan-only`);
  const user = await User.at(context, await world.serve("web"));
  const { page } = user;
  await user.sees("After A, which it depends on.", user.card("Round 2"));
  await user.look("plan");
  world.sh(`echo 'sandbox = "off"' >> looper.toml`);
  await user.press("Start this plan");
  await user.sees("The sandbox is off", user.dialog);
  await user.press("Back", user.dialog);
  world.sh("git checkout looper.toml");
  await user.press("Start this plan");
  await user.sees("In the sandbox they", user.dialog);
  await user.look("start");
  await user.confirm("Start", "Looper is running");
  await user.seesState("complete");

  await page.goto(page.url().replace(/#.*/, ""));
  await user.sees("Complete: 2 of 2 tasks done");
  await user.look("report");
  await user.follow("A Double the size");
  await user.sees("a reviewer approved of it", user.card("Proof"));
  const delivered = user.card("Delivered").first();
  await delivered.locator(".added .token-keyword", { hasText: "return" }).waitFor();
  const repair = page.locator(".call:has(.cause)");
  await user.sees('2:    return "broken"', repair.locator(".cause"));
  await repair.locator(".removed", { hasText: 'return "broken"' }).waitFor();
  assert.deepEqual(await repair.locator("summary b").allTextContents(), ["size.py"]);
  await user.look("task");

  const size = delivered.locator(".file", { hasText: "size.py" });
  for (const [line, words] of /** @type {const} */ ([
    ["Comment on removed line 2", "Never mind."],
    ["Comment on line 2", "Say why."],
  ])) {
    await user.press(line, size);
    await page.keyboard.type(words);
    await user.press("Add comment");
  }
  await delivered.getByText("notes.txt").click();
  await page.waitForFunction(() => Object.values(sessionStorage).includes("false"));
  await page.reload();
  await delivered.locator(".file:not([open])", { hasText: "notes.txt" }).waitFor();
  await user.sees("2 comments, not sent yet");
  await user.sees("Never mind.");
  await user.look("comments");
  await user.press("Remove");
  await user.sees("1 comment, not sent yet");
  await user.press("Ask for changes");
  await user.press("Back", user.dialog);
  await user.press("Send to the worker");
  await user.look("redo");
  await user.confirm("Send back", "A is reworked now");
  await page.getByText("not sent yet").waitFor({ state: "detached" });
  await user.card("Delivered").locator(".added", { hasText: "# doubled" }).waitFor();
  await user.seesState("complete");

  await user.press("Land");
  await user.sees("Would commit Double the size", user.dialog);
  await user.look("land");
  await user.confirm("Land", "Double the size");
  assert.equal(world.sh("git log --format=%s"), "Double the size\nStart");
  await page.getByRole("button", { name: "Land" }).waitFor({ state: "detached" });

  await user.follow("report");
  await user.follow("B Write the manual");
  await user.press("Undo");
  await user.look("undo");
  await user.confirm("Undo", "Undid B");
  await user.sees("Its work is reverted");
  await user.look("undone");
  assert.equal(world.sh("find . -name manual.md"), "");
  await user.follow("tasks");
  await user.press("undone 1");
  await user.follow("overview");
  await user.sees("3 delivered");
});

test("the disputed part of a large change comes first, and no file is left out", async (context) => {
  const world = new World(context);
  const work = `git rm -qr --ignore-unmatch tests; seq 1 400000 > a-large.txt; printf '\\0' > b.bin; for n in $(seq 30); do echo $n > c$n.txt; done; ${DONE}`;
  world.prepare([{ id: "A", title: "Drop a slow test" }], {
    work,
    files: "mkdir tests; echo 'def test_größe(): assert size() == 1' > tests/test_größe.py",
  });
  world.sh(`"$LOOPER" --once || true`);
  const user = await User.at(context, await world.serve("web"));
  await user.follow("Details");
  await user.sees("def test_größe");
  await user.look("disputed");
  await user.press("Approve");
  await user.sees("deletes tests/test_größe.py", user.dialog);
  await user.sees("def test_größe", user.dialog.locator(".file").first());
  assert.equal(await user.dialog.locator(".file").count(), 33);
  await user.look("approve");
  await user.dialog.getByText("a-large.txt").click();
  await user.press("Show more of 400,000 lines", user.dialog);
  await user.dialog.locator(".text", { hasText: /^1000$/ }).waitFor();
  await user.confirm("Approve", /Approved that A deletes .* Looper is not running/);
});

test("runs are switched between, and each has its own tasks", async (context) => {
  const world = new World(context);
  world.prepare([{ id: "A", title: "Parse quoted fields" }], { work: `touch "$LOOPER_ATTEMPT_ID"; ${DONE}` });
  world.sh(`"$LOOPER" --once; "$LOOPER" land; sed -i 's/Parse quoted fields/Sort the keys/; s/A converter/A sorter/; s/"done"/"todo"/' to-do.json
    "$LOOPER" --once --new-run`);
  const user = await User.at(context, await world.serve("web"));
  await user.follow("A Sort the keys");
  await user.follow("runs");
  await user.sees("A sorter");
  await user.look("runs");
  await user.follow("A converter from CSV to JSON");
  await user.sees("All of this work is committed.");
  await user.follow("tasks");
  await user.follow("A Parse quoted fields");
  await user.sees("Delivered as");
  assert.equal(await user.main.getByRole("button").count(), 0);
  await user.look("earlier-run");
  await user.follow("Show the current runs");
  await user.sees("Sort the keys");
  await user.press("Land");
  await user.page.getByLabel("Your own message").fill("-m Sort them");
  await user.confirm("Land", "-m Sort them");
  assert.equal(world.sh("git log -1 --format=%s"), "-m Sort them");
});
