// The run at a glance: what needs you first.

import { sendNow } from "../controls/toast.js";
import { chosenRun, to } from "../lib/address.js";
import { cached, get } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { allTokens, clock, compact, count, dollars, percent, since, span } from "../lib/format.js";
import { chartCard } from "../parts/chart.js";
import { badge, button, card, empty, figure, rows, table, taskLink } from "../parts/common.js";
import { eventRows, isOutcome } from "../parts/events.js";
import { needsCard, notesCard, noticesCard } from "../parts/needs.js";

/** @typedef {import("looper").Overview} Overview */
/** @typedef {import("looper").StatusReport} Status */

const OUTCOMES_SHOWN = 8;

/**
 * @param {HTMLElement} root
 * @returns {import("../parts/common.js").View}
 */
export function overviewView(root) {
  const read = cached(() => get("activity", { run: chosenRun() }));
  /** @param {Overview} overview */
  const draw = async (overview) => {
    const { status } = overview;
    const outcomes = eventRows((await read(overview.version)).events.filter(isOutcome).slice(0, OUTCOMES_SHOWN));
    const recent = card(
      "Recent outcomes",
      h("a", { href: to("activity") }, "All activity"),
      outcomes.length ? rows(outcomes) : empty("None yet."),
    );
    const chart = chartCard(status.statistics.days, () => draw(overview));
    show(
      root,
      summary(overview),
      needsCard(overview),
      h(
        "div",
        { class: "columns", "data-key": "columns" },
        h("div", "stack", workers(status), queue(status), recent),
        h("div", "stack", noticesCard(overview), scheduleCard(overview), chart, usage(status), notesCard(overview)),
      ),
    );
  };
  return { draw };
}

/** @param {Overview} overview */
function summary({ status, progress }) {
  const { timing, statistics } = status;
  const parts = /** @type {const} */ (["done", "doing", "blocked"]).map((name) =>
    h("span", { class: name, style: `width: ${(100 * progress[name]) / (progress.all || 1)}%` }),
  );
  const label = `${progress.done.toLocaleString("en")} of ${count(progress.all, "task")} done`;
  const rest = [
    progress.doing > 0 && ` · ${progress.doing} under way`,
    progress.blocked > 0 && ` · ${progress.blocked} blocked`,
  ];
  return h(
    "section",
    "card",
    status.goal && h("h2", "goal", status.goal),
    h("div", { class: "progress", role: "img", "aria-label": label }, parts),
    h("p", {}, h("b", {}, label), h("span", "quiet", rest)),
    h(
      "div",
      "figures",
      figure("Duration", span(timing.elapsed_seconds), `${span(timing.active_seconds)} active`),
      figure(
        "Success rate",
        percent(statistics.success_rate),
        `${statistics.integrations} delivered, ${count(statistics.repairs, "repair")}`,
      ),
      figure("Tokens", compact(allTokens(statistics.usage.tokens)), count(statistics.usage.calls, "agent call")),
      figure("Cost", dollars(statistics.cost_usd), basis(statistics)),
    ),
  );
}

/** @param {Status["statistics"]} statistics */
function basis({ usage, cost_usd, priced_share }) {
  if (usage.estimated_cost_usd === null) return cost_usd === null ? "not reported" : "as the agents report it";
  const isMixed = usage.models.some((model) => !model.estimate && model.reported_cost_usd !== null);
  return isMixed ? "list prices, else as reported" : `estimate, for ${percent(priced_share)} of the tokens`;
}

/**
 * @param {Status} status
 * @param {string} run
 * @param {string} id
 */
function named(status, run, id) {
  return taskLink({ id, run }, status.tasks.find((task) => task.id === id && task.run === run)?.title);
}

/** @param {Status} status */
function workers(status) {
  const items = status.observation.operations.map((operation) => {
    const isGone = operation.process === "missing";
    const output = operation.last_output_at ? `last output ${since(operation.last_output_at)} ago` : "no output yet";
    const tasks = operation.task
      ? [...operation.with, operation.task].map((id) => h("div", {}, named(status, operation.run, id)))
      : h("b", {}, "The whole run");
    const doing = h(
      "small",
      isGone ? "bad" : "quiet",
      `${isGone ? "Its process is gone" : (operation.activity ?? "starting")} · ${output}`,
    );
    return h(
      "li",
      { class: "row", "data-key": operation.id },
      h("div", "grow", tasks, doing),
      badge(operation.kind.replace("_", " ")),
      h("span", "quiet number", !isGone && since(operation.started)),
      h("a", { href: to("log", [operation.id]) }, "Log"),
    );
  });
  const waits = status.waits.map((wait) =>
    h("li", "warn", `${wait.agent} is not called before ${clock(wait.until)}: ${wait.message}`),
  );
  const settings = status.observation.settings;
  return card(
    "Workers",
    settings && `up to ${settings.jobs} at once`,
    items.length + waits.length ? rows(items, waits) : empty("Nothing is running."),
  );
}

/** @param {Status} status */
function queue(status) {
  const items = status.queue.map(({ run, task, stage }) =>
    h("li", "row", h("div", "grow", named(status, run, task)), badge(stage)),
  );
  return card("Merge queue", null, items.length ? rows(items) : empty("Empty."));
}

/** @param {Status} status */
function usage({ statistics: { models } }) {
  const lines = models.map(({ model, tokens, cost_usd }) => [
    model ?? "unnamed",
    ...[tokens.input, tokens.cache_read + tokens.cache_write, tokens.output].map(compact),
    dollars(cost_usd),
  ]);
  return (
    lines.length > 0 &&
    card("Tokens and cost", "not a bill", table(["Model", "Fresh", "Cached", "Output", "Cost"], lines))
  );
}

/** @param {Overview} overview */
function scheduleCard({ read_only, status: { schedules } }) {
  const items = schedules.map(({ id, name, state, description, last }) => {
    const steer = (/** @type {string} */ label, /** @type {import("looper").ScheduleVerb} */ verb) =>
      button(label, () => sendNow(null, { kind: "schedule", id, verb }));
    const buttons = !read_only &&
      state !== "ended" && [
        state === "paused" ? steer("Resume", "resume") : steer("Pause", "pause"),
        steer("Run now", "now"),
      ];
    const words = h(
      "div",
      "grow",
      h("b", {}, name),
      h("small", "quiet", description, last && [" · last as ", taskLink({ id: last.task })]),
    );
    return h("li", { class: "row", "data-key": id }, words, buttons);
  });
  return items.length > 0 && card("Schedules", null, rows(items));
}
