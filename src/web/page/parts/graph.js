// Dependencies from left to right. Of a large backlog, it draws the tasks that matter most now and their neighbours.

import { h, svg } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { taskAddress } from "./common.js";

/** @typedef {import("looper").TaskRow} Row */
/** @typedef {{row: Row, id: string, depends_on: string[]}} Task its ids include the run, since runs may share ids */

const MOST_NODES = 150;
const REACH = 2;
const NODE = { width: 200, height: 50, gapX: 48, gapY: 14 };
const URGENCY = { doing: 0, blocked: 1, yours: 1, todo: 2, undone: 3, cancelled: 3, done: 3 };

/**
 * `matches`, and then what leads to them and what follows them, for as long as there is room.
 * @param {Task[]} tasks
 * @param {Task[]} matches
 */
function choose(tasks, matches) {
  const byId = new Map(tasks.map((task) => [task.id, task]));
  /** @type {Map<string, string[]>} */
  const dependants = new Map(tasks.map((task) => [task.id, []]));
  for (const task of tasks) for (const id of task.depends_on) dependants.get(id)?.push(task.id);
  const urgent = matches.toSorted((a, b) => URGENCY[a.row.state] - URGENCY[b.row.state]);
  const chosen = new Set(urgent.slice(0, MOST_NODES));
  const step = (/** @type {Task[]} */ from, /** @type {(task: Task) => string[]} */ next) =>
    [...new Set(from.flatMap(next))].flatMap((id) => byId.get(id) ?? []).slice(0, MOST_NODES);
  let [before, after] = [[...chosen], [...chosen]];
  for (let reach = 0; reach < REACH; reach++) {
    before = step(before, (task) => task.depends_on);
    after = step(after, (task) => dependants.get(task.id) ?? []);
    for (const task of [...before, ...after]) if (chosen.size < MOST_NODES) chosen.add(task);
  }
  return tasks.filter((task) => chosen.has(task));
}

/**
 * Each task goes one column past its last dependency, and as near to their rows as is free.
 * @param {Task[]} tasks
 */
function arrange(tasks) {
  /** @type {Map<string, {column: number, row: number}>} */
  const places = new Map();
  const drawn = new Set(tasks.map((task) => task.id));
  for (let [left, column] = [tasks, 0]; left.length; column++) {
    const free = left.filter((task) => task.depends_on.every((id) => places.has(id) || !drawn.has(id)));
    const wish = (/** @type {Task} */ task) =>
      Math.min(...task.depends_on.map((id) => places.get(id)?.row ?? Infinity));
    let next = 0;
    // A checklist's moved lines can leave a cycle, which must not keep this going.
    for (const task of (free.length ? free : left.slice(0, 1)).toSorted((a, b) => wish(a) - wish(b) || 0)) {
      const row = Math.max(next, Number.isFinite(wish(task)) ? wish(task) : 0);
      places.set(task.id, { column, row });
      next = row + 1;
    }
    left = left.filter((task) => !places.has(task.id));
  }
  return new Map(
    [...places].map(([id, { column, row }]) => [
      id,
      { x: 2 + column * (NODE.width + NODE.gapX), y: 2 + row * (NODE.height + NODE.gapY) },
    ]),
  );
}

/**
 * @param {Row[]} rows
 * @param {Row[]} matches
 */
export function graph(rows, matches) {
  // A task that is so far only in the task file will join the first run.
  const inRun = (/** @type {Row} */ row, /** @type {string} */ id) => `${row.run ?? rows[0]?.run} ${id}`;
  const all = rows.map((row) => ({
    row,
    id: inRun(row, row.id),
    depends_on: row.depends_on.map((id) => inRun(row, id)),
  }));
  const wanted = new Set(matches);
  const tasks = choose(
    all,
    all.filter(({ row }) => wanted.has(row)),
  );
  const places = arrange(tasks);
  const place = (/** @type {string} */ id) => places.get(id) ?? { x: 0, y: 0 };
  const edges = tasks.flatMap((task) =>
    task.depends_on
      .filter((id) => places.has(id))
      .map((id) => {
        const [from, end, middle] = [place(id), place(task.id), NODE.height / 2];
        const bend = end.x - NODE.gapX / 2;
        return svg("path", {
          d: `M${from.x + NODE.width} ${from.y + middle}H${end.x - NODE.gapX}C${bend} ${from.y + middle} ${bend} ${end.y + middle} ${end.x} ${end.y + middle}m-6 -4l6 4l-6 4`,
        });
      }),
  );
  const nodes = tasks.map((task) => {
    const { row } = task;
    const style = `left: ${place(task.id).x}px; top: ${place(task.id).y}px; width: ${NODE.width}px; height: ${NODE.height}px`;
    return h(
      "a",
      {
        href: taskAddress(row),
        class: `node ${row.state}${wanted.has(row) ? "" : " neighbour"}`,
        title: row.title,
        style,
      },
      h("div", "row", h("b", "grow", row.id), h("small", {}, row.state)),
      h("div", {}, row.title),
    );
  });
  const width = Math.max(...[...places.values()].map(({ x }) => x)) + NODE.width + 2;
  const height = Math.max(...[...places.values()].map(({ y }) => y)) + NODE.height + 2;
  return [
    tasks.length < all.length &&
      h("p", "quiet", `${tasks.length} of ${count(all.length, "task")}. A search draws others.`),
    h(
      "div",
      "scroller",
      h(
        "div",
        { class: "graph", style: `width: ${width}px; height: ${height}px` },
        svg("svg", { width, height, "aria-hidden": "true" }, edges),
        nodes,
      ),
    ),
  ];
}
