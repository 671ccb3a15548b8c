// An event of the journal, as a row.

import { h } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { prose, taskLink } from "./common.js";

/** @typedef {import("looper").Event} Event */

/** @type {Partial<Record<Event["type"], string>>} the events that are outcomes */
const TONES = {
  integrated: "good",
  complete: "good",
  "already-green": "good",
  replied: "good",
  blocked: "bad",
  "check-failed": "bad",
  fault: "bad",
  conflict: "bad",
  recovery: "warn",
  "node-lost": "warn",
  paused: "warn",
  backoff: "warn",
  "budget-reached": "warn",
  "red-base": "warn",
  "schedule-paused": "warn",
  planned: "plain",
  reviewed: "plain",
  "task-added": "plain",
  approved: "plain",
  judged: "plain",
  "pull-request": "plain",
};

/** @param {Event} event */
export function isOutcome(event) {
  return event.type in TONES;
}

/**
 * Each names its run if they are of several.
 * @param {Event[]} events
 */
export function eventRows(events) {
  const showsRuns = new Set(events.map(({ run }) => run).filter(Boolean)).size > 1;
  return events.map((event) => eventRow(event, showsRuns));
}

/**
 * @param {Event} event
 * @param {boolean} showsRun
 */
function eventRow({ id, type, time, run, task, message }, showsRun) {
  const lead = `${task}: `;
  const words =
    task && message.startsWith(lead)
      ? [taskLink({ id: task, run }), " ", ...prose(message.slice(lead.length))]
      : prose(message);
  return h(
    "li",
    { class: `event ${TONES[type] ?? ""}`, "data-key": id },
    h("time", "quiet", clock(time)),
    h("span", {}, words, showsRun && run && h("span", "quiet", ` · run ${run}`)),
  );
}
