// The button for each thing that Looper suggests.

import { button } from "../parts/common.js";
import { addTask, keepMine, land, restore, resume } from "./run.js";
import { approve, cancel, markDone, requeue, skip, undo } from "./task.js";
import { sendNow } from "./toast.js";
import { note, redo } from "./words.js";

/** @typedef {import("./words.js").Target} Target */
/** @typedef {{run: string | null, task: Target | null, question: string, schedule?: string | null}} Subject what the buttons are about */

/** @param {(task: Target) => void} act */
function onTask(act) {
  return (/** @type {Subject} */ { task }) => task && act(task);
}

/** @type {Record<import("looper").Suggestion, [string, (subject: Subject) => void]>} */
const OFFERS = {
  answer: ["Answer", ({ run, task, question }) => note(run, task, question)],
  note: ["Note", ({ run, task }) => note(run, task)],
  add: ["Add a task", ({ run }) => addTask(run)],
  resume: ["Resume", () => resume(false)],
  have_it_mended: ["Have a worker mend it", () => resume(true)],
  resume_schedule: [
    "Resume the schedule",
    ({ schedule }) => schedule && sendNow(null, { kind: "schedule", id: schedule, verb: "resume" }),
  ],
  restore: ["Restore", restore],
  keep_mine: ["Keep mine", keepMine],
  requeue: ["Requeue", onTask(requeue)],
  approve: ["Approve", onTask(approve)],
  skip: ["Skip", onTask(skip)],
  cancel: ["Cancel", onTask(cancel)],
  mark_done: ["Mark as done", ({ task, question }) => task && markDone(task, question)],
  redo: ["Ask for changes", onTask(redo)],
  land: ["Land", onTask(({ run, id }) => land(run, id))],
  undo: ["Undo", onTask(undo)],
};

/**
 * @param {import("looper").Suggestion[]} offers
 * @param {Subject} subject
 */
export function offerButtons(offers, subject) {
  return offers.map((offer, index) => button(OFFERS[offer][0], () => OFFERS[offer][1](subject), index === 0));
}
