// The run at a glance: what needs you first.

import { chartCard } from "./chart.js";
import { notice, offerButtons } from "./controls.js";
import { h, show } from "./dom.js";
import { allTokens, clock, compact, cost, count, dollars, percent, since, span } from "./format.js";
import { badge, card, empty, eventRow, figure, isOutcome, prose, taskLink, to } from "./parts.js";

/** @typedef {import("looper").Overview} Overview */
/** @typedef {import("looper").StatusReport} Status */

const OUTCOMES_SHOWN = 8;

/**
 * @param {HTMLElement} root
 * @returns {import("./parts.js").View}
 */
export function overviewView(root) {
  /** @type {import("./parts.js").View} */
  const view = {
    draw(context) {
      const { overview, events } = context;
      const outcomes = events.filter(isOutcome).slice(-OUTCOMES_SHOWN).reverse().map(eventRow);
      const recent = card(
        "Recent outcomes",
        h("a", { href: to("activity") }, "All activity"),
        outcomes.length ? h("ul", "rows", outcomes) : empty("None yet."),
      );
      show(
        root,
        summary(overview),
        h("div", "stack", overview.needs.length > 0 && needs(overview)),
        h(
          "div",
          "columns",
          h("div", "stack", workers(overview.status), queue(overview.status), recent),
          h(
            "div",
            "stack",
            chartCard(overview.status.statistics.days, () => view.draw(context)),
            usage(overview.status),
            scheduleCard(overview.status),
            remarks(overview.status),
          ),
        ),
      );
    },
  };
  return view;
}

/** @param {Overview} overview */
function summary({ status, progress }) {
  const { timing, statistics } = status;
  const parts = /** @type {const} */ (["done", "doing", "blocked"]).map((name) =>
    h("span", { class: name, style: `width: ${(100 * progress[name]) / (progress.all || 1)}%` }),
  );
  const label = `${progress.done.toLocaleString("en")} of ${count(progress.all, "task")} done`;
  const rest = [
    progress.doing > 0 && `${progress.doing} under way`,
    progress.blocked > 0 && `${progress.blocked} blocked`,
    !status.observation.controller && "Looper is not running",
  ];
  return h(
    "section",
    "card",
    status.goal && h("h2", "goal", status.goal),
    h("div", { class: "progress", role: "img", "aria-label": label }, parts),
    h(
      "p",
      {},
      h("b", {}, label),
      h(
        "span",
        "quiet",
        rest.filter(Boolean).map((part) => ` · ${part}`),
      ),
    ),
    h(
      "div",
      "figures",
      figure("Duration", span(timing.elapsed_seconds), `${span(timing.active_seconds)} active`),
      figure(
        "Success rate",
        percent(statistics.success_rate),
        `${statistics.integrations} published, ${count(statistics.repairs, "repair")}`,
      ),
      figure("Tokens", compact(allTokens(statistics.usage.tokens)), count(statistics.usage.calls, "agent call")),
      figure("Cost", dollars(cost(statistics.usage)), basis(statistics)),
    ),
  );
}

/** @param {Status["statistics"]} statistics */
function basis({ usage, priced_share }) {
  if (usage.estimated_cost_usd != null) return `estimate, for ${percent(priced_share)} of the tokens`;
  return usage.reported_cost_usd != null ? "as the agents report it" : "not reported";
}

/** @param {Overview} overview */
function needs({ needs, all_needs, status, read_only }) {
  const rows = needs.map(({ item, offers }) => {
    const task = status.tasks.find(({ id }) => id === item.task);
    const buttons = read_only ? [] : offerButtons(offers, task);
    // With a button for it, only what the agent asked for is worth reading.
    const advice =
      buttons.length && task ? (item.action.match(/^Needed: .*/s)?.[0].replace(/\n[^\n]*$/, "") ?? "") : item.action;
    const commands = buttons.length
      ? []
      : [...item.action.matchAll(/`((?:looper|git)\b[^`]*)`/g)].map((found) => copyButton(found[1] ?? ""));
    return h(
      "li",
      { "data-key": item.task ?? item.kind },
      h("p", "said", prose(item.message)),
      h("p", "said quiet", prose(advice)),
      h("div", "buttons", buttons, commands, item.task && h("a", { href: to("task", item.task) }, "Details")),
    );
  });
  const section = card(
    "Needs you",
    all_needs > needs.length ? `${needs.length} of ${all_needs}` : all_needs,
    h("ul", "rows needs", rows),
  );
  section.classList.add("urgent");
  return section;
}

/** @param {string} command */
function copyButton(command) {
  return h(
    "button",
    { onclick: () => navigator.clipboard.writeText(command).then(() => notice("Copied.")) },
    "Copy ",
    h("code", {}, command),
  );
}

/**
 * @param {Status} status
 * @param {string} id
 */
function named(status, id) {
  return taskLink(id, status.tasks.find((task) => task.id === id)?.title);
}

/** @param {Status} status */
function workers(status) {
  const rows = status.observation.operations.map((operation) => {
    const isGone = operation.process === "missing";
    const output = operation.last_output_at ? `last output ${since(operation.last_output_at)} ago` : "no output yet";
    return h(
      "li",
      "row",
      h(
        "div",
        "grow",
        operation.task ? named(status, operation.task) : h("b", {}, "The whole run"),
        h(
          "small",
          isGone ? "bad" : "quiet",
          isGone ? "Its process is gone" : `${operation.activity ?? "starting"} · ${output}`,
        ),
      ),
      badge(operation.kind.replace("_", " ")),
      h("span", "quiet number", !isGone && since(operation.started)),
      h("a", { href: to("log", operation.id) }, "Log"),
    );
  });
  const waits = status.waits.map((wait) =>
    h("li", "warn", `${wait.agent} is not called before ${clock(wait.until)}: ${wait.message}`),
  );
  const settings = status.observation.settings;
  return card(
    "Workers",
    settings && `up to ${settings.jobs} at once`,
    rows.length + waits.length ? h("ul", "rows", rows, waits) : empty("Nothing is running."),
  );
}

/** @param {Status} status */
function queue(status) {
  const rows = status.queue.map(({ task, stage }) =>
    h("li", "row", h("div", "grow", named(status, task)), badge(stage)),
  );
  return card("Merge queue", null, rows.length ? h("ul", "rows", rows) : empty("Empty."));
}

/** @param {Status} status */
function usage({ statistics: { models, usage } }) {
  if (!usage.tokens) return null;
  const heads = ["Model", "Fresh", "Cached", "Output", "Cost"].map((name) => h("th", {}, name));
  const rows = models.map((line) => {
    const { input, cache_read, cache_write, output } = line.tokens;
    const cells = [
      line.model ?? "unnamed",
      compact(input),
      compact(cache_read + cache_write),
      compact(output),
      dollars(cost(line)),
    ];
    return h(
      "tr",
      {},
      cells.map((cell) => h("td", {}, cell)),
    );
  });
  return card("Tokens and cost", "not a bill", h("table", {}, h("tbody", {}, h("tr", {}, heads), rows)));
}

/** @param {Status} status */
function scheduleCard({ schedules }) {
  const rows = schedules.map((schedule) =>
    h(
      "li",
      "row",
      h("div", "grow", h("b", {}, schedule.name), h("small", "quiet", schedule.description)),
      schedule.last && taskLink(schedule.last.task),
    ),
  );
  return rows.length > 0 && card("Schedules", null, h("ul", "rows", rows));
}

/** @param {Status} status */
function remarks({ notices, withheld }) {
  const all = withheld.length
    ? [
        ...notices,
        `Withheld from git: ${withheld
          .slice(0, 20)
          .map((file) => file.path)
          .join(", ")}`,
      ]
    : notices;
  return (
    all.length > 0 &&
    card(
      "Worth knowing",
      null,
      h(
        "ul",
        "rows",
        all.map((remark) => h("li", "said", prose(remark))),
      ),
    )
  );
}
