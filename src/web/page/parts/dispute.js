// What a task asks to have approved, and the evidence.

import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { output, prose, said } from "./common.js";

/** @param {import("looper").Inspection} task */
export function disputeParts({ dispute, blockers }) {
  if (!dispute) return [];
  // The first blocker says in short what the claims say. The others are the agents' views.
  const views = blockers.filter((blocker) => !blocker.startsWith("the result "));
  return [
    h("p", {}, h("b", {}, "This change needs your approval, because it")),
    h(
      "ul",
      "claims bad",
      dispute.claims.map((claim) => h("li", {}, prose(claim))),
    ),
    output(dispute.evidence),
    ...views.map((view) => said(sentence(view))),
  ];
}
