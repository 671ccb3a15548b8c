// Asks what has to be asked before a request is sent.

import { messageOf, sender, Unreachable } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { button, prose } from "../parts/common.js";
import { toast } from "./toast.js";

/** @typedef {import("looper").PageRequest} PageRequest */
/** @typedef {(name: string) => string} Fields what is typed or ticked, by the field's name */
/** @typedef {{title: string, content: import("../lib/dom.js").Child[], verb: string}} Question */

/**
 * It stays open, with what was typed, for as long as `submit` fails.
 * @param {Question} question
 * @param {(field: Fields) => void | Promise<void>} submit
 */
export function openDialog({ title, content, verb }, submit) {
  const [refusal, progress] = [
    h("p", { class: "said bad", role: "alert" }),
    h("span", { class: "quiet grow", role: "status" }),
  ];
  const confirm = h("button", { type: "submit", class: "primary" }, verb);
  const foot = h(
    "div",
    "foot",
    refusal,
    h(
      "div",
      "buttons",
      progress,
      button("Back", () => dialog.close()),
      confirm,
    ),
  );
  const heading = h("h2", { id: "question", tabindex: -1 }, title);
  const form = h("form", {}, heading, ...content, foot);
  const dialog = h("dialog", { "aria-labelledby": "question", onclose: () => dialog.remove() }, form);
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (confirm.disabled) return;
    confirm.disabled = true;
    show(progress, "Waiting for Looper…");
    show(refusal);
    try {
      await submit((name) => String(new FormData(form).get(name) ?? ""));
      dialog.close();
    } catch (error) {
      if (dialog.open) show(refusal, prose(messageOf(error)));
      else toast(messageOf(error), "bad");
      // The next try repeats this one, so an edit would be dropped.
      for (const field of form.querySelectorAll("input, textarea, select"))
        field.toggleAttribute("disabled", error instanceof Unreachable);
      show(progress);
      confirm.disabled = false;
    }
  };
  // A double click on a button whose dialog takes a moment must not open two.
  if (document.querySelector("dialog[open]")) return;
  document.body.append(dialog);
  dialog.showModal();
  if (!form.querySelector("[autofocus]")) heading.focus();
}

/**
 * @param {string | null} run
 * @param {Question} question
 * @param {(field: Fields) => PageRequest} toRequest
 * @param {() => void} [afterwards] called once Looper has taken the request
 */
export function ask(run, question, toRequest, afterwards) {
  const send = sender(run);
  openDialog(question, async (field) => {
    toast(await send(toRequest(field)));
    afterwards?.();
  });
}

/**
 * @param {string | null} run
 * @param {{title: string, consequence: string, verb: string}} question
 * @param {PageRequest} request
 */
export function confirm(run, { title, consequence, verb }, request) {
  ask(run, { title, content: [h("p", {}, consequence)], verb }, () => request);
}

/**
 * @param {string} name
 * @param {string} label
 */
export function checkbox(name, label) {
  return h("label", "tick", h("input", { type: "checkbox", name }), label);
}

/**
 * @param {string} name
 * @param {string} label
 */
export function textArea(name, label, required = true) {
  return h("label", {}, label, h("textarea", { name, rows: 5, required, autofocus: true }));
}
