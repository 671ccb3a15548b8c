// Every file of a change. The lines of a file are read when it is opened.

import { get, messageOf } from "../lib/api.js";
import { h, kept, show } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { badge, button, empty, moreButton } from "../parts/common.js";
import { commentChanges } from "./comments.js";
import { lineRows } from "./lines.js";

/** @typedef {import("looper").FileDiff} File */
/**
 * @typedef {object} Options
 * @property {string[]} [disputed] the paths to show first, and open whatever their size
 * @property {boolean} [isFolded] whether no file is open at first
 * @property {{comments: import("./comments.js").Comments, commit: string}} [review] if lines can be commented on
 */

const OPEN_FILES = 12;
const LONGEST_OPEN_FILE = 400;

/**
 * @param {import("looper").DiffRange} range
 * @param {Options} options
 */
export function diff(range, options) {
  /** @param {HTMLElement} root */
  const load = async (root) => {
    show(root, empty("Reading…"));
    try {
      show(root, fileList(await get("files", { ...range }), options));
    } catch (error) {
      show(
        root,
        failure(error, () => load(root)),
      );
    }
  };
  return kept(JSON.stringify([range, options.disputed, Boolean(options.review)]), load);
}

/**
 * @param {unknown} error
 * @param {() => void} retry
 */
function failure(error, retry) {
  return h("div", "buttons remark", h("p", "bad", messageOf(error)), button("Try again", retry));
}

/**
 * @param {File[]} files
 * @param {Options} options
 */
export function fileList(files, options) {
  const paths = new Set(options.disputed);
  const isDisputed = (/** @type {File} */ file) => paths.has(file.path) || paths.has(file.old_path ?? file.path);
  const total = (/** @type {"added" | "removed"} */ side) => files.reduce((sum, file) => sum + (file[side] ?? 0), 0);
  const folds = files
    .toSorted((a, b) => Number(isDisputed(b)) - Number(isDisputed(a)))
    .map((file, index) => {
      const isShort = (file.added ?? 0) + (file.removed ?? 0) <= LONGEST_OPEN_FILE;
      const isOpen = index < OPEN_FILES && (isDisputed(file) || (isShort && !options.isFolded));
      return fileFold(file, isOpen, isDisputed(file), options.review);
    });
  const summary = files.length
    ? [count(files.length, "file"), tally(total("added"), total("removed"))]
    : ["No file differs."];
  return h("div", "files", h("p", "quiet", ...summary), folds);
}

/**
 * @param {number} added
 * @param {number} removed
 */
function tally(added, removed) {
  return [h("span", "good", ` +${added.toLocaleString("en")}`), h("span", "bad", ` −${removed.toLocaleString("en")}`)];
}

/**
 * @param {File} file
 * @param {boolean} open
 * @param {boolean} isDisputed
 * @param {Options["review"]} review
 */
function fileFold(file, open, isDisputed, review) {
  // What the user has folded stays so after Back and reload, but never a disputed file.
  const [body, key] = [h("div", "patch"), `fold ${file.old} ${file.new}`];
  const isOpen = (isDisputed && open) || (sessionStorage.getItem(key) ?? String(open)) === "true";
  const change = !file.new ? "deleted" : !file.old ? "new" : file.old_path && `renamed from ${file.old_path}`;
  const summary = h(
    "summary",
    {},
    isDisputed && [badge("disputed"), " "],
    h("b", {}, file.path),
    change && h("span", "quiet", ` ${change}`),
    file.added === null ? h("span", "quiet", " binary") : tally(file.added, file.removed ?? 0),
  );
  const toggled = (/** @type {Event} */ { target }) => {
    if (!(target instanceof HTMLDetailsElement)) return;
    if (target.open !== open || sessionStorage.getItem(key)) sessionStorage.setItem(key, String(target.open));
    if (!body.firstChild) fillPatch(body, file, review);
  };
  return h("details", { class: "file", open: isOpen, ontoggle: toggled }, summary, body);
}

/**
 * @param {HTMLElement} body
 * @param {File} file
 * @param {Options["review"]} review
 */
function fillPatch(body, file, review) {
  /** @type {import("looper").Patch} */
  let patch = { lines: [], remarks: [], all_lines: 0 };
  let isLoading = false;
  const draw = (/** @type {import("../lib/dom.js").Child} */ foot) => {
    const others = file.has_other_work
      ? ["Other tasks changed this file in between, so their lines show here too."]
      : [];
    const remarks = [...others, ...patch.remarks].map((remark) => h("p", "remark", remark));
    show(body, remarks, lineRows(patch.lines, review && { ...review, path: file.path }), foot);
  };
  const drawLoaded = () =>
    draw(
      patch.all_lines + patch.remarks.length
        ? moreButton(patch.lines.length, patch.all_lines, "line", load)
        : h("p", "remark", "No line differs."),
    );
  const load = async () => {
    if (isLoading) return;
    isLoading = true;
    try {
      const page = await get("patch", { old: file.old, new: file.new, from: patch.lines.length });
      patch = { ...page, lines: [...patch.lines, ...page.lines] };
      drawLoaded();
    } catch (error) {
      draw(failure(error, load));
    }
    isLoading = false;
  };
  const follow = () => (body.isConnected ? drawLoaded() : commentChanges.removeEventListener("change", follow));
  if (review) commentChanges.addEventListener("change", follow);
  draw(h("p", "remark", "Reading…"));
  load();
}
