// A patch, file by file, with the part of each line that changed marked.

import { h } from "./dom.js";
import { count } from "./format.js";

const OPEN_FILES = 12;
const LINES_AT_ONCE = 800;
const LONGEST_LINE = 2000;

/** @typedef {{sign: string, text: string, old?: number, now?: number, mark?: [number, number]}} Line */

/** @param {import("looper").Change} change */
export function diff({ patch, accepted, commit }) {
  const files = patch.split(/^(?=diff --git )/m).filter(Boolean);
  return [
    h("p", "quiet", `${accepted ? "Accepted" : "Attempted, not published"} as ${commit.slice(0, 10)}`),
    ...files.map(file),
  ];
}

/**
 * @param {string} patch
 * @param {number} index
 */
function file(patch, index) {
  const [first = "", ...rest] = patch.replace(/\n$/, "").split("\n");
  const lines = number(rest);
  const tally = (/** @type {string} */ sign) => lines.filter((line) => line.sign === sign).length;
  const name = first.match(/ "?b\/(.*?)"?$/)?.[1] ?? first;
  const body = h("div", "patch");
  const more = () => {
    body.querySelector("button")?.remove();
    body.append(...lines.splice(0, LINES_AT_ONCE).map(row));
    if (lines.length) body.append(h("button", { onclick: more }, `Show more of ${count(lines.length, "line")}`));
  };
  const summary = h(
    "summary",
    {},
    h("b", {}, name),
    h("span", "good", ` +${tally("+")}`),
    h("span", "bad", ` −${tally("-")}`),
  );
  return h(
    "details",
    { class: "file", open: index < OPEN_FILES, ontoggle: () => body.firstChild || more() },
    summary,
    body,
  );
}

/** @param {string[]} texts */
function number(texts) {
  /** @type {Line[]} */
  const lines = [];
  let [old, now, isInHunk] = [0, 0, false];
  for (const whole of texts) {
    const [sign, text, hunk] = [
      whole.slice(0, 1),
      whole.slice(1, LONGEST_LINE) + (whole.length > LONGEST_LINE ? "…" : ""),
      whole.match(/^@@ -(\d+)\S* \+(\d+)/),
    ];
    if (hunk) [old, now, isInHunk] = [Number(hunk[1]), Number(hunk[2]), true];
    if (isInHunk && sign === "+") lines.push({ sign, text, now: now++ });
    else if (isInHunk && sign === "-") lines.push({ sign, text, old: old++ });
    else if (isInHunk && sign === " ") lines.push({ sign, text, old: old++, now: now++ });
    else if (!/^(index|---|\+\+\+) /.test(whole)) lines.push({ sign: "", text: whole });
  }
  markChanges(lines);
  return lines;
}

/**
 * Where as many lines come as go, each is taken for a new version of its counterpart.
 * @param {Line[]} lines
 */
function markChanges(lines) {
  const signs = lines.map((line) => line.sign || " ").join("");
  for (const { 1: gone = "", 2: come = "", index } of signs.matchAll(/(-+)(\+*)/g)) {
    for (let at = index; gone.length === come.length && at < index + gone.length; at++) {
      const [before, after] = [lines[at], lines[at + gone.length]];
      if (!before || !after) continue;
      const [a, b] = [[...before.text], [...after.text]];
      let [start, end] = [0, 0];
      while (start < Math.min(a.length, b.length) && a[start] === b[start]) start++;
      while (start + end < Math.min(a.length, b.length) && a.at(-1 - end) === b.at(-1 - end)) end++;
      [before.mark, after.mark] = [
        [start, a.length - end],
        [start, b.length - end],
      ];
    }
  }
}

/** @param {Line} line */
function row({ sign, text, old, now, mark }) {
  const piece = (/** @type {number} */ from, to = text.length) => [...text].slice(from, to).join("");
  const words = mark ? [piece(0, mark[0]), h("mark", {}, piece(...mark)), piece(mark[1])] : text;
  const kind = { "+": "added", "-": "removed", " ": "" }[sign] ?? "remark";
  return h(
    "div",
    `line ${kind}`,
    h("span", "place", old),
    h("span", "place", now),
    h("span", "sign", sign),
    h("span", "text", words),
  );
}
