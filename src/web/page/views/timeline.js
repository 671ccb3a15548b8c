// Where time and money went: a lane for each worker and check slot.

import { chosenRun, here, numberInAddress, remember, to } from "../lib/address.js";
import { cached, get, news } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { clock, compact, dollars, list, span } from "../lib/format.js";
import { card, choice, empty, said, table, taskLink } from "../parts/common.js";
import { describeSpan } from "../parts/span.js";

/** @typedef {import("looper").Span} Span */
/** @typedef {import("looper").Share} Share */

/** @type {[number, string][]} */
const PERIODS = [
  [1, "Hour"],
  [12, "Night"],
  [24 * 7, "Week"],
];
/** @type {[number, string][]} */
const ZOOMS = [1, 4, 16].map((factor) => [factor, `${factor}×`]);
const ACTIVITIES = ["work", "repair", "diagnosis", "check", "plan", "review"];
const TICKS_IN_VIEW = 4;
const LIVE_MS = 4000;
const NARROWEST_BAR_PX = 7;

/** @param {import("../lib/address.js").Query} changes */
function change(changes) {
  remember(changes);
  news.onChange();
}

/**
 * @param {HTMLElement} root
 * @returns {import("../parts/common.js").View}
 */
export function timelineView(root) {
  const hours = () => numberInAddress("hours", 12);
  const read = cached(() => get("timeline", { run: chosenRun(), hours: hours() }));
  let drawn = "";
  return {
    async draw({ version, status }) {
      const moment = `${version} ${hours()} ${status.observation.operations.length && Math.floor(Date.now() / LIVE_MS)}`;
      const timeline = await read(moment);
      if (drawn === `${moment} ${location.hash}`) return;
      drawn = `${moment} ${location.hash}`;
      const zoom = ZOOMS.find(([factor]) => factor === numberInAddress("zoom", 1))?.[0] ?? 1;
      const spans = timeline.lanes.flatMap((lane) => lane.spans);
      const chosen = spans.find((one) => one.operation === here().query.get("bar"));
      const legend = [...ACTIVITIES, "failed"].map((name) => h("span", {}, h("i", `swatch span ${name}`), name));
      const bar = h(
        "div",
        "toolbar",
        h("h2", "grow", "Timeline"),
        choice(PERIODS, hours(), (hours) => change({ hours })),
        choice(ZOOMS, zoom, (zoom) => change({ zoom })),
      );
      show(
        root,
        h(
          "section",
          "card",
          bar,
          spans.length
            ? [lanes(timeline.lanes, zoom, chosen), h("div", "legend quiet", legend), caption(chosen)]
            : empty("Nothing has run yet."),
          timeline.is_cut && empty("Only the latest 10,000 events are shown."),
        ),
        spans.length > 0 &&
          h(
            "div",
            "columns",
            shares("Activity", timeline.by_activity, ({ name }) => name),
            timeline.by_task.length > 0 &&
              shares("Task", timeline.by_task, ({ name, run }) => taskLink({ id: name, run })),
          ),
      );
    },
  };
}

/** @param {Span | undefined} one */
function caption(one) {
  const words = one
    ? [h("p", {}, describeSpan(one), " · ", h("a", { href: to("log", [one.operation]) }, "Log")), said(one.message)]
    : empty("Choose a bar to see what it was.");
  return h("div", { class: "caption", "aria-live": "polite" }, words);
}

/**
 * Where each bar of a lane begins and ends. A short one is widened so that it can be pressed, and the next
 * then begins later, so that none covers another.
 *
 * @param {Span[]} spans in the order of their starts
 * @param {number} shortest in milliseconds
 */
function placed(spans, shortest) {
  let end = -Infinity;
  return spans.map((one) => {
    const start = Math.max(end, Date.parse(one.start));
    end = Math.max(start + shortest, Date.parse(one.start) + one.seconds * 1000);
    return { one, from: start, until: end };
  });
}

/**
 * @param {import("looper").Lane[]} all
 * @param {number} zoom
 * @param {Span | undefined} chosen
 */
function lanes(all, zoom, chosen) {
  const spans = all.flatMap((lane) => lane.spans);
  const start = Math.min(...spans.map((one) => Date.parse(one.start)));
  const elapsed = Math.max(1000, ...spans.map((one) => Date.parse(one.start) + one.seconds * 1000 - start));
  const narrowest = NARROWEST_BAR_PX / (innerWidth * zoom);
  // Widened bars take half of a lane at most, or a crowded one would drift away from the clock.
  const bars = all.map((lane) => placed(lane.spans, elapsed * Math.min(narrowest, 0.5 / lane.spans.length)));
  const length = Math.max(elapsed, ...bars.flat().map(({ until }) => until - start));
  const bar = (/** @type {{one: Span, from: number, until: number}} */ { one, from, until }) => {
    const label = [list(one.tasks) || one.activity, one.cost_usd !== null && dollars(one.cost_usd)]
      .filter(Boolean)
      .join(" ");
    const title = `${label}: ${one.activity}, ${span(one.seconds)}`;
    const attributes = {
      class: `span ${one.activity} ${one.ending}`,
      style: `left: ${(100 * (from - start)) / length}%; width: ${(100 * (until - from)) / length}%`,
      title,
      "aria-label": title,
      "aria-pressed": String(one === chosen),
      "data-key": one.operation,
      // Not on hovering: the pointer crosses other bars on its way to the caption's links.
      onclick: () => change({ bar: one.operation }),
    };
    return h("button", attributes, h("span", {}, label));
  };
  const ticks = Array.from({ length: TICKS_IN_VIEW * zoom }, (_, index) =>
    h("small", "quiet", clock(start + (length * index) / (TICKS_IN_VIEW * zoom), length < 3_600_000)),
  );
  const rows = bars.map((lane) => h("div", "lane", lane.map(bar)));
  return h(
    "div",
    "lanes",
    h(
      "div",
      "lane-names",
      all.map((lane) => h("div", "quiet", lane.name)),
    ),
    h("div", "scroller", h("div", { style: `width: ${100 * zoom}%` }, rows, h("div", "ticks", ticks))),
  );
}

/**
 * @param {string} what
 * @param {Share[]} all
 * @param {(share: Share) => import("../lib/dom.js").Piece} named
 */
function shares(what, all, named) {
  const showsRuns = new Set(all.map(({ run }) => run)).size > 1;
  const longest = Math.max(...all.map((share) => share.seconds));
  const lines = all.map((share) => [
    [
      named(share),
      showsRuns && h("span", "quiet", ` in run ${share.run}`),
      h("div", { class: "share", style: `width: ${(100 * share.seconds) / (longest || 1)}%` }),
    ],
    span(share.seconds),
    compact(share.tokens),
    dollars(share.cost_usd),
  ]);
  return card(
    `By ${what.toLowerCase()}`,
    what === "Task" && "the ten costliest",
    table([what, "Time", "Tokens", "Cost"], lines),
  );
}
