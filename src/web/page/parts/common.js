// The pieces that every view shares.

import { to } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";

/** @typedef {import("../lib/dom.js").Child} Child */
/**
 * `draw` is called every second, and after each request.
 * @typedef {{draw: (overview: import("looper").Overview) => void | Promise<void>}} View
 */
/**
 * A task that is so far only in the task file has no run.
 * @typedef {{id: string, run?: string | null}} TaskName
 */

/**
 * @param {string} title
 * @param {Child} aside
 * @param {Child[]} content
 */
export function card(title, aside, ...content) {
  const head = h("div", "card-head", h("h2", {}, title), h("div", "quiet", aside));
  return h("section", { class: "card", "data-key": title }, head, ...content);
}

/**
 * Marks a card as one that needs the user.
 * @param {HTMLElement} section
 */
export function urgent(section) {
  section.classList.add("urgent");
  return section;
}

/**
 * A state is a word as well as a colour.
 * @param {string} word
 */
export function badge(word) {
  return h("span", `badge ${word}`, word);
}

/**
 * @param {string} label
 * @param {() => void} press
 */
export function button(label, press, isPrimary = false) {
  return h("button", { type: "button", class: isPrimary && "primary", "data-key": label, onclick: press }, label);
}

/**
 * Absent once all are shown.
 * @param {number} shown
 * @param {number} all
 * @param {string} noun
 * @param {() => void} press
 */
export function moreButton(shown, all, noun, press) {
  return all > shown && button(`Show more of ${count(all, noun)}`, press);
}

/** @param {string} words */
export function empty(words) {
  return h("p", "quiet", words);
}

/** @param {Child[]} items */
export function rows(...items) {
  return h("ul", "rows", ...items);
}

/**
 * What a command printed. It can be scrolled by keyboard.
 * @param {string | null | undefined} text
 */
export function output(text) {
  return text ? h("pre", { tabindex: 0 }, text) : null;
}

/** @param {TaskName} task */
export function taskAddress({ id, run }) {
  return to("task", run ? [id, run] : [id]);
}

/**
 * @param {TaskName} task
 * @param {string} [title]
 */
export function taskLink(task, title) {
  return h("a", { href: taskAddress(task), class: "task" }, h("b", {}, task.id), title && ` ${title}`);
}

/**
 * A fetched run can hold any address, so only one on the web becomes a link.
 * @param {string | null} url
 * @param {string} label
 */
export function webLink(url, label) {
  return url && /^https?:\/\//.test(url) ? h("a", { href: url, target: "_blank", rel: "noreferrer" }, label) : label;
}

/**
 * What stands in backticks is shown as code.
 * @param {string} text
 */
export function prose(text) {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/**
 * A user's or an agent's text, with its line breaks.
 * @param {string | null | undefined} text
 */
export function said(text, classes = "") {
  return text ? h("p", `said ${classes}`, prose(text)) : null;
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
 * @param {string[]} heads
 * @param {Child[][]} lines
 */
export function table(heads, lines) {
  const row = (/** @type {"th" | "td"} */ tag, /** @type {Child[]} */ cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h(tag, {}, cell)),
    );
  return h(
    "table",
    {},
    h("thead", {}, row("th", heads)),
    h(
      "tbody",
      {},
      lines.map((cells) => row("td", cells)),
    ),
  );
}

/**
 * Buttons of which one is pressed.
 * @template {string | number} Value
 * @param {[Value, string][]} options
 * @param {Value} current
 * @param {(value: Value) => void} choose
 */
export function choice(options, current, choose) {
  const buttons = options.map(([value, label]) =>
    h("button", { "aria-pressed": String(value === current), onclick: () => choose(value) }, label),
  );
  return h("div", { class: "choice", role: "group" }, buttons);
}

/**
 * @param {string} label
 * @param {string} value
 */
export function searchField(label, value) {
  return h("input", { type: "search", placeholder: label, "aria-label": label, "aria-keyshortcuts": "/", value });
}
