// Requests about one task.

import { fileList } from "../diff/files.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { disputeParts } from "../parts/dispute.js";
import { ask, checkbox, confirm } from "./dialog.js";
import { toastError } from "./toast.js";
import { shownTask } from "./words.js";

/** @typedef {import("./words.js").Target} Target */

/** @param {Target} task */
export function approve(task) {
  showChangeAndAsk(task).catch(toastError);
}

/**
 * Nobody should approve what they have not been shown, so the dialog opens only once it has every file.
 * @param {Target} task
 */
async function showChangeAndAsk({ id, run }) {
  const { inspection, changes } = await get("task", { id, run });
  const range = changes.find(({ kind }) => kind === "attempted")?.range;
  if (!inspection.dispute || !range) throw new Error(`${id} no longer has a change that waits for approval.`);
  const content = [
    ...disputeParts(inspection),
    fileList(await get("files", { ...range }), { disputed: inspection.dispute.paths }),
    h("p", "quiet", "An approval is for exactly this change. It still has to pass the checks."),
  ];
  const task = { id, revision: inspection.revision };
  ask(run, { title: `Approve the change of ${id}?`, content, verb: "Approve" }, () => ({ kind: "approve", task }));
}

/** @param {Target} task */
export function requeue(task) {
  const content = [h("p", {}, "An agent works on it again."), checkbox("fresh", "Drop its saved work")];
  ask(task.run, { title: `Requeue ${task.id}?`, content, verb: "Requeue" }, (field) => ({
    kind: "requeue",
    task: shownTask(task),
    fresh: Boolean(field("fresh")),
  }));
}

/** @param {Target} task */
export function skip(task) {
  const question = {
    title: `Skip the agent call of ${task.id}?`,
    consequence: "The next one starts from its files.",
    verb: "Skip",
  };
  confirm(task.run, question, { kind: "skip", task: shownTask(task) });
}

/** @param {Target} task */
export function cancel(task) {
  const consequence = "The run goes on without it. Its files are kept, and Requeue brings it back.";
  confirm(
    task.run,
    { title: `Cancel ${task.id}?`, consequence, verb: "Cancel it" },
    { kind: "cancel", task: shownTask(task) },
  );
}

/**
 * @param {Target} task
 * @param {string} description
 */
export function markDone(task, description) {
  const question = {
    title: `Have you done ${task.id}?`,
    consequence: `${sentence(description)} Tasks that wait for it can then start.`,
    verb: "Mark as done",
  };
  confirm(task.run, question, { kind: "mark_done", task: shownTask(task) });
}

/** @param {Target} task */
export function undo(task) {
  const consequence = "Its work is reverted once the checks pass without it, which takes as long as they do.";
  confirm(task.run, { title: `Undo ${task.id}?`, consequence, verb: "Undo" }, { kind: "undo", task: shownTask(task) });
}
