// The plan: what agents will do, in which order, and what will judge it.

import { start } from "../controls/run.js";
import { chosenRun, numberInAddress, remember } from "../lib/address.js";
import { cached, get, news } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { count, dollars, sentence } from "../lib/format.js";
import { button, card, empty, moreButton, rows, said, taskLink } from "../parts/common.js";

/** @typedef {import("looper").Plan} Plan */

const PAGE = 100;

/**
 * @param {HTMLElement} root
 * @returns {import("../parts/common.js").View}
 */
export function planView(root) {
  const most = () => numberInAddress("most", PAGE);
  const read = cached(() => get("plan", { run: chosenRun(), most: most() }));
  const showMore = () => {
    remember({ most: most() + PAGE });
    news.onChange();
  };
  return {
    async draw({ version, can_start, controller }) {
      const plan = await read(`${version} ${most()}`);
      if (!plan)
        return show(
          root,
          card("Plan", null, said("There is no plan yet. `looper --plan-only` makes one, and calls no worker.")),
        );
      const shown = plan.rounds.flat().length;
      const mayStart = can_start && shown > 0 && (controller === "stopped" || controller === "crashed");
      const rounds = plan.rounds.map((round, index) =>
        card(`Round ${index + 1}`, round.length > 1 && "side by side", rows(round.map((task) => taskRow(plan, task)))),
      );
      const left = plan.all_left > 0 && [
        rows(plan.left.map((task) => taskRow(plan, task))),
        moreButton(plan.left.length, plan.all_left, "task", showMore),
      ];
      show(
        root,
        h(
          "section",
          "card",
          h("h2", "goal", plan.goal || "The plan"),
          h("p", {}, `${count(shown + plan.later, "task")} for agents, delivered to ${plan.destination}.`),
          shown > 0 && empty(`To change the plan, edit ${plan.task_file}.`),
          h("div", "buttons", mayStart && button("Start this plan", start, true)),
        ),
        h(
          "div",
          "columns",
          h(
            "div",
            "stack",
            rounds,
            moreButton(shown, shown + plan.later, "task", showMore),
            left && card("Not until you act", null, left),
          ),
          h("div", "stack", terms(plan)),
        ),
      );
    },
  };
}

/**
 * @param {Plan} plan
 * @param {import("looper").PlannedTask} task
 */
function taskRow({ run }, { id, contract, wait, check }) {
  return h(
    "li",
    "lines",
    taskLink({ id, run }, contract.title),
    said(contract.details),
    contract.steps?.length
      ? h(
          "ol",
          {},
          contract.steps.map((step) => h("li", {}, said(step))),
        )
      : null,
    wait && h("small", "quiet", sentence(wait)),
    check && h("small", "quiet", "Its own check: ", h("code", {}, check)),
  );
}

/** @param {Plan} plan */
function terms({ setup, format, checks, failing_base, has_sandbox, max_cost_usd }) {
  const row = (/** @type {string} */ name, /** @type {import("../lib/dom.js").Child} */ value) =>
    h("li", {}, h("small", "quiet", name), value || "none");
  const commands = (/** @type {(string | null)[]} */ all) =>
    all.some(Boolean) && all.map((command) => h("div", {}, h("code", {}, command)));
  return card(
    "How the work is judged",
    null,
    rows(
      row("Setup", commands([setup])),
      row("Format", commands([format])),
      row("Checks", commands(checks)),
      row("Sandbox", has_sandbox ? "on" : "off"),
      row("Budget", max_cost_usd !== null && dollars(max_cost_usd)),
    ),
    failing_base && said(`Before any work, ${failing_base}.`, "warn"),
  );
}
