// The header, the choice of view, and keeping both current.

import { activityView } from "./activity.js";
import { get, listen } from "./api.js";
import { add, messageOf, note, sendRequest, stop } from "./controls.js";
import { byId, h, show } from "./dom.js";
import { logView } from "./log.js";
import { overviewView } from "./overview.js";
import { badge, isOutcome, prose, to } from "./parts.js";
import { taskView } from "./task.js";
import { tasksView } from "./tasks.js";
import { timelineView } from "./timeline.js";

const REFRESH_MS = 2000;
const SHORTEST_REST_MS = 250;
const EVENTS_KEPT = 1000;
const TABS = ["overview", "tasks", "graph", "timeline", "activity"];

/** @type {Record<string, (root: HTMLElement, parts: string[]) => import("./parts.js").View>} */
const VIEWS = {
  overview: overviewView,
  tasks: (root) => tasksView(root, false),
  graph: (root, [focus]) => tasksView(root, true, focus),
  task: taskView,
  timeline: timelineView,
  activity: activityView,
  log: logView,
};

/** @type {import("looper").Overview | undefined} */
let overview;
/** @type {import("./parts.js").AnyEvent[]} */
let events = [];
/** @type {import("./parts.js").View | undefined} */
let view;
let [tab, trouble, isConnected] = ["overview", "", false];
let wake = () => {};

function drawHeader() {
  const state = isConnected && overview ? overview.status.state : "unknown";
  const isRunning = Boolean(overview?.status.observation.controller);
  const controls = overview &&
    isConnected &&
    !overview.read_only && [
      state === "paused" || state === "stopping"
        ? h("button", { onclick: () => sendRequest({ kind: "resume", force: false }) }, "Resume")
        : h("button", { onclick: () => sendRequest({ kind: "pause" }) }, "Pause"),
      h("button", { onclick: () => note(null) }, "Note"),
      h("button", { onclick: add }, "Add task"),
      isRunning && h("button", { onclick: stop }, "Stop"),
    ];
  const links = TABS.map((name, index) =>
    h("a", { href: to(name), "aria-current": name === tab && "page", "aria-keyshortcuts": index + 1 }, name),
  );
  show(
    byId("header"),
    h(
      "div",
      "bar",
      h(
        "div",
        "name",
        h("img", { src: "icon.svg", alt: "", width: 22, height: 22 }),
        h("h1", {}, overview?.project ?? "Looper"),
        badge(state),
      ),
      h(
        "span",
        { class: `link ${isConnected ? "good" : "bad"}`, role: "status" },
        isConnected ? "Connected" : "Disconnected",
      ),
      h("nav", {}, links),
      h("div", "buttons controls", controls || (overview?.read_only && h("span", "quiet", "Read-only"))),
    ),
    trouble && h("p", { class: "trouble", role: "alert" }, prose(trouble)),
  );
  byId("view").classList.toggle("stale", Boolean(trouble) && !isConnected);
  const needs = overview?.all_needs ? `(${overview.all_needs}) ` : "";
  document.title = `${needs}${overview?.project ?? "Looper"}: ${state}`;
}

/** @param {string} part */
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function route() {
  const [name = "", ...parts] = location.hash.slice(2).split("/").map(decoded);
  const root = h("div", "view");
  view?.close?.();
  byId("view").replaceChildren(root);
  byId("view").focus({ preventScroll: true });
  scrollTo(0, 0);
  view = (Object.hasOwn(VIEWS, name) && VIEWS[name] ? VIEWS[name] : overviewView)(root, parts);
  tab = name === "task" ? "tasks" : name || "overview";
  wake();
}

/** @param {import("./parts.js").AnyEvent} event */
function remember(event) {
  events.push(event);
  if (events.length > 2 * EVENTS_KEPT) {
    // No amount of activity crowds out an outcome.
    events = [...events.slice(0, EVENTS_KEPT).filter(isOutcome).slice(-50), ...events.slice(EVENTS_KEPT)];
  }
  wake();
}

/** @param {number} milliseconds */
function rest(milliseconds) {
  return new Promise((done) => setTimeout(done, milliseconds));
}

async function keepCurrent() {
  for (;;) {
    const woken = new Promise((done) => {
      wake = () => done(null);
    });
    if (!document.hidden || !overview) {
      try {
        overview = await get("overview");
        await view?.draw({ overview, events });
        trouble = "";
      } catch (error) {
        trouble = messageOf(error);
      }
      drawHeader();
    }
    await rest(SHORTEST_REST_MS);
    await Promise.race([woken, rest(REFRESH_MS)]);
  }
}

addEventListener("hashchange", route);
document.addEventListener("visibilitychange", () => wake());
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
/** @returns {import("./api.js").Query} */
const resumption = (/** @type {string} */ after) => (after ? { after } : {});
listen("events", resumption, { journal: remember, activity: remember, reset: () => (events = []) }, (isUp) => {
  isConnected = isUp;
  drawHeader();
});
route();
keepCurrent();
