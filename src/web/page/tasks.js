// All tasks, as a list or as a graph, narrowed by a search and a status.

import { get } from "./api.js";
import { h, show } from "./dom.js";
import { count } from "./format.js";
import { graph } from "./graph.js";
import { badge, cached, choice, empty, taskLink, to } from "./parts.js";

/** @typedef {import("looper").TaskLine} Task */

const PAGE = 200;
const STATUSES = ["doing", "todo", "blocked", "done"];

// They outlast a look at one task.
let [search, status] = ["", "all"];

/** @param {Task} task */
function statusOf(task) {
  return task.reason ? "blocked" : task.status;
}

/**
 * @param {HTMLElement} root
 * @param {boolean} isGraph
 * @param {string} [focus] the task whose surroundings the graph shows
 * @returns {import("./parts.js").View}
 */
export function tasksView(root, isGraph, focus) {
  /** @type {Task[]} */
  let tasks = [];
  let shown = PAGE;
  const [filters, results] = [h("div"), h("section", "card", empty("Reading…"))];
  const field = h("input", {
    type: "search",
    placeholder: "Search by id or title",
    "aria-label": "Search",
    "aria-keyshortcuts": "/",
    value: search,
  });
  field.oninput = () => narrow(field.value, status);
  root.append(h("div", "toolbar", field, filters), results);

  /**
   * @param {string} words
   * @param {string} wanted
   */
  function narrow(words, wanted) {
    [search, status, shown, focus] = [words, wanted, PAGE, undefined];
    render();
  }

  function render() {
    const words = search.toLowerCase().split(/\s+/);
    const found = tasks.filter((task) =>
      words.every((word) => `${task.id} ${task.title}`.toLowerCase().includes(word)),
    );
    const having = (/** @type {string} */ wanted) =>
      found.filter((task) => wanted === "all" || statusOf(task) === wanted);
    show(
      filters,
      choice(
        ["all", ...STATUSES].map((name) => [name, `${name} ${having(name).length}`]),
        status,
        (wanted) => narrow(search, wanted),
      ),
    );
    const matches = focus ? tasks.filter((task) => task.id === focus) : having(status);
    if (!matches.length) show(results, empty(tasks.length ? "No task matches." : "There are no tasks yet."));
    else if (isGraph) show(results, graph(tasks, matches));
    else show(results, list(matches));
  }

  /** @param {Task[]} matches */
  function list(matches) {
    const rows = matches
      .slice(0, shown)
      .map((task) =>
        h(
          "li",
          "row",
          badge(statusOf(task)),
          h(
            "div",
            "grow",
            taskLink(task.id, task.title),
            task.waiting_for.length > 0 && h("small", "quiet", `after ${task.waiting_for.slice(0, 8).join(", ")}`),
          ),
          h("span", "quiet", task.priority > 0 ? `P${task.priority}` : "schedule"),
          h("a", { href: to("graph", task.id), class: "wide-only" }, "Graph"),
        ),
      );
    const more = () => {
      shown += PAGE;
      render();
    };
    return [
      h("ul", "rows", rows),
      matches.length > shown && h("button", { onclick: more }, `Show more of ${count(matches.length, "task")}`),
    ];
  }

  const read = cached(() => get("tasks"));
  return {
    async draw({ overview }) {
      const latest = await read(overview.version);
      if (latest !== tasks) {
        tasks = latest;
        render();
      }
    },
  };
}
