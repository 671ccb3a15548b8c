// Each day's finished work, set against what it took.

import { here, remember } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { compact, dollars, span } from "../lib/format.js";
import { card, choice } from "./common.js";

/** @typedef {import("looper").DayLine} Day */
/** @typedef {{name: string, of: (day: Day) => number | null, written: (value: number | null) => string}} Measure */

/** @type {Measure} */
const DONE = { name: "Tasks done", of: (day) => day.integrations, written: compact };
/** @type {Measure} */
const TIME = { name: "Time", of: (day) => day.active_seconds, written: span };
/** @type {Measure[]} */
const MEASURES = [
  TIME,
  { name: "Tokens", of: (day) => day.tokens, written: compact },
  { name: "Cost", of: (day) => day.cost_usd, written: dollars },
];

/**
 * @param {Day[]} days
 * @param {() => void} redraw
 */
export function chartCard(days, redraw) {
  const chosen = MEASURES.find((measure) => measure.name === here().query.get("chart")) ?? TIME;
  const series = [DONE, chosen].map((measure) => ({
    ...measure,
    most: Math.max(...days.map((day) => measure.of(day) ?? 0)),
  }));
  const columns = days.map((day) => {
    const label = `${day.date}: ${series.map(({ name, of, written }) => `${name} ${written(of(day))}`).join(", ")}`;
    const bars = series.map(({ of, most }, index) =>
      h("span", { class: `series-${index}`, style: `height: ${(100 * (of(day) ?? 0)) / (most || 1)}%` }),
    );
    return h(
      "div",
      { class: "day", title: label, role: "img", "aria-label": label },
      h("div", "bars", bars),
      h("small", "quiet", Number(day.date.slice(-2))),
    );
  });
  const legend = series.map(({ name, written, most }, index) =>
    h("span", {}, h("i", `swatch series-${index}`), most ? `${name}, up to ${written(most)}` : `${name}: none`),
  );
  const choose = (/** @type {string} */ name) => {
    remember({ chart: name });
    redraw();
  };
  return card(
    "By day, in UTC",
    choice(
      MEASURES.map(({ name }) => [name, name]),
      chosen.name,
      choose,
    ),
    h("div", "chart", columns),
    h("div", "legend quiet", legend),
  );
}
