// A JSON value as a tree. Nothing is built until it is opened, and long values stay folded.

import { h } from "../lib/dom.js";
import { count, dollars, span } from "../lib/format.js";
import { output } from "./common.js";

const LONGEST_PLAIN = 120;
const ENTRIES_AT_ONCE = 100;

/**
 * @param {import("../lib/dom.js").Child} summary
 * @param {() => import("../lib/dom.js").Child} build
 */
function fold(summary, build) {
  const details = h("details", "json", h("summary", {}, summary));
  details.ontoggle = () => details.children.length > 1 || details.append(h("div", "inside", build()));
  return details;
}

/**
 * @param {import("../lib/dom.js").Child} summary
 * @param {object} value
 */
export function explorer(summary, value) {
  return fold(summary, () => entries(Object.entries(value)));
}

/**
 * @param {[string, unknown][]} all
 * @returns {HTMLElement[]}
 */
function entries(all) {
  const rest = all.slice(ENTRIES_AT_ONCE);
  return [
    ...all.slice(0, ENTRIES_AT_ONCE).map(entry),
    ...(rest.length ? [fold(`${rest.length} more`, () => entries(rest))] : []),
  ];
}

/** @param {[string, unknown]} entry */
function entry([key, value]) {
  const name = h("span", "key", `${key} `);
  if (value && typeof value === "object" && Object.keys(value).length) {
    const hint = Array.isArray(value) ? count(value.length, "item") : Object.keys(value).slice(0, 4).join(", ");
    return explorer([name, h("span", "quiet", hint)], value);
  }
  if (typeof value === "string" && (value.length > LONGEST_PLAIN || value.trim().includes("\n"))) {
    const hint = h("span", "quiet", ` (${count(value.length, "character")})`);
    return fold([name, `${value.slice(0, LONGEST_PLAIN / 2).split("\n")[0]}…`, hint], () => output(value));
  }
  const raw = typeof value === "string" ? value : JSON.stringify(value);
  return h("div", { class: "leaf", title: raw }, name, h("span", typeof value, formatted(key, value) ?? raw));
}

/**
 * By what its name says that it is.
 * @param {string} key
 * @param {unknown} value
 */
function formatted(key, value) {
  const date = (/** @type {string | number} */ time) =>
    new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  if (typeof value === "string") return /^\d{4}-\d\d-\d\dT\d\d:/.test(value) && Date.parse(value) ? date(value) : null;
  if (typeof value !== "number") return null;
  if (/cost|usd/i.test(key)) return dollars(value);
  if (/(_ms|Ms)$/.test(key)) return span(value / 1000);
  if (/seconds$/i.test(key)) return span(value);
  if (/token|^(input|output|reasoning|total|cached|cache_\w+|read|write)$/i.test(key))
    return value.toLocaleString("en");
  if (/time|_at$|At$|^(start|end|created)$/.test(key) && value > 1e9 && value < 1e13)
    return date(value < 1e11 ? value * 1000 : value);
  return null;
}
