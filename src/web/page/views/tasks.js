// All tasks, as a list or as a graph, narrowed by a search and a state.

import { chosenRun, here, numberInAddress, remember, to } from "../lib/address.js";
import { cached, get } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { list } from "../lib/format.js";
import { badge, choice, empty, moreButton, rows, searchField, taskLink } from "../parts/common.js";
import { graph } from "../parts/graph.js";

/** @typedef {import("looper").TaskRow} Task */

const PAGE = 200;
const USUAL_STATES = ["all", "doing", "todo", "blocked", "done"];
/** These have a button only while some task is in them. */
const RARE_STATES = ["yours", "cancelled", "undone"];

/**
 * @param {HTMLElement} root
 * @param {boolean} isGraph
 * @returns {import("../parts/common.js").View}
 */
export function tasksView(root, isGraph) {
  /** @type {Task[]} */
  let tasks = [];
  const [filters, results] = [h("div"), h("section", "card", empty("Reading…"))];
  const field = searchField("Search by id or title", here().query.get("search") ?? "");
  field.oninput = () => change({ search: field.value, most: null, focus: null });
  root.append(h("div", "toolbar", field, filters), results);

  /** @param {import("../lib/address.js").Query} changes */
  function change(changes) {
    remember(changes);
    render();
  }

  function render() {
    const [state, focus] = [here().query.get("state") ?? "all", here().query.get("focus")];
    const words = field.value.toLowerCase().split(/\s+/);
    const found = tasks.filter((task) =>
      words.every((word) => `${task.id} ${task.title}`.toLowerCase().includes(word)),
    );
    const having = (/** @type {string} */ wanted) => found.filter((task) => wanted === "all" || task.state === wanted);
    const states = [
      ...USUAL_STATES,
      ...RARE_STATES.filter((name) => name === state || tasks.some((task) => task.state === name)),
    ];
    const choose = (/** @type {string} */ wanted) => change({ state: wanted, most: null, focus: null });
    show(
      filters,
      choice(
        states.map((name) => [name, `${name} ${having(name).length}`]),
        state,
        choose,
      ),
    );
    const matches = focus
      ? tasks.filter((task) => task.id === focus && task.run === here().query.get("focus_run"))
      : having(state);
    if (!matches.length) show(results, empty(tasks.length ? "No task matches." : "There are no tasks yet."));
    else if (isGraph) show(results, graph(tasks, matches));
    else {
      const most = numberInAddress("most", PAGE);
      const showsRuns = new Set(tasks.map((task) => task.run).filter(Boolean)).size > 1;
      const items = matches.slice(0, most).map((task) => taskRow(task, showsRuns));
      show(
        results,
        rows(items),
        moreButton(most, matches.length, "task", () => change({ most: most + PAGE })),
      );
    }
  }

  const read = cached(() => get("tasks", { run: chosenRun() }));
  return {
    async draw({ version }) {
      const latest = await read(version);
      if (latest === tasks) return;
      tasks = latest;
      render();
    },
  };
}

/**
 * @param {Task} task
 * @param {boolean} showsRun
 */
function taskRow(task, showsRun) {
  const facts = [
    showsRun && task.run && `run ${task.run}`,
    task.waiting_for.length > 0 && `after ${list(task.waiting_for)}`,
    task.held_up_by && `waits for ${task.held_up_by}`,
  ];
  return h(
    "li",
    { class: "row", "data-key": `${task.run} ${task.id}` },
    badge(task.state),
    h("div", "grow", taskLink(task, task.title), h("small", "quiet", facts.filter(Boolean).join(" · "))),
    h("span", "quiet", task.priority > 0 ? `P${task.priority}` : "schedule"),
    h("a", { href: to("graph", [], { focus: task.id, focus_run: task.run }), class: "wide-only" }, "Graph"),
  );
}
