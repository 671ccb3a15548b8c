// Every run of the repository, with its issue and its pull request.

import { chosenRun, withRun } from "../lib/address.js";
import { cached, get } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { clock, count, dollars } from "../lib/format.js";
import { badge, card, empty, rows, webLink } from "../parts/common.js";

/**
 * @param {HTMLElement} root
 * @returns {import("../parts/common.js").View}
 */
export function runsView(root) {
  const read = cached(() => get("runs"));
  return {
    async draw({ version }) {
      const runs = await read(version);
      show(
        root,
        card("Runs", "newest first", runs.length ? rows(runs.map(runRow)) : empty("Looper has not run here yet.")),
      );
    },
  };
}

/** @param {import("looper").RunRow} run */
function runRow(run) {
  const state = run.end
    ? String(run.end).replaceAll("_", " ")
    : run.is_complete
      ? "complete"
      : run.is_earlier
        ? "set aside"
        : "open";
  const facts = [
    run.id,
    clock(run.started, false),
    `${run.tasks_done} of ${count(run.tasks, "task")} done`,
    run.cost_usd !== null && dollars(run.cost_usd),
    run.task_file,
    run.branch && `on ${run.branch}`,
  ];
  const links = [
    run.needs > 0 && h("b", "bad", `${run.needs} for you`),
    run.issue !== null && h("span", {}, webLink(run.issue_url, `Issue #${run.issue}`)),
    run.pull_request && h("span", {}, webLink(run.pull_request, "Pull request")),
  ];
  const title = h(
    "a",
    { href: withRun(run.id), "aria-current": run.id === chosenRun() && "true" },
    h("b", {}, run.title || run.id),
  );
  return h(
    "li",
    { class: "row", "data-key": run.id },
    badge(state),
    h("div", "grow", title, h("small", "quiet", facts.filter(Boolean).join(" · ")), h("div", "buttons", links)),
  );
}
