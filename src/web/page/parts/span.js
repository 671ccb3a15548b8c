// Says what a call or a check was, for the timeline and for its log.

import { h } from "../lib/dom.js";
import { clock, spent } from "../lib/format.js";
import { taskLink } from "./common.js";

/** @typedef {import("looper").Span} Span */

/** @type {Record<Span["activity"], string>} */
const ACTIVITIES = {
  work: "Work",
  repair: "Repair",
  diagnosis: "Diagnosis",
  check: "Check",
  plan: "Planning",
  review: "Review",
};
/** @type {Record<Span["ending"], string>} */
const ENDINGS = {
  running: "running",
  passed: "ended",
  failed: "failed",
  interrupted: "interrupted",
  cut_off: "cut off by a crash",
};

/** @param {Span} span */
export function describeSpan({ activity, run, tasks, agent, ending, start, seconds, tokens, cost_usd }) {
  const links = tasks.flatMap((id, index) => [index ? ", " : " for ", taskLink({ id, run })]);
  const figures = spent({ seconds, isCutOff: ending === "cut_off", tokens, cost: cost_usd });
  const facts = [!agent?.endsWith("command") && agent, ENDINGS[ending], `from ${clock(start)}`, figures].filter(
    Boolean,
  );
  return [
    h("b", {}, ACTIVITIES[activity]),
    ...(tasks.length ? links : [" for the whole run"]),
    h("span", "quiet", ` · ${facts.join(" · ")}`),
  ];
}
