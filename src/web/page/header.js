// What is above every view: the state, the tabs, the run's buttons, and a banner unless Looper is running.

import { addTask, pause, resume, start, stop } from "./controls/run.js";
import { note } from "./controls/words.js";
import { chosenRun, here, to, withRun } from "./lib/address.js";
import { byId, h, show } from "./lib/dom.js";
import { badge, button, prose } from "./parts/common.js";

/** @typedef {import("looper").Overview} Overview */

export const TABS = ["overview", "tasks", "graph", "timeline", "activity", "report", "plan", "runs"];

/**
 * @param {Overview | undefined} overview the last one that was read
 * @param {boolean} isConnected
 * @param {string} trouble why the view could not be drawn
 */
export function drawHeader(overview, isConnected, trouble) {
  const current = isConnected ? overview : undefined;
  const state = current?.controller === "crashed" ? "crashed" : (current?.status.state ?? "unknown");
  const tab = here().name === "task" ? "tasks" : here().name;
  const links = TABS.map((name, index) =>
    h("a", { href: to(name), "aria-current": name === tab && "page", "aria-keyshortcuts": index + 1 }, name),
  );
  const logo = h("img", { src: "icon.svg", alt: "", width: 22, height: 22 });
  show(
    byId("header"),
    h(
      "div",
      "bar",
      h("div", "name", logo, h("h1", {}, overview?.project ?? "Looper"), badge(state)),
      h(
        "span",
        { class: `link ${isConnected ? "good" : "bad"}`, role: "status" },
        isConnected ? "Connected" : "Disconnected",
      ),
      h("nav", {}, links),
      h("div", "buttons controls", current && controls(current)),
    ),
    trouble && banner("bad", prose(trouble)),
    current && controllerBanner(current),
    chosenRun() &&
      banner("plain", `This is run ${chosenRun()} alone. `, h("a", { href: withRun(null) }, "Show the current runs")),
  );
  byId("view").classList.toggle("stale", !isConnected);
  const needs = overview?.all_needs ? `(${overview.all_needs}) ` : "";
  document.title = `${needs}${overview?.project ?? "Looper"}: ${state}`;
}

/** @param {Overview} overview */
function controls({ read_only, is_earlier_run, can_start, controller, status: { state } }) {
  if (read_only) return h("span", "quiet", "Read-only");
  if (is_earlier_run) return null;
  const isRunning = controller === "running" || controller === "silent";
  return [
    !isRunning && can_start && button("Start", start, state !== "complete"),
    state === "paused" || state === "stopping"
      ? button("Resume", () => resume(false))
      : isRunning && button("Pause", pause),
    button("Note", () => note(chosenRun(), null)),
    button("Add task", () => addTask(chosenRun())),
    isRunning && button("Stop", stop),
  ];
}

/** @param {Overview} overview */
function controllerBanner({ controller, read_only, is_earlier_run, status }) {
  if (is_earlier_run) return null;
  if (controller === "crashed")
    return banner(
      "bad",
      h("b", {}, "Looper has crashed."),
      " Nothing is running. No finished work is lost, and the next start goes on from here.",
    );
  if (controller === "silent") return banner("warn", "Looper has stopped responding. It may be suspended, or hang.");
  const decisions = read_only ? "" : " Work that you ask for here begins at its next start.";
  return (
    controller === "stopped" && status.state !== "complete" && banner("warn", `Looper is not running.${decisions}`)
  );
}

/**
 * @param {"bad" | "warn" | "plain"} tone
 * @param {import("./lib/dom.js").Child[]} words
 */
function banner(tone, ...words) {
  return h("p", { class: `banner ${tone}`, role: tone === "bad" && "alert" }, ...words);
}
