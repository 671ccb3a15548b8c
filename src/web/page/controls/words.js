// Notes, answers and feedback. Each takes along the comments that were left on the task's diff.

import { Comments } from "../diff/comments.js";
import { h } from "../lib/dom.js";
import { rows, said } from "../parts/common.js";
import { ask, textArea } from "./dialog.js";

/** @typedef {{id: string, run: string | null, revision: string | null}} Target a task as the page showed it */
/** @typedef {import("looper").PageRequest} PageRequest */

/** @param {Target} task */
export function shownTask({ id, revision }) {
  return { id, revision };
}

/**
 * @param {string | null} run
 * @param {Target | null} task
 * @param {{title: string, question?: string, label: string, verb: string}} wording
 * @param {(text: string) => PageRequest} toRequest
 */
function askForWords(run, task, { title, question, label, verb }, toRequest) {
  const comments = task && new Comments(task);
  const lines = comments?.asText() ?? [];
  const content = [
    question && h("blockquote", {}, said(question)),
    lines.length > 0 && [h("h3", {}, "Your comments on its lines"), rows(lines.map((line) => h("li", {}, said(line))))],
    textArea("text", label, !lines.length),
  ];
  const request = (/** @type {import("./dialog.js").Fields} */ field) =>
    toRequest([field("text"), ...lines].join("\n\n"));
  ask(run, { title, content, verb }, request, () => comments?.clear());
}

/**
 * @param {string | null} run
 * @param {Target | null} task null for the whole run
 * @param {string} [question] what the note answers
 */
export function note(run, task, question) {
  const title = `${question ? "Answer" : "Note"}${task ? ` for ${task.id}` : ""}`;
  const label = task
    ? "For its next worker, and every agent from now on"
    : `For every agent of ${run ? `run ${run}` : "the current run"} from now on`;
  askForWords(run, task, { title, question, label, verb: "Send" }, (text) => ({
    kind: "note",
    task: task && shownTask(task),
    text,
  }));
}

/** @param {Target} task */
export function redo(task) {
  const wording = { title: `Have ${task.id} reworked`, label: "What is to be different", verb: "Send back" };
  askForWords(task.run, task, wording, (feedback) => ({ kind: "redo", task: shownTask(task), feedback }));
}
