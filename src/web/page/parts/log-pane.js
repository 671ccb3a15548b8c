// One log. Only a window of it is ever on the page, so its size does not matter.

import { toastError } from "../controls/toast.js";
import { here, remember } from "../lib/address.js";
import { get } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { compact, count } from "../lib/format.js";
import { button } from "./common.js";
import { explorer } from "./json.js";

/** @typedef {import("looper").Page} Page */
/** @typedef {{from?: number, before?: number}} Place with neither, the end of the log */
/**
 * @typedef {object} Options
 * @property {string} operation
 * @property {string} name
 * @property {string} search with this, only the lines that have it are shown
 * @property {boolean} showsJson
 * @property {boolean} isMain whether the page's address keeps its place
 * @property {(offset: number) => void} open shows the whole log from a line that was found
 */

const MOST_LINES = 900;
/** A follower that is further behind jumps to the end. */
const MOST_BYTES_BEHIND = 256 << 10;
const NEAR_END_PIXELS = 40;

export class LogPane {
  /** @type {Page | undefined} */
  page;
  isFollowing = false;
  /** Counts the loads, so that a late reply to an earlier one is dropped. */
  turn = 0;

  /**
   * @param {HTMLElement} root
   * @param {Options} options
   */
  constructor(root, options) {
    this.options = options;
    const label = `${options.name}${options.search && ", the lines that were found"}`;
    this.text = h("div", {
      class: options.isMain ? "log" : "log short",
      tabindex: 0,
      role: "log",
      "aria-live": "off",
      "aria-label": label,
    });
    this.foot = h("div", "toolbar");
    root.append(this.text, this.foot);
  }

  /** Reads the first page, or what is new. */
  async update() {
    const at = this.options.isMain ? here().query.get("at") : null;
    if (!this.page) return this.load(this.options.search || at !== null ? { from: Number(at) || 0 } : {});
    if (!this.isFollowing) return;
    const turn = this.turn;
    let page = await this.read({ from: this.page.end });
    if (page.size - page.end > MOST_BYTES_BEHIND || page.lines.length >= MOST_LINES / 3) page = await this.read({});
    if (turn === this.turn && page.live && page.end > this.page.end) this.append(page);
  }

  /** @param {Place} place */
  read(place) {
    const { operation, name, search } = this.options;
    return get("page", { operation, name, find: search, ...place });
  }

  /** @param {Place} place */
  async load(place) {
    const turn = ++this.turn;
    const page = await this.read(place);
    if (turn !== this.turn) return;
    [this.page, this.isFollowing] = [page, page.live && !Object.keys(place).length];
    this.text.replaceChildren(...page.lines.map((line) => this.row(line)));
    this.text.scrollTop = "from" in place ? 0 : this.text.scrollHeight;
    this.drawFoot(page);
  }

  /** @param {Page} page */
  append(page) {
    const { text } = this;
    const isAtEnd = text.scrollHeight - text.scrollTop - text.clientHeight < NEAR_END_PIXELS;
    const earlier = this.page?.end === page.start ? this.page.lines : [];
    if (this.page && !isAtEnd && (!earlier.length || earlier.length + page.lines.length > MOST_LINES)) {
      // What someone has scrolled to stays, and Follow goes on.
      this.isFollowing = false;
      return this.drawFoot({ ...this.page, size: page.size });
    }
    const lines = [...earlier, ...page.lines].slice(-MOST_LINES);
    text.append(...page.lines.map((line) => this.row(line)));
    while (text.children.length > lines.length) text.firstChild?.remove();
    this.page = { ...page, lines, start: lines[0]?.offset ?? page.start };
    if (isAtEnd) text.scrollTop = text.scrollHeight;
    this.drawFoot(this.page);
  }

  /** @param {import("looper").PageLine} line */
  row({ offset, passages, json }) {
    const { search, showsJson, open } = this.options;
    const words = passages.map(({ kind, text }) => h("div", `passage ${kind}`, marked(text, search)));
    if (search)
      return h(
        "div",
        "row",
        h("div", "grow", words),
        button("Show", () => open(offset)),
      );
    if (!showsJson || !json) return h("div", {}, words);
    const { type, subtype } = /** @type {Record<string, unknown>} */ (json);
    const name = [type, subtype].filter((word) => typeof word === "string").join(" ") || "object";
    return explorer([h("span", "key", `${name} `), h("span", "quiet", passages[0]?.text.slice(0, 100))], json);
  }

  /** @param {Page} page */
  drawFoot({ start, end, size, live, lines }) {
    const { search, isMain } = this.options;
    const go = async (/** @type {Place} */ place) => {
      await this.load(place);
      if (isMain) remember({ at: Object.keys(place).length ? this.page?.start : null });
    };
    const isWhole = start === 0 && end >= size && (!live || this.isFollowing);
    const jump = (/** @type {string} */ label, /** @type {boolean} */ isPossible, /** @type {Place} */ place) =>
      isWhole ? null : h("button", { disabled: !isPossible, onclick: () => go(place).catch(toastError) }, label);
    const hasMore = !this.isFollowing && (end < size || live);
    const buttons = search
      ? [jump("From the start", start > 0, { from: 0 }), jump("Search further", end < size, { from: end })]
      : [
          jump("Start", start > 0, { from: 0 }),
          jump("Earlier", start > 0, { before: start }),
          jump("Later", hasMore && end < size, { from: end }),
          jump(live ? "Follow" : "End", hasMore, {}),
        ];
    const silence = live ? "Nothing yet. Agents may buffer their output." : "It wrote nothing.";
    const range = `${search ? `${count(lines.length, "line")} found in bytes` : "Bytes"} ${compact(start)} to ${compact(end)} of ${compact(size)}`;
    show(this.foot, h("div", "buttons", buttons), h("span", "quiet", size ? range : silence));
  }
}

/**
 * @param {string} text
 * @param {string} search
 */
function marked(text, search) {
  const parts = search ? text.split(new RegExp(`(${search.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i")) : [text];
  return parts.map((part, index) => (index % 2 ? h("mark", {}, part) : part));
}
