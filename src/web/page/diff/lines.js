// The lines of a file's diff, in colour, with the part of each that changed marked.

import { h } from "../lib/dom.js";
import { button, said } from "../parts/common.js";
import { isAt } from "./comments.js";

/** @typedef {import("looper").PatchLine} Line */
/** @typedef {[number, number]} Mark from and to, in UTF-16 units */
/** @typedef {{comments: import("./comments.js").Comments, commit: string, path: string}} Review */

/**
 * @param {Line[]} lines
 * @param {Review | undefined} review
 */
export function lineRows(lines, review) {
  const [marks, comments] = [changedParts(lines), review?.comments.all() ?? []];
  return lines.map((line, index) => {
    const sign = signOf(line);
    const place = review && {
      commit: review.commit,
      path: review.path,
      line: line.new ?? line.old ?? 0,
      isRemoved: sign === "-",
      code: textOf(line),
    };
    const numbers = [line.old, line.new].map((number) => h("span", { "data-number": number }));
    const gutter = place
      ? h(
          "button",
          {
            class: "place",
            "aria-label": `Comment on ${place.isRemoved ? "removed " : ""}line ${place.line}`,
            onclick: () => review.comments.edit(place),
          },
          numbers,
        )
      : h("span", "place", numbers);
    const comment = place && comments.find((own) => isAt(own, place));
    const kind = { "+": "added", "-": "removed", " ": "" }[sign];
    return [
      line.follows_a_gap && h("div", { class: "gap", "aria-hidden": "true" }, "⋯"),
      h(
        "div",
        { class: `line ${kind}`, "data-key": index },
        gutter,
        h("span", "sign", sign),
        h("span", "text", tokens(line, marks.get(index))),
      ),
      comment &&
        h(
          "div",
          "comment row",
          said(comment.text, "grow"),
          button("Remove", () => review.comments.remove(comment)),
        ),
    ];
  });
}

/** @param {Line} line */
function signOf(line) {
  return line.old === null ? "+" : line.new === null ? "-" : " ";
}

/** @param {Line | undefined} line */
function textOf(line) {
  return line?.tokens.map((token) => token.text).join("") ?? "";
}

/**
 * Where as many lines come as go, each is taken for a new version of its counterpart.
 * @param {Line[]} lines
 * @returns {Map<number, Mark>} by the line's index
 */
function changedParts(lines) {
  const marks = new Map();
  for (const { 1: gone = "", 2: come = "", index } of lines
    .map(signOf)
    .join("")
    .matchAll(/(-+)(\+*)/g)) {
    for (let at = index; gone.length === come.length && at < index + gone.length; at++) {
      const [a, b] = [[...textOf(lines[at])], [...textOf(lines[at + gone.length])]];
      let [start, end] = [0, 0];
      while (start < Math.min(a.length, b.length) && a[start] === b[start]) start++;
      while (start + end < Math.min(a.length, b.length) && a.at(-1 - end) === b.at(-1 - end)) end++;
      const mark = (/** @type {string[]} */ own) =>
        [start, own.length - end].map((to) => own.slice(0, to).join("").length);
      marks.set(at, mark(a)).set(at + gone.length, mark(b));
    }
  }
  return marks;
}

/**
 * @param {Line} line
 * @param {Mark} mark
 */
function tokens(line, mark = [0, 0]) {
  let offset = 0;
  return line.tokens.map(({ kind, text }) => {
    const [from, to] = mark.map((end) => Math.max(end - offset, 0));
    const marked = text.slice(from, to);
    offset += text.length;
    return h("span", `token-${kind}`, marked ? [text.slice(0, from), h("mark", {}, marked), text.slice(to)] : text);
  });
}
