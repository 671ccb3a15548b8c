// The page, in a real browser. Run it with scripts/test-web.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { World } from "./world.js";

const RECORDING = fileURLToPath(new URL("../fixtures/transcripts/claude/success.jsonl", import.meta.url));
const HOSTILE = `<script>alert(1)</script><img src=x onerror="alert(2)">`;

const browser = await chromium.launch({
  executablePath: process.env.TEST_WEB_BROWSER,
  args: ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
after(() => browser.close());

/**
 * @param {import("playwright-core").Page | import("playwright-core").Locator} within
 * @param {string} name
 */
function press(within, name) {
  return within.getByRole("button", { name, exact: true }).first().click();
}

/**
 * @param {import("playwright-core").Page} page
 * @param {string | RegExp} text
 */
function shows(page, text) {
  return page.getByText(text).first().waitFor();
}

/**
 * @param {World} world
 * @param {object[]} tasks
 * @param {string} work what the scripted agent does as a worker
 */
function prepare(world, tasks, work) {
  const specs = tasks.map((task) => ({ priority: 3, status: "todo", ...task }));
  writeFileSync(
    join(world.project, "to-do.json"),
    JSON.stringify({ goal: "A converter from CSV to JSON", tasks: specs }),
  );
  const others = `review) echo '{"complete": true}' ;; diagnose) echo '{"verdict": "blocked"}' ;; *) echo '{}' ;;`;
  writeFileSync(join(world.folder, "agent.sh"), `case $LOOPER_ROLE in work) ${work} ;; ${others} esac`);
  writeFileSync(
    join(world.project, "looper.toml"),
    `agent_cmd = "bash ${world.folder}/agent.sh"\nverify = "true"\njobs = 2\n`,
  );
}

test("a live demo run is watched and steered", async (context) => {
  const world = new World(context);
  const page = await world.open(browser, await world.serve("demo", "--web", "."));
  assert.doesNotMatch(page.url(), /secret/);
  await shows(page, "Connected");
  await shows(page, "done: Convert Celsius to Fahrenheit");
  await world.look("overview");
  await page.locator("header").getByText("complete").waitFor();

  await page.keyboard.press("2");
  await page.getByRole("searchbox").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("fahrenheit to");
  await shows(page, "all 2");
  await page.getByRole("link", { name: /^T002/ }).click();
  await page.locator(".line.added", { hasText: "$1 - 32" }).waitFor();
  await shows(page, "sent back for repair 1");
  await page.getByText("Receipt of").click();
  await shows(page, "checked_commit");
  await world.look("task");

  await press(page.locator("main"), "Note");
  await page.keyboard.type("Round to one decimal.");
  await world.look("note");
  await page.keyboard.press("Control+Enter");
  await shows(page, "Noted");
  await press(page, "Requeue");
  await press(page.getByRole("dialog"), "Requeue");
  await page.locator(`[data-key="Attempt 2"] a`).first().click();
  await shows(page, "Writing the answer");
  await shows(page, "ended");
  await press(page, "prompt.txt");
  await page.getByRole("log").getByText("Round to one decimal.").waitFor();

  await press(page, "Pause");
  await press(page, "Add task");
  await page.getByLabel("Title").fill(HOSTILE);
  await press(page, "Add");
  await shows(page, `Added T004: ${HOSTILE}`);
  await press(page, "Resume");
  await page.getByRole("link", { name: "overview" }).click();
  await page.locator(".needs").getByText(HOSTILE).waitFor();
  await world.look("needs");
  await page.getByRole("link", { name: "tasks", exact: true }).click();
  await page.getByRole("searchbox").fill("");
  for (const view of ["tasks", "graph", "activity"]) {
    await page.getByRole("link", { name: view, exact: true }).click();
    await shows(page, HOSTILE);
    assert.equal(await page.locator("main script, main img").count(), 0);
    await world.look(view);
  }
  await page.getByRole("link", { name: "timeline" }).click();
  await shows(page, "Worker 2");
  await page.locator(".lane .check.failed").first().focus();
  await shows(page, "check.sh celsius");
  await world.look("timeline");

  await press(page, "Stop");
  await press(page.getByRole("dialog"), "Stop");
  await shows(page, "Disconnected");
});

test("a fetched run is read with no controller, and the page resumes after a restart", async (context) => {
  const world = new World(context);
  const tasks = [
    { id: "A/1 #", title: "Parse quoted fields" },
    { id: "B", title: "Stream large files", depends_on: ["A/1 #"] },
  ];
  prepare(world, tasks, `sed -i s/old/new/ a.txt; touch "$LOOPER_ATTEMPT_ID"; cat ${RECORDING}`);
  world.sh(`echo 'the old way' > a.txt; git init -q; git add .; git -c user.name=T -c user.email=t@localhost commit -qm Start
    "$LOOPER" --once; git clone -q . ../clone; git -C ../clone fetch -q origin 'refs/looper/*:refs/looper/*'`);
  world.project = join(world.folder, "clone");
  const address = await world.serve("web", "--read-only", "--secret", "open sesame");
  const page = await world.open(browser, address);
  await shows(page, "5.4K");
  await world.look("cost");
  await page.getByRole("link", { name: "A/1 #" }).click();
  assert.deepEqual(await page.locator("mark:nth-child(1)").nth(1).textContent(), "new");
  assert.equal(await page.getByRole("button", { name: /Note|Requeue|Pause/ }).count(), 0);
  await page.getByRole("link", { name: "Log" }).first().click();
  await shows(page, "echo hello > hello.txt");
  await world.look("log");
  await press(page, "JSON");
  await page.getByText("result success").click();
  await page.getByText(/^usage /).click();
  for (const formatted of ["$0.0026", "2,000"]) await shows(page, formatted);
  await world.look("json");

  await page.getByRole("link", { name: "activity" }).click();
  await world.stopAll();
  await shows(page, "Disconnected");
  world.sh(`"$LOOPER" pause`);
  await world.serve("web", "--secret", "open sesame", "--port", new URL(address).port);
  await shows(page, "Paused: no agent");
  assert.equal(await page.getByText("The run is complete", { exact: true }).count(), 1);
});

test("a held change is shown before it is approved, and edits and a forgotten run reach the page", async (context) => {
  const world = new World(context);
  prepare(
    world,
    [{ id: "A", title: "Drop a slow test" }],
    `git rm -qr --ignore-unmatch tests; echo '{"status": "done"}'`,
  );
  world.sh(`mkdir tests; echo 'def test_größe(): assert size() == 1' > tests/test_größe.py; git init -q; git add .
    git -c user.name=T -c user.email=t@localhost commit -qm Start; "$LOOPER" --once || true`);
  const page = await world.open(browser, await world.serve("web"));
  await press(page, "Approve");
  await page.getByRole("dialog").getByText("tests/test_größe.py").waitFor();
  await world.look("approve");
  await press(page.getByRole("dialog"), "Approve");
  await page.locator(".toast.good").waitFor();

  await page.getByRole("link", { name: "activity", exact: true }).click();
  await page.locator("main li").first().waitFor();
  world.sh(`"$LOOPER" forget --yes`);
  await shows(page, "Looper has not run here yet.");

  await page.getByRole("link", { name: "tasks", exact: true }).click();
  await shows(page, "Drop a slow test");
  world.sh("sed -i 's/Drop a slow/Mend a slow/' to-do.json");
  await shows(page, "Mend a slow test");
});

test("ten thousand tasks and a log of 100 MB put only a window on the page", async (context) => {
  const world = new World(context);
  const done = Array.from({ length: 9999 }, (_, n) => ({
    id: `T${n}`,
    title: `Chore ${n}`,
    status: "done",
    depends_on: n ? [`T${n >> 1}`] : [],
  }));
  const work = `echo first; yes 'a line of a very long log' | head -c 100000000; echo; echo last
    until [ -e ~/go ]; do sleep 0.1; done; echo newer; until [ -e ~/never ]; do sleep 0.1; done`;
  prepare(world, [...done, { id: "big", title: "Say a lot" }], work);
  const page = await world.open(browser, await world.serve("--web-ui"));
  const isSmall = async () => assert.ok((await page.locator("main *").count()) < 3000);
  await page.getByRole("link", { name: "Log", exact: true }).and(page.locator("li:has(.work) a")).click();
  await shows(page, /^last$/);
  world.sh("touch ~/go");
  await shows(page, /^newer$/);
  await isSmall();
  await press(page, "Start");
  await shows(page, /^first$/);
  for (const view of ["tasks", "graph"]) {
    await page.getByRole("link", { name: view, exact: true }).click();
    await page.getByRole("searchbox").fill("");
    await shows(page, "10,000 tasks");
    await isSmall();
    await page.getByRole("searchbox").fill("chore 8765");
    await shows(page, "Chore 8765");
  }
  await world.look("large-graph");
});
