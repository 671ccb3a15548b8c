// Where time and money went: a lane for each worker and check slot.

import { get } from "./api.js";
import { h, show } from "./dom.js";
import { clock, compact, dollars, span, spent } from "./format.js";
import { cached, card, choice, empty, prose, taskLink, to } from "./parts.js";

/** @typedef {import("looper").Span} Span */
/** @typedef {import("looper").Timeline} Timeline */

/** @type {[number, string][]} */
const PERIODS = [
  [1, "Hour"],
  [12, "Night"],
  [24 * 7, "Week"],
];
const ZOOMS = [1, 4, 16];
const ACTIVITIES = ["work", "repair", "diagnosis", "check", "plan", "review"];
const TICKS_IN_VIEW = 4;
const LIVE_MS = 4000;

let [hours, zoom] = [12, 1];

/**
 * @param {HTMLElement} root
 * @returns {import("./parts.js").View}
 */
export function timelineView(root) {
  /** @type {Timeline | undefined} */
  let timeline;
  let read = cached(() => get("timeline", { hours }));
  const caption = h(
    "p",
    { class: "caption said", "aria-live": "polite" },
    h("span", "quiet", "Choose a bar to see what it was."),
  );
  const [chart, tables] = [h("div"), h("div", "columns")];
  const bar = h("div", "toolbar");
  root.append(h("section", "card", bar, chart, caption), tables);

  /** @param {Span} one */
  function describe(one) {
    const facts = `${one.activity}, ${one.ending}, from ${clock(one.start)} · ${spent(one.seconds, one.tokens, one.cost_usd)} `;
    show(
      caption,
      h("span", "quiet", facts),
      h("a", { href: to("log", one.operation) }, "Log"),
      " ",
      one.task && taskLink(one.task),
      "\n",
      prose(one.message),
    );
  }

  function render() {
    const setPeriod = async (/** @type {number} */ chosen) => {
      [hours, read] = [chosen, cached(() => get("timeline", { hours }))];
      timeline = await read("");
      render();
    };
    const setZoom = (/** @type {number} */ chosen) => {
      zoom = chosen;
      render();
    };
    show(
      bar,
      h("h2", "grow", "Timeline"),
      choice(PERIODS, hours, setPeriod),
      choice(
        ZOOMS.map((factor) => [factor, `${factor}×`]),
        zoom,
        setZoom,
      ),
    );
    if (!timeline) return;
    const legend = h(
      "div",
      "legend quiet",
      [...ACTIVITIES, "failed"].map((name) => h("span", {}, h("i", `swatch span ${name}`), name)),
    );
    show(
      chart,
      timeline.lanes.length ? [lanes(timeline, describe), legend] : empty("Nothing has run yet."),
      timeline.is_cut && empty("Only the latest 10,000 events are shown."),
    );
    show(
      tables,
      timeline.lanes.length > 0 && [
        shares("By activity", timeline.by_activity, (name) => name),
        shares("Costliest tasks", timeline.by_task, taskLink),
      ],
    );
  }

  render();
  return {
    async draw({
      overview: {
        status: { observation },
      },
    }) {
      const latest = await read(
        `${observation.last_event_id} ${observation.operations.length && Math.floor(Date.now() / LIVE_MS)}`,
      );
      if (latest !== timeline) {
        timeline = latest;
        render();
      }
    },
  };
}

/**
 * @param {Timeline} timeline
 * @param {(span: Span) => void} describe
 */
function lanes({ lanes }, describe) {
  const all = lanes.flatMap((lane) => lane.spans);
  const start = Math.min(...all.map((one) => Date.parse(one.start)));
  const length = Math.max(1000, ...all.map((one) => Date.parse(one.start) + one.seconds * 1000 - start));
  const bar = (/** @type {Span} */ one) => {
    const style = `left: ${(100 * (Date.parse(one.start) - start)) / length}%; width: ${(100_000 * one.seconds) / length}%`;
    const [tell, label] = [
      () => describe(one),
      [one.task ?? one.activity, one.cost_usd != null && dollars(one.cost_usd)].filter(Boolean).join(" "),
    ];
    return h(
      "button",
      {
        class: `span ${one.activity} ${one.ending}`,
        style,
        "aria-label": `${one.activity} ${label}, ${span(one.seconds)}`,
        onclick: tell,
        onfocus: tell,
        onpointerenter: tell,
      },
      h("span", {}, label),
    );
  };
  const ticks = Array.from({ length: TICKS_IN_VIEW * zoom }, (_, index) =>
    h("small", "quiet", clock(start + (length * index) / (TICKS_IN_VIEW * zoom), length < 3_600_000)),
  );
  return h(
    "div",
    "lanes",
    h(
      "div",
      "lane-names",
      lanes.map((lane) => h("div", "quiet", lane.name)),
    ),
    h(
      "div",
      "scroller",
      h(
        "div",
        { style: `width: ${100 * zoom}%` },
        lanes.map((lane) => h("div", "lane", lane.spans.map(bar))),
        h("div", "ticks", ticks),
      ),
    ),
  );
}

/**
 * @param {string} title
 * @param {import("looper").Share[]} shares
 * @param {(name: string) => import("./dom.js").Child} named
 */
function shares(title, shares, named) {
  const longest = Math.max(...shares.map((share) => share.seconds));
  const rows = shares.map(({ name, seconds, tokens, cost_usd }) =>
    h(
      "tr",
      {},
      h("td", {}, named(name), h("div", { class: "share", style: `width: ${(100 * seconds) / (longest || 1)}%` })),
      [span(seconds), compact(tokens), dollars(cost_usd)].map((cell) => h("td", {}, cell)),
    ),
  );
  return card(
    title,
    null,
    h(
      "table",
      "shares",
      h(
        "tbody",
        {},
        h(
          "tr",
          {},
          ["", "Time", "Tokens", "Cost"].map((name) => h("th", {}, name)),
        ),
        rows,
      ),
    ),
  );
}
