// Requests about the whole run.

import { chosenRun } from "../lib/address.js";
import { sender } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { output, said } from "../parts/common.js";
import { ask, checkbox, confirm } from "./dialog.js";
import { sendNow, toastError } from "./toast.js";

export function pause() {
  sendNow(null, { kind: "pause" });
}

/** @param {boolean} force whether a worker is to mend the failure that Looper waits out */
export function resume(force) {
  sendNow(null, { kind: "resume", force });
}

export function start() {
  /** @param {string} preview */
  const open = (preview) => {
    const content = [said(preview), h("p", {}, "Looper goes on in the background, also once this page is closed.")];
    ask(null, { title: "Start Looper?", content, verb: "Start" }, () => ({ kind: "start" }));
  };
  sender(null)({ kind: "preview_start" }).then(open, toastError);
}

export function stop() {
  const content = [
    h("p", {}, "Running agents finish, and their work is checked."),
    checkbox("now", "Interrupt them now, and keep their files"),
  ];
  ask(null, { title: "Stop Looper?", content, verb: "Stop" }, (field) => ({
    kind: "stop",
    now: Boolean(field("now")),
  }));
}

/** @param {string | null} run */
export function addTask(run) {
  const priorities = ["1, first", "2", "3", "4", "5, last"].map((label, index) =>
    h("option", { value: index + 1, selected: index === 2 }, label),
  );
  const content = [
    h("label", {}, "Title", h("input", { name: "title", required: true, autocomplete: "off", autofocus: true })),
    h("label", {}, "Details and acceptance criteria", h("textarea", { name: "details", rows: 5 })),
    h("label", {}, "Priority", h("select", { name: "priority" }, priorities)),
  ];
  ask(run, { title: run ? `Add a task to run ${run}` : "Add a task", content, verb: "Add" }, (field) => ({
    kind: "add",
    title: field("title"),
    details: field("details"),
    priority: Number(field("priority")),
  }));
}

export function restore() {
  const consequence = "It is written back into the working directory. What is there now is kept in a commit.";
  confirm(
    chosenRun(),
    { title: "Restore the finished work?", consequence, verb: "Restore" },
    { kind: "restore", keep_mine: false },
  );
}

export function keepMine() {
  const consequence = "Tasks whose work is gone are done again.";
  confirm(
    chosenRun(),
    { title: "Keep the directory as it is?", consequence, verb: "Keep it" },
    { kind: "restore", keep_mine: true },
  );
}

/**
 * Shows what would be committed, and then asks.
 * @param {string | null} run
 * @param {string | null} task null for all the finished work
 */
export function land(run, task) {
  /** @param {string} preview */
  const open = (preview) => {
    const content = [
      h(
        "p",
        {},
        "This commits to the branch that you have checked out. The checks run first on any files that they have not seen.",
      ),
      output(preview),
      checkbox("squash", "Make one commit of them"),
      h("label", {}, "Your own message, for a single commit", h("input", { name: "message", autocomplete: "off" })),
    ];
    ask(run, { title: task ? `Land ${task}?` : "Land the finished work?", content, verb: "Land" }, (field) => ({
      kind: "land",
      task,
      squash: Boolean(field("squash")),
      message: field("message"),
      preview,
    }));
  };
  sender(run)({ kind: "preview_land", task }).then(open, toastError);
}
