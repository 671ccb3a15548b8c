// What the checks showed about a task's delivered work, in words.

import { h, kept } from "../lib/dom.js";
import { list, sentence, span } from "../lib/format.js";
import { badge, card, rows, said } from "./common.js";
import { explorer } from "./json.js";

/** @typedef {import("looper").Receipt} Receipt */

/** @type {Record<Receipt["verdict"], string>} */
const VERDICTS = {
  passed: "Looper ran these on exactly the files that it delivered",
  passed_in_batch: "Looper ran these on its files together with those of other tasks",
  derived: "These passed on the same change, on other files around it",
  unchecked: "No check has run on it",
};

/** @param {import("looper").TaskDetail} detail */
export function proofCard({ inspection, state }) {
  const receipts = inspection.receipts.filter((receipt) => !receipt.undoes).toReversed();
  const parts = receipts.map((receipt, age) =>
    h("div", "lines", age > 0 && h("h3", {}, "Of its earlier work"), ...receiptParts(receipt)),
  );
  return receipts.length > 0 && card("Proof", state !== "done" && "of work that was delivered before", parts);
}

/** @param {Receipt} receipt */
function receiptParts(receipt) {
  const { proof, approval, task, covers } = receipt;
  const commands = [...(receipt.setup ? [receipt.setup] : []), ...receipt.checks].map(({ command, seconds }) =>
    h("li", "row", badge("passed"), h("div", "grow", h("code", {}, command)), h("span", "quiet", span(seconds))),
  );
  const hidden = (receipt.hidden_checks ?? []).map((name) => h("li", "row", badge("passed"), `${name} (hidden)`));
  const others = covers.filter((id) => id !== task);
  const how = [
    VERDICTS[receipt.verdict],
    others.length > 0 && ` (${list(others)})`,
    receipt.ran_on && `, on ${receipt.ran_on.name}`,
    receipt.flaky && ", and they passed only at the second try",
  ];
  const approver = approval?.by === "operator" ? "You" : "The review agent";
  const approved = approval && [...new Set([...approval.signs.map((sign) => sign.path), ...(approval.files ?? [])])];
  return [
    proof && said(sentence(proof.summary), "lead"),
    proof?.red_tests.length ? said(`From failing to passing: ${list(proof.red_tests, 50)}`) : null,
    proof?.review ? said(`The reviewer says: ${proof.review}`) : null,
    approved && said(`${approver} approved its change to ${list(approved)}. ${approval.reason}`, "warn"),
    h("p", "quiet", how, "."),
    commands.length + hidden.length > 0 && rows(commands, hidden),
    kept(receipt.checked_commit, (root) =>
      root.append(explorer(`Receipt of ${receipt.checked_commit.slice(0, 10)}`, receipt)),
    ),
  ];
}
