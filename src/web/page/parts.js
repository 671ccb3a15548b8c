// The pieces that every view shares.

import { h } from "./dom.js";
import { clock } from "./format.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("looper").Event | import("looper").LiveEvent} AnyEvent */
/** @typedef {{overview: import("looper").Overview, events: AnyEvent[]}} Context */
/**
 * `draw` is called now and then, and after each event. `close` ends whatever else it has started.
 * @typedef {{draw: (context: Context) => void | Promise<void>, close?: () => void}} View
 */

/**
 * An address within the page.
 * @param {(string | number)[]} parts
 */
export function to(...parts) {
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}

/**
 * @param {string} title
 * @param {Child} aside
 * @param {Child[]} content
 */
export function card(title, aside, ...content) {
  return h(
    "section",
    { class: "card", "data-key": title },
    h("div", "card-head", h("h2", {}, title), h("div", "quiet", aside)),
    ...content,
  );
}

/**
 * A state is a word as well as a colour.
 * @param {string} word
 */
export function badge(word) {
  return h("span", `badge ${word}`, word);
}

/** @param {string} words */
export function empty(words) {
  return h("p", "quiet", words);
}

/**
 * @param {string} id
 * @param {string} [title]
 */
export function taskLink(id, title) {
  return h("a", { href: to("task", id), class: "task" }, h("b", {}, id), title && ` ${title}`);
}

/**
 * What stands in backticks is shown as code.
 * @param {string} text
 */
export function prose(text) {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/**
 * @param {string} name
 * @param {string} value
 * @param {string} [remark]
 */
export function figure(name, value, remark) {
  return h("div", "figure", h("div", "quiet", name), h("strong", {}, value), h("small", "quiet", remark));
}

/**
 * Buttons of which one is pressed.
 * @template {string | number} Value
 * @param {[Value, string][]} options
 * @param {Value} current
 * @param {(value: Value) => void} choose
 */
export function choice(options, current, choose) {
  return h(
    "div",
    { class: "choice", role: "group" },
    options.map(([value, label]) =>
      h("button", { "aria-pressed": String(value === current), onclick: () => choose(value) }, label),
    ),
  );
}

/**
 * Reads again only once the journal has moved, and keeps a large report from being asked for all the time.
 * @template Report
 * @param {() => Promise<Report>} read
 * @returns {(version: string | number) => Promise<Report>}
 */
export function cached(read) {
  const REST_FOR_EACH_READ = 4;
  /** @type {{version: string | number, report: Report, restsUntil: number} | undefined} */
  let last;
  return async (version) => {
    if (!last || (last.version !== version && Date.now() >= last.restsUntil)) {
      const started = Date.now();
      const report = await read();
      last = { version, report, restsUntil: Date.now() + (Date.now() - started) * REST_FOR_EACH_READ };
    }
    return last.report;
  };
}

/** @type {Record<string, string>} */
const TONES = {
  integrated: "good",
  complete: "good",
  "already-green": "good",
  replied: "good",
  blocked: "bad",
  "check-failed": "bad",
  fault: "bad",
  conflict: "bad",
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
};

/** @param {AnyEvent} event */
export function isOutcome(event) {
  return event.type in TONES;
}

/** @param {AnyEvent} event */
export function eventRow(event) {
  const [lead, isLive] = [`${event.task}: `, event.id === null];
  const words =
    event.task && event.message.startsWith(lead)
      ? [taskLink(event.task), " ", ...prose(event.message.slice(lead.length))]
      : prose(event.message);
  return h(
    "li",
    `event ${TONES[event.type] ?? (isLive ? "live" : "")}`,
    h("time", "quiet", clock(event.time)),
    h("span", {}, words),
  );
}
