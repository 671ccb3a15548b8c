// What needs the user, and what they should know, each with its buttons.

import { ask } from "../controls/dialog.js";
import { offerButtons } from "../controls/offers.js";
import { sendNow, toast, toastError } from "../controls/toast.js";
import { chosenRun } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { list, sentence } from "../lib/format.js";
import { button, card, rows, said, taskAddress, taskLink, urgent } from "./common.js";

/** @typedef {import("looper").Overview} Overview */
/** @typedef {import("looper").Need} Need */

/** @param {Overview} overview */
export function needsCard({ needs, all_needs, read_only, status }) {
  const [items, count] = [
    needs.map((need) => needRow(need, read_only, status.runs.length > 1)),
    all_needs > needs.length ? `${needs.length} of ${all_needs}` : all_needs,
  ];
  return all_needs > 0 && urgent(card("Needs you", count, h("ul", "rows needs", items)));
}

/**
 * @param {Need} need
 * @param {boolean} readOnly
 * @param {boolean} showsRun
 */
function needRow({ item, offers, revision, needed, schedule }, readOnly, showsRun) {
  const task = item.task ? { id: item.task, run: item.run ?? null, revision } : null;
  const wanted = needed ? `Needed: ${needed}` : "";
  const buttons = readOnly
    ? []
    : offerButtons(offers, {
        run: item.run ?? chosenRun(),
        task,
        schedule,
        question: `${item.message}\n${wanted}`.trim(),
      });
  const commands = buttons.length ? [] : [...item.action.matchAll(/`((?:looper|git)\b[^`]*)`/g)];
  return h(
    "li",
    { "data-key": `${item.run} ${item.task ?? item.message}` },
    showsRun && item.run && h("small", "quiet", `In run ${item.run}`),
    said(task ? item.message : sentence(item.message)),
    // The buttons stand for a task's commands, so only what its agent asked for is worth reading.
    said(buttons.length && (task || schedule) ? wanted : item.action, "quiet"),
    h(
      "div",
      "buttons",
      buttons,
      commands.map(([, command = ""]) => copyButton(command)),
      task && h("a", { href: taskAddress(task) }, "Details"),
    ),
  );
}

/** @param {string} command */
function copyButton(command) {
  const copy = () => navigator.clipboard.writeText(command).then(() => toast("Copied."), toastError);
  return h("button", { onclick: copy }, "Copy ", h("code", {}, command));
}

/** @param {Overview} overview */
export function noticesCard({ notices, read_only, status: { withheld, notices: remarks } }) {
  const files = withheld.map((file) => file.path);
  const lasting = files.length ? [...remarks, `Withheld from git: ${list(files, 20)}`] : remarks;
  const items = notices.map(({ run, text }) =>
    h(
      "li",
      { class: "row", "data-key": `${run} ${text}` },
      said(text, "grow"),
      !read_only && button("Dismiss", () => sendNow(run, { kind: "dismiss_notice", text })),
    ),
  );
  return (
    items.length + lasting.length > 0 &&
    card(
      "Worth knowing",
      null,
      rows(
        lasting.map((text) => h("li", {}, said(text))),
        items,
      ),
    )
  );
}

/** @param {Overview} overview */
export function notesCard({ read_only, status: { notes } }) {
  const items = notes.map(({ run, number, task, text, is_feedback }) =>
    h(
      "li",
      { class: "row", "data-key": `${run} ${number}` },
      h(
        "div",
        "grow",
        h(
          "small",
          "quiet",
          `${is_feedback ? "Feedback" : "Note"} ${number}`,
          task && [" on ", taskLink({ id: task, run })],
        ),
        said(text),
      ),
      !read_only && button("Withdraw", () => confirmWithdrawal(run, number, text)),
    ),
  );
  return items.length > 0 && card("Notes and feedback", "every agent reads them", rows(items));
}

/**
 * @param {string} run
 * @param {number} number
 * @param {string} text
 */
function confirmWithdrawal(run, number, text) {
  const content = [
    h("blockquote", {}, said(text)),
    h("p", {}, "No agent is given it again. A rework that it alone asked for ends."),
  ];
  ask(run, { title: `Withdraw note ${number}?`, content, verb: "Withdraw" }, () => ({ kind: "withdraw_note", number }));
}
