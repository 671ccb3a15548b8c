// A task's history: each call of its worker, with the failure that caused it beside what it changed.

import { diff } from "../diff/files.js";
import { to } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { allTokens, clock, sentence, since, spent } from "../lib/format.js";
import { card, output, prose, rows, said } from "./common.js";

/** @typedef {import("looper").Step} Step */
/** @typedef {import("looper").OperationLine} Operation */

/**
 * @param {import("looper").TaskDetail} detail
 * @param {Operation[]} running
 */
export function attemptCards({ inspection: { attempts }, calls }, running) {
  return attempts.map(({ steps }, index) => {
    const own = calls.filter((call) => steps.some((step) => step.event === call.event));
    const parts = own.map((call, place) => {
      const end = own[place + 1]?.event ?? Number.POSITIVE_INFINITY;
      const history = steps.filter((step) => step.event >= call.event && step.event < end).map(stepRow);
      const isLast = call === calls.at(-1);
      const plainTitle = place > 0 ? "A further call" : "The first call";
      const title = call.cause?.repair ? `Repair ${call.cause.repair}` : plainTitle;
      const isRunning = running.some((operation) => operation.id === call.operation);
      const nothing = said(
        isRunning ? "No file is saved yet." : "It changed no file, or `looper gc` has dropped its commits.",
        "quiet",
      );
      return h(
        "div",
        { class: "call", "data-key": call.event },
        h(
          "div",
          "lines",
          h("h3", {}, title),
          call.cause && causeParts(call.cause),
          rows(history, isLast && running.map(runningRow)),
        ),
        h(
          "div",
          "lines",
          h("h3", {}, "What this call changed"),
          call.diff ? diff(call.diff, { isFolded: calls.length === 1 }) : nothing,
        ),
      );
    });
    return card(`Attempt ${index + 1}`, null, parts);
  });
}

/** @param {import("looper").Cause} cause */
function causeParts({ message, evidence, diagnosis }) {
  return h(
    "div",
    "cause lines",
    said(sentence(`because ${message}`), "bad"),
    output(evidence),
    diagnosis && said(`The diagnosis: ${diagnosis}`),
  );
}

/** @param {Step} step */
function stepRow({ failure, time, message, seconds, is_cut_off, usage, cost_usd, operation, logs }) {
  const figures = spent({
    seconds: operation && seconds !== null ? seconds : null,
    isCutOff: is_cut_off,
    tokens: usage && allTokens(usage.tokens),
    cost: cost_usd,
  });
  return h(
    "li",
    `event ${failure ? "bad" : ""}`,
    h("time", "quiet", clock(time)),
    h("span", "grow", prose(message), h("small", "quiet", figures)),
    operation && logs.length > 0 && h("a", { href: to("log", [operation]) }, "Log"),
  );
}

/** @param {Operation} operation */
function runningRow({ id, kind, activity, started, process }) {
  const isGone = process === "missing";
  return h(
    "li",
    `event ${isGone ? "bad" : "live"}`,
    h("time", "quiet", !isGone && since(started)),
    h("span", "grow", isGone ? `${kind} was cut off by a crash` : `${kind}: ${activity ?? "starting"}`),
    h("a", { href: to("log", [id]) }, isGone ? "Log" : "Live log"),
  );
}
