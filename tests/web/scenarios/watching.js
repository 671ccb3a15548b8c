// Following a run, whether it is live, fetched or very large.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { User } from "../user.js";
import { World } from "../world.js";

const RECORDING = fileURLToPath(new URL("../../fixtures/transcripts/claude/success.jsonl", import.meta.url));
const HOSTILE = `<script>alert(1)</script><img src=x onerror="alert(2)">`;

test("a live demo run is watched and steered", async (context) => {
  const user = await User.at(context, await new World(context).serve("demo", "--web", "."));
  const { page } = user;
  assert.doesNotMatch(page.url(), /secret/);
  await user.sees("done: Convert Celsius to Fahrenheit");
  await user.look("overview");
  for (const measure of ["Tokens", "Cost", "Time"]) {
    await user.press(measure);
    await user.sees(new RegExp(`^${measure}[,:]`), user.card("By day"));
  }
  await user.seesState("complete");

  await page.keyboard.press("2");
  await page.getByRole("searchbox").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("fahrenheit to");
  await user.sees("all 2");
  await user.follow(/^T002/);
  await page.getByText("Receipt of").click();
  await user.sees("checked_commit");

  await user.press("Note", user.header);
  await page.keyboard.type("Round to one decimal.");
  await user.look("note");
  await page.keyboard.press("Control+Enter");
  await user.isTold("Noted");
  await user.press("Requeue");
  await user.confirm("Requeue", "Requeued");
  await user.follow(/log/i, user.card("Attempt 2"));
  await user.sees("Writing the answer");
  await user.sees(/^Log: Work for T002/);
  await user.sees(/^ended$/);
  await user.press("prompt.txt");
  await user.sees("Round to one decimal.", page.getByRole("log"));

  await user.press("Pause");
  await user.isTold("Paused");
  await user.press("Add task");
  await page.getByLabel("Title").fill(HOSTILE);
  await user.look("add");
  await user.confirm("Add", `Added T004: ${HOSTILE}`);
  await user.press("Resume", user.header);
  await user.isTold("Resumed");
  await user.follow("overview");
  await user.sees(HOSTILE, user.card("Needs you"));
  await user.look("needs");
  for (const view of ["tasks", "graph", "activity"]) {
    await user.follow(view);
    await user.sees(HOSTILE);
    assert.equal(await page.locator("main script, main img").count(), 0);
    await user.look(view);
  }

  await user.follow("timeline");
  await user.sees("Worker 2");
  for (const name of ["Hour", "Week", "Night", "16×", "4×", "1×"]) {
    await user.press(name);
    await page.getByRole("button", { name, exact: true, pressed: true }).waitFor();
  }
  const isHidden = (/** @type {Element} */ bar) => {
    const { right, width } = bar.getBoundingClientRect();
    return width < 3 || right > (bar.nextElementSibling?.getBoundingClientRect().left ?? Infinity) + 0.1;
  };
  for (const bar of await page.locator(".lane > .span").all()) assert.equal(await bar.evaluate(isHidden), false);
  await page.locator(".lane .check.failed").first().click();
  await user.sees("check.sh celsius");
  await user.look("timeline");
  await page.locator(".lane .plan").first().hover();
  await user.follow("Log", page.locator(".caption"));
  await user.sees(/^Log: Check for T002/);

  await user.press("Stop");
  await user.look("stop");
  await user.press("Stop", user.dialog);
  await user.sees("Disconnected");
});

test("a fetched run is read with no controller, and the page resumes after a restart", async (context) => {
  const world = new World(context);
  const tasks = [
    { id: "A/1 #?", title: "Parse quoted fields" },
    { id: "B", title: "Stream large files", depends_on: ["A/1 #?"] },
  ];
  // One call has a model with a list price, and the other only what its agent reports.
  const unpriced = `sed 's/claude-sonnet-5-6/local/g; s/0\\.0026/9/g'`;
  const reply = `if [ "$LOOPER_TASK_ID" = B ]; then ${unpriced}; else cat; fi < ${RECORDING}`;
  const work = `sed -i s/old/new/ a.txt; touch "$LOOPER_ATTEMPT_ID"; echo 'warning: low on ink' >&2; ${reply}`;
  world.prepare(tasks, { work, files: "echo 'the old way' > a.txt" });
  const printed = world.sh(
    `"$LOOPER" --once; git clone -q . ../clone; git -C ../clone fetch -q origin 'refs/looper/*:refs/looper/*'`,
  );
  assert.match(printed, /\$9\.00 in all/);
  world.project = join(world.folder, "clone");
  const secret = ["--secret", "open sesame, if you please"];
  const address = await world.serve("web", "--read-only", ...secret);
  const user = await User.at(context, address);
  const { page } = user;
  await user.sees("$9.00 in all", user.card("Cost"));
  await user.follow("overview");
  await user.sees("$9.00", page.locator(".figures"));
  await user.look("cost");
  await user.follow("A/1 #?");
  assert.equal(await page.locator(".added mark").first().textContent(), "new");
  assert.equal(await page.getByRole("button").count(), 0);
  await user.follow("Log");
  await user.sees("echo hello > hello.txt");
  await user.sees("warning: low on ink");
  await user.look("log");
  await user.press("JSON");
  await page.getByText("result success").click();
  await page.getByText(/^usage /).click();
  for (const formatted of ["$0.0026", "2,000"]) await user.sees(formatted);
  await user.look("json");
  await user.press("Readable");
  await page.locator(".json").first().waitFor({ state: "detached" });

  await user.follow("activity");
  await user.sees("The run is complete");
  await world.stopAll();
  await user.sees("Disconnected");
  await user.look("disconnected");
  world.sh(`"$LOOPER" pause`);
  await world.serve("web", ...secret, "--port", new URL(address).port);
  await user.sees("Paused: no agent");
  assert.equal(await page.getByText("The run is complete", { exact: true }).count(), 1);

  world.sh(`"$LOOPER" forget --yes`);
  await user.sees("Looper has not run here yet.");
  await user.follow("tasks");
  await user.sees("Stream large files");
  world.sh("sed -i 's/Stream large/Stream small/' to-do.json");
  await user.sees("Stream small files");
});

test("ten thousand tasks and a log of 100 MB put only a window on the page, and Back finds it again", async (context) => {
  const world = new World(context);
  const done = Array.from({ length: 9999 }, (_, n) => ({
    id: `T${n}`,
    title: `Chore ${n}`,
    status: "done",
    depends_on: n ? [`T${n >> 1}`] : [],
  }));
  const needs = done.slice(0, 40).map(({ id }) => id);
  const work = `echo first; yes 'a line of a very long log' | head -c 1000000; echo; echo 'The Needle (1)'
    yes 'a line of a very long log' | head -c 100000000; echo; echo last
    until [ -e ${world.marks}/go ]; do sleep 0.1; done; echo newer; until [ -e ${world.marks}/never ]; do sleep 0.1; done`;
  world.prepare([...done, { id: "big", title: "Say a lot", depends_on: needs }], { work });
  const user = await User.at(context, await world.serve("--web-ui"));
  const { page } = user;
  const isSmall = async () => assert.ok((await page.locator("main *").count()) < 4000);
  await user.follow("Log", page.locator("li:has(.work)"));
  await user.sees(/^last$/);
  world.sh(`touch ${world.marks}/go`);
  await user.sees(/^newer$/);
  await isSmall();
  await user.press("Start", user.main);
  await user.sees(/^first$/);
  await user.press("Later");
  await page.getByText(/^first$/).waitFor({ state: "detached" });
  await user.press("Earlier");
  await user.sees(/^first$/);
  await user.press("Follow");
  await user.sees(/^newer$/);
  await page.getByRole("searchbox").fill("a line");
  await user.sees("300 lines found in bytes 0 to");
  await user.press("Search further");
  await user.press("From the start");
  await user.sees("300 lines found in bytes 0 to");
  await page.getByRole("searchbox").fill("needle (");
  await user.sees("1 line found");
  await user.look("search");
  await user.press("Show");
  await user.sees("Bytes 1M to");
  await page.reload();
  await user.sees("The Needle");

  await user.follow("big");
  await page.getByText("and 28 more").click();
  await user.sees("Chore 39");
  await user.press("Skip");
  await user.confirm("Skip", "Ending the work call of big");
  await user.follow("Log", user.card("Attempt 1"));
  await user.sees(/^ended$/);
  await user.press("Start", user.main);
  await user.press("End");
  await user.sees(/^newer$/);

  await user.follow("graph");
  await page.getByRole("searchbox").fill("chore 8765");
  await user.sees("Chore 8765");
  await user.look("large-graph");
  await user.follow("tasks");
  await user.sees("10,000 tasks");
  await isSmall();
  await page.getByRole("searchbox").fill("chore 1");
  await user.press(/^done /);
  await user.press(/^Show more/);
  const link = page.getByRole("link", { name: "T1050 Chore 1050" });
  await link.click();
  await user.sees("What it asks for");
  for (const comeBack of [() => page.goBack(), () => page.reload()]) {
    await comeBack();
    await page.waitForFunction(
      (own) => Math.abs((own?.getBoundingClientRect().top ?? -9000) - innerHeight / 2) < innerHeight / 2,
      await link.elementHandle(),
    );
    assert.equal(await page.getByRole("searchbox").inputValue(), "chore 1");
    await page.getByRole("button", { name: /^done /, pressed: true }).waitFor();
  }
  await user.follow("report");
  await user.press(/^Show more/);
  await user.sees("Chore 199");
});
