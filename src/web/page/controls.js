// Asks what has to be asked, sends the request, and shows Looper's answer.

import { get, send } from "./api.js";
import { diff } from "./diff.js";
import { byId, h, show } from "./dom.js";
import { prose } from "./parts.js";

/** @typedef {import("looper").PageRequest} PageRequest */
/** @typedef {import("looper").ShownTask} ShownTask */

const NOTICE_MS = 8000;
let noticeTimer = 0;

/** @param {string} words */
export function notice(words, tone = "good") {
  const place = byId("notice");
  show(place, h("p", `toast ${tone}`, prose(words)));
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => show(place), NOTICE_MS);
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {PageRequest} request */
export function sendRequest(request) {
  send(request).then(notice, (error) => notice(messageOf(error), "bad"));
}

/**
 * It stays open, with what was typed, unless Looper takes the request.
 * @param {string} title
 * @param {import("./dom.js").Child[]} content
 * @param {string} verb
 * @param {(field: (name: string) => string) => PageRequest} toRequest
 */
function ask(title, content, verb, toRequest) {
  const [refusal, submit] = [
    h("p", { class: "bad", role: "alert" }),
    h("button", { type: "submit", class: "primary" }, verb),
  ];
  const buttons = h(
    "div",
    "buttons end",
    h("button", { type: "button", onclick: () => dialog.close() }, "Back"),
    submit,
  );
  const form = h("form", {}, h("h2", { id: "question" }, title), ...content, refusal, buttons);
  const dialog = h("dialog", { "aria-labelledby": "question", onclose: () => dialog.remove() }, form);
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (submit.disabled) return;
    submit.disabled = true;
    try {
      notice(await send(toRequest((name) => String(new FormData(form).get(name) ?? ""))));
      dialog.close();
    } catch (error) {
      show(refusal, prose(messageOf(error)));
      submit.disabled = false;
    }
  };
  document.body.append(dialog);
  dialog.showModal();
}

/**
 * @param {string} name
 * @param {string} label
 */
function tick(name, label) {
  return h("label", "tick", h("input", { type: "checkbox", name }), label);
}

/** @param {ShownTask | null} task */
export function note(task) {
  const field = h(
    "label",
    {},
    task ? "For its next worker, and every agent from now on" : "For every agent from now on",
    h("textarea", { name: "text", rows: 5, required: true }),
  );
  ask(task ? `Note for ${task.id}` : "Note", [field], "Send", (field) => ({ kind: "note", task, text: field("text") }));
}

export function add() {
  const priorities = ["1, first", "2", "3", "4", "5, last"].map((label, index) =>
    h("option", { value: index + 1, selected: index === 2 }, label),
  );
  const fields = [
    h("label", {}, "Title", h("input", { name: "title", required: true, autocomplete: "off" })),
    h("label", {}, "Details and acceptance criteria", h("textarea", { name: "details", rows: 5 })),
    h("label", {}, "Priority", h("select", { name: "priority" }, priorities)),
  ];
  ask("Add a task", fields, "Add", (field) => ({
    kind: "add",
    title: field("title"),
    details: field("details"),
    priority: Number(field("priority")),
  }));
}

export function stop() {
  const content = [
    h("p", {}, "Running agents finish, and their work is checked. Starting again takes a terminal."),
    tick("now", "Interrupt them now, and keep their files"),
  ];
  ask("Stop Looper?", content, "Stop", (field) => ({ kind: "stop", now: Boolean(field("now")) }));
}

/**
 * @param {string} question
 * @param {string} consequence
 * @param {string} verb
 * @param {PageRequest} request
 */
function confirm(question, consequence, verb, request) {
  ask(question, [h("p", {}, consequence)], verb, () => request);
}

/**
 * Nobody should approve what they have not been shown.
 * @param {ShownTask} task
 */
async function approve(task) {
  const held = (await get("diff", { id: task.id })).filter((change) => !change.accepted);
  const why = "It may weaken the checks, or delete a file that you have not committed. The checks still run.";
  const content = [h("p", {}, why), held.flatMap(diff)];
  ask(`Approve the change of ${task.id}?`, content, "Approve", () => ({ kind: "approve", task }));
}

/** @type {Record<import("looper").Suggestion, [string, (task: ShownTask | null) => void]>} */
const OFFERS = {
  answer: ["Answer", note],
  note: ["Note", note],
  add: ["Add a task", add],
  resume: ["Resume", () => sendRequest({ kind: "resume", force: false })],
  have_it_mended: ["Have a worker mend it", () => sendRequest({ kind: "resume", force: true })],
  restore: [
    "Restore",
    () =>
      confirm(
        "Restore the accepted work?",
        "It is written back into the working directory. What is there now is kept in a commit.",
        "Restore",
        { kind: "restore", keep_mine: false },
      ),
  ],
  keep_mine: [
    "Keep mine",
    () =>
      confirm("Keep the directory as it is?", "Tasks whose work is gone are done again.", "Keep it", {
        kind: "restore",
        keep_mine: true,
      }),
  ],
  requeue: [
    "Requeue",
    (task) =>
      task &&
      ask(`Requeue ${task.id}?`, [tick("fresh", "Drop its saved work")], "Requeue", (field) => ({
        kind: "requeue",
        task,
        fresh: Boolean(field("fresh")),
      })),
  ],
  approve: ["Approve", (task) => task && approve(task).catch((error) => notice(messageOf(error), "bad"))],
  skip: [
    "Skip",
    (task) =>
      task &&
      confirm(`Skip the agent call of ${task.id}?`, "The next one starts from its files.", "Skip", {
        kind: "skip",
        task,
      }),
  ],
  cancel: [
    "Cancel",
    (task) =>
      task &&
      confirm(`Cancel ${task.id}?`, "None of its work is published, and it is left blocked.", "Cancel it", {
        kind: "cancel",
        task,
      }),
  ],
};

/**
 * @param {import("looper").Suggestion[]} offers
 * @param {{id: string, revision: string | null} | undefined} task
 */
export function offerButtons(offers, task) {
  const seen = task ? { id: task.id, revision: task.revision } : null;
  return offers.map((offer, index) =>
    h(
      "button",
      { class: index === 0 && "primary", "data-key": `${offer} ${task?.id}`, onclick: () => OFFERS[offer][1](seen) },
      OFFERS[offer][0],
    ),
  );
}
