// Requests about the whole run.

import { chosenRun } from "../lib/address.js";
import { get, sender } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dollars } from "../lib/format.js";
import { output } from "../parts/common.js";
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
  /** @param {import("looper").Plan | null} plan */
  const open = (plan) => {
    const reach =
      plan && !plan.has_sandbox
        ? "The sandbox is off, so they can do all that you can."
        : "In the sandbox they can write only to their workspaces and cannot read your keys. They can read your other files and reach the network.";
    const budget = plan?.max_cost_usd ? `The run's budget is ${dollars(plan.max_cost_usd)}.` : "";
    const consequence = `Agents will run with their permission prompts off, and their calls are paid for. ${reach} ${budget} Looper goes on in the background, also once this page is closed.`;
    confirm(null, { title: "Start Looper?", consequence, verb: "Start" }, { kind: "start" });
  };
  get("plan", { most: 0 }).then(open, toastError);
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

export function addTask() {
  const priorities = ["1, first", "2", "3", "4", "5, last"].map((label, index) =>
    h("option", { value: index + 1, selected: index === 2 }, label),
  );
  const content = [
    h("label", {}, "Title", h("input", { name: "title", required: true, autocomplete: "off", autofocus: true })),
    h("label", {}, "Details and acceptance criteria", h("textarea", { name: "details", rows: 5 })),
    h("label", {}, "Priority", h("select", { name: "priority" }, priorities)),
  ];
  ask(chosenRun(), { title: "Add a task", content, verb: "Add" }, (field) => ({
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
    { title: "Restore the accepted work?", consequence, verb: "Restore" },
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
      dry_run: false,
    }));
  };
  sender(run)({ kind: "land", task, squash: false, message: "", dry_run: true }).then(open, toastError);
}
