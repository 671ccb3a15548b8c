// Everything about one task.

import { get } from "./api.js";
import { offerButtons } from "./controls.js";
import { diff } from "./diff.js";
import { h, show } from "./dom.js";
import { allTokens, clock, compact, cost, count, dollars, since, span, spent } from "./format.js";
import { explorer } from "./json.js";
import { badge, cached, card, empty, figure, prose, taskLink, to } from "./parts.js";

/** @typedef {import("looper").Inspection} Inspection */

/**
 * @param {HTMLElement} root
 * @param {string[]} parts
 * @returns {import("./parts.js").View}
 */
export function taskView(root, [id = ""]) {
  const [top, story, facts, proofs, changes] = [
    h("div", "stack", empty("Reading…")),
    h("div", "stack"),
    h("div", "stack"),
    h("div", "stack"),
    h("div"),
  ];
  root.append(top, h("div", "columns", story, h("div", "stack", facts, proofs)), changes);
  const read = cached(() => get("task", { id }));
  let [drawnFiles, drawnReceipts] = [/** @type {string | null} */ (null), ""];
  return {
    async draw({ overview }) {
      const { observation } = overview.status;
      const { inspection: task, offers } = await read(overview.version);
      const running = observation.operations.filter((operation) => observation.controller && operation.task === id);
      show(top, heading(task, overview.read_only ? [] : offers), blockers(task));
      show(
        story,
        contract(task),
        task.attempts.map((attempt, index) =>
          attemptCard(attempt, index, index === task.attempts.length - 1 ? running : []),
        ),
      );
      show(facts, feedback(task), relatives(task));
      if (drawnReceipts !== JSON.stringify(task.receipts)) {
        drawnReceipts = JSON.stringify(task.receipts);
        proofs.replaceChildren(...task.receipts.map(receiptCard));
      }
      const files = task.changed_files.map((file) => file.commit).join();
      if (files !== drawnFiles) {
        const patches = files ? await get("diff", { id }) : [];
        drawnFiles = files;
        changes.replaceChildren(
          card(
            "Diff",
            count(task.changed_files.length, "file"),
            patches.length ? patches.flatMap(diff) : empty("No change yet."),
          ),
        );
      }
    },
  };
}

/**
 * @param {Inspection} task
 * @param {import("looper").Suggestion[]} offers
 */
function heading(task, offers) {
  const { timing, usage } = task;
  return h(
    "section",
    "card",
    h(
      "div",
      "card-head",
      h("h2", "goal", h("span", "quiet", `${task.id} `), task.contract.title),
      badge(task.reason ? "blocked" : task.status),
    ),
    h("div", "buttons", offerButtons(offers, task)),
    h(
      "div",
      "figures",
      figure(
        "Working",
        span(timing.worker_seconds),
        `${count(timing.attempts, "attempt")}, ${count(timing.repairs, "repair")}`,
      ),
      figure("Checking", span(timing.check_seconds), `${span(timing.elapsed_seconds)} from start to end`),
      figure("Tokens", compact(allTokens(usage.tokens)), count(usage.calls, "agent call")),
      figure("Cost", dollars(cost(usage))),
    ),
  );
}

/** @param {Inspection} task */
function blockers({ reason, blockers, action }) {
  if (!reason) return null;
  const section = card(
    "Why it waits for you",
    null,
    blockers.map((blocker) => h("p", "said", prose(blocker))),
    h("p", "said quiet", prose(action ?? "")),
  );
  section.classList.add("urgent");
  return section;
}

/** @param {Inspection} task */
function contract({ contract, priority, tags, notes, check, items, reply }) {
  const part = (/** @type {string} */ title, /** @type {(string | null)[]} */ texts) =>
    texts.some(Boolean) && [h("h3", {}, title), ...texts.map((text) => h("p", "said", text))];
  return card(
    "Contract",
    [`priority ${priority}`, ...tags].join(" · "),
    h("p", "said", prose(contract.details || contract.title)),
    contract.steps?.length
      ? h(
          "ol",
          {},
          contract.steps.map((step) => h("li", "said", prose(step))),
        )
      : null,
    Object.entries(contract.other ?? {}).map(([name, value]) =>
      h("p", "said quiet", `${name}: ${JSON.stringify(value)}`),
    ),
    check && h("p", "quiet", "Its own check: ", h("code", {}, check)),
    part("Your notes", notes),
    part("What started it", items),
    part("Its reply", [reply]),
  );
}

/**
 * @param {import("looper").AttemptReport} attempt
 * @param {number} index
 * @param {import("looper").OperationLine[]} running
 */
function attemptCard({ steps }, index, running) {
  const rows = steps.map((step) =>
    h(
      "li",
      `event ${step.failure ? "bad" : ""}`,
      h("time", "quiet", clock(step.time)),
      h(
        "span",
        "grow",
        prose(step.message),
        h(
          "small",
          "quiet",
          spent(step.seconds, step.usage && allTokens(step.usage.tokens), step.usage && cost(step.usage)),
        ),
      ),
      step.operation && step.logs.length > 0 && h("a", { href: to("log", step.operation) }, "Log"),
    ),
  );
  const live = running.map((operation) =>
    h(
      "li",
      "event live",
      h("time", "quiet", since(operation.started)),
      h("span", "grow", `${operation.kind}: ${operation.activity ?? "not seen"}`),
      h("a", { href: to("log", operation.id) }, "Live log"),
    ),
  );
  return card(`Attempt ${index + 1}`, null, h("ul", "rows", rows, live));
}

/** @param {Inspection} task */
function feedback({ feedback }) {
  const failure = feedback?.failure;
  return (
    feedback &&
    card(
      "Last failure",
      null,
      h("p", "said bad", prose(feedback.message)),
      failure && "excerpt" in failure && failure.excerpt !== "" && h("pre", {}, String(failure.excerpt)),
      h("p", "said", feedback.advice),
    )
  );
}

/** @param {Inspection} task */
function relatives({ id, depends_on, dependants }) {
  const MOST = 30;
  const list = (/** @type {string} */ title, /** @type {Inspection["dependants"]} */ tasks) =>
    tasks.length > 0 && [
      h("h3", {}, title),
      h(
        "ul",
        "rows",
        tasks
          .slice(0, MOST)
          .map((task) => h("li", "row", badge(task.status), h("div", "grow", taskLink(task.id, task.title)))),
      ),
    ];
  return (
    depends_on.length + dependants.length > 0 &&
    card(
      "Dependencies",
      h("a", { href: to("graph", id) }, "Graph"),
      list("Depends on", depends_on),
      list("Needed by", dependants),
    )
  );
}

/** @param {import("looper").Receipt} receipt */
function receiptCard(receipt) {
  const { proof } = receipt;
  const commands = [...(receipt.setup ? [receipt.setup] : []), ...receipt.checks];
  const rows = commands.map(({ command, seconds }) =>
    h("li", "row", badge("passed"), h("div", "grow", h("code", {}, command)), h("span", "quiet", span(seconds))),
  );
  const hidden = (receipt.hidden_checks ?? []).map((name) => h("li", "row", badge("passed"), `${name} (hidden)`));
  return card(
    "Checks and receipt",
    [
      receipt.verdict.replaceAll("_", " "),
      receipt.cache,
      ...(receipt.flaky ? ["at the second try"] : []),
      ...(receipt.ran_on ? [`on ${receipt.ran_on.name}`] : []),
    ].join(", "),
    proof && h("p", {}, `Proof: ${proof.summary}.`),
    proof?.red_tests.length ? h("p", "quiet", `From red to green: ${proof.red_tests.join(", ")}`) : null,
    proof?.review ? h("p", "quiet", `The reviewer: ${proof.review}`) : null,
    h("ul", "rows", rows, hidden),
    explorer(`Receipt of ${receipt.checked_commit.slice(0, 10)}`, receipt),
  );
}
