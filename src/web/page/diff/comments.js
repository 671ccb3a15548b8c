// The comments on a task's lines that have not been sent yet. They outlast a reload of the tab.

import { openDialog, textArea } from "../controls/dialog.js";
import { output } from "../parts/common.js";

/** @typedef {{commit: string, path: string, line: number, isRemoved: boolean, code: string}} Place */
/** @typedef {Place & {text: string}} Comment */

const LONGEST_QUOTE = 200;

/** Sends `change` whenever any task's comments have. */
export const commentChanges = new EventTarget();

export class Comments {
  /** @param {import("../parts/common.js").TaskName} task */
  constructor({ run, id }) {
    this.key = `comments ${run} ${id}`;
  }

  /** @returns {Comment[]} */
  all() {
    return JSON.parse(sessionStorage.getItem(this.key) ?? "[]");
  }

  /** @param {Comment[]} comments */
  save(comments) {
    sessionStorage.setItem(this.key, JSON.stringify(comments));
    commentChanges.dispatchEvent(new Event("change"));
  }

  clear() {
    this.save([]);
  }

  /** @param {Place} place */
  remove(place) {
    this.save(this.all().filter((comment) => !isAt(comment, place)));
  }

  /**
   * Asks for the comment, or for a change to the one that is there.
   * @param {Place} place
   */
  edit(place) {
    const field = textArea("text", "Your comment");
    field.querySelector("textarea")?.append(this.all().find((comment) => isAt(comment, place))?.text ?? "");
    const code = place.code.trim().slice(0, LONGEST_QUOTE);
    openDialog(
      { title: `Comment on ${describe(place)}`, content: [output(code), field], verb: "Add comment" },
      (typed) =>
        this.save([
          ...this.all().filter((comment) => !isAt(comment, place)),
          { ...place, code, text: typed("text").trim() },
        ]),
    );
  }

  /** As a worker gets them. The line is quoted, since its number may have changed by then. */
  asText() {
    return this.all().map((comment) => `On ${describe(comment)}:\n> ${comment.code}\n${comment.text}`);
  }
}

/**
 * @param {Place} a
 * @param {Place} b
 */
export function isAt(a, b) {
  return a.commit === b.commit && a.path === b.path && a.line === b.line && a.isRemoved === b.isRemoved;
}

/** @param {Place} place */
function describe({ path, line, isRemoved }) {
  return `${isRemoved ? "the removed line" : "line"} ${line} of ${path}`;
}
