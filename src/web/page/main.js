// Chooses the view, and keeps it and the header current.

import { drawHeader, TABS } from "./header.js";
import { chosenRun, here, to } from "./lib/address.js";
import { get, messageOf, news, Unreachable } from "./lib/api.js";
import { byId, h } from "./lib/dom.js";
import { restoreScroll } from "./lib/scroll.js";
import { activityView } from "./views/activity.js";
import { logView } from "./views/log.js";
import { overviewView } from "./views/overview.js";
import { planView } from "./views/plan.js";
import { reportView } from "./views/report.js";
import { runsView } from "./views/runs.js";
import { taskView } from "./views/task.js";
import { tasksView } from "./views/tasks.js";
import { timelineView } from "./views/timeline.js";

/** @typedef {import("./parts/common.js").View} View */

const REFRESH_MS = 1000;

/** @type {Map<string, (root: HTMLElement, parts: string[]) => View>} */
const VIEWS = new Map([
  ["overview", overviewView],
  ["tasks", (root) => tasksView(root, false)],
  ["graph", (root) => tasksView(root, true)],
  ["task", taskView],
  ["timeline", timelineView],
  ["activity", activityView],
  ["report", reportView],
  ["plan", planView],
  ["runs", runsView],
  ["log", logView],
]);

/** @type {import("looper").Overview | undefined} */
let overview;
/** @type {View | undefined} */
let view;
let wake = () => {};

function route() {
  const [{ name, parts }, root] = [here(), h("div", "view")];
  document.querySelector("dialog")?.close();
  byId("view").replaceChildren(root);
  byId("view").focus({ preventScroll: true });
  restoreScroll();
  view = VIEWS.get(name)?.(root, parts);
  wake();
}

async function refresh() {
  const shown = view;
  try {
    overview = await get("overview", { run: chosenRun() });
    news.lastEvent = overview.status.observation.last_event_id;
    if (shown !== view) return;
    if (view) await view.draw(overview);
    else location.replace(to(overview.first_view));
    drawHeader(overview, true, "");
  } catch (error) {
    if (shown === view) drawHeader(overview, !(error instanceof Unreachable), messageOf(error));
  }
}

async function keepCurrent() {
  for (;;) {
    const woken = new Promise((done) => {
      wake = () => done(null);
    });
    if (!document.hidden || !overview) await refresh();
    await Promise.race([woken, new Promise((done) => setTimeout(done, REFRESH_MS))]);
  }
}

addEventListener("hashchange", route);
document.addEventListener("visibilitychange", () => wake());
news.onChange = () => wake();
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && document.activeElement?.matches("input[type=search]")) byId("view").focus();
  const isTyping = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const [name, search] = [TABS[Number(event.key) - 1], document.querySelector("input[type=search]")];
  if (name) location.hash = to(name);
  if (event.key === "/" && search instanceof HTMLElement) {
    event.preventDefault();
    search.focus();
  }
});
route();
keepCurrent();
