// Everything about one task: what it needs, its proof, its change, and how it got there.

import { offerButtons } from "../controls/offers.js";
import { note, redo } from "../controls/words.js";
import { Comments, commentChanges } from "../diff/comments.js";
import { diff } from "../diff/files.js";
import { chosenRun, to } from "../lib/address.js";
import { cached, get, news } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { allTokens, compact, count, dollars, sentence, span } from "../lib/format.js";
import { attemptCards } from "../parts/attempts.js";
import { badge, button, card, empty, figure, output, rows, said, taskLink, urgent } from "../parts/common.js";
import { disputeParts } from "../parts/dispute.js";
import { proofCard } from "../parts/proof.js";

/** @typedef {import("looper").Inspection} Inspection */
/** @typedef {import("looper").TaskDetail} Detail */

const RELATIVES_SHOWN = 12;
const CHANGE_TITLES = { attempted: "Its change, which is not delivered", delivered: "Delivered", undo: "Undone" };

commentChanges.addEventListener("change", () => news.onChange());

/**
 * @param {HTMLElement} root
 * @param {string[]} parts
 * @returns {import("../parts/common.js").View}
 */
export function taskView(root, [id = "", run]) {
  show(root, empty("Reading…"));
  const read = cached(() => get("task", { id, run: run ?? chosenRun() }));
  return {
    async draw({ version, read_only, status }) {
      const detail = await read(version);
      const { inspection: task } = detail;
      const running = status.observation.operations.filter(
        (own) => own.run === task.run && [own.task, ...own.with].includes(id),
      );
      const takesWords = detail.takes_feedback || detail.offers.some((offer) => offer === "note" || offer === "answer");
      const comments = takesWords && !read_only ? new Comments(task) : undefined;
      const changes = changeCards(detail, comments);
      const facts = h(
        "div",
        { class: "columns", "data-key": "facts" },
        h("div", "stack", proofCard(detail), contract(task)),
        h("div", "stack", lastFailure(task), relatives(task)),
      );
      show(
        root,
        heading(detail, read_only),
        obstacle(detail),
        task.dispute ? [...changes, facts] : [facts, ...changes],
        attemptCards(detail, running),
        comments && commentBar(detail, comments),
      );
    },
  };
}

/** @param {Inspection} task */
function targetOf({ id, run, revision }) {
  return { id, run, revision: run && revision };
}

/** @param {Inspection} task */
function questionOf({ blockers, unblock_when }) {
  return [...blockers, unblock_when && `Needed: ${unblock_when}`].join("\n").trim();
}

/**
 * @param {Detail} detail
 * @param {boolean} readOnly
 */
function heading({ inspection: task, state, offers }, readOnly) {
  const { timing, usage } = task;
  const work = `${count(timing.attempts, "attempt")}, ${count(timing.repairs, "repair")}`;
  return h(
    "section",
    { class: "card", "data-key": "heading" },
    h("div", "card-head", h("h2", "goal", h("span", "quiet", `${task.id} `), task.contract.title), badge(state)),
    h(
      "div",
      "buttons",
      !readOnly &&
        offerButtons(offers, {
          run: task.run,
          task: targetOf(task),
          question: questionOf(task) || task.contract.title,
        }),
    ),
    timing.attempts > 0 &&
      h(
        "div",
        "figures",
        figure(
          "Working",
          span(timing.worker_seconds),
          timing.unknown_ends ? `${work}; leaves out what a crash cut off` : work,
        ),
        figure(
          "Checking",
          span(timing.check_seconds),
          timing.unknown_ends ? "" : `${span(timing.elapsed_seconds)} from start to end`,
        ),
        figure("Tokens", compact(allTokens(usage.tokens)), count(usage.calls, "agent call")),
        figure("Cost", dollars(task.cost_usd)),
      ),
  );
}

/** @param {Detail} detail */
function obstacle({ inspection: task, state }) {
  if (state === "cancelled")
    return card("Cancelled", null, h("p", {}, "The run goes on without it. Its files are kept."));
  if (state === "undone")
    return card(
      "Its work is reverted",
      null,
      h(
        "p",
        {},
        "No agent works on it until you requeue it. If you had landed it, your branch has it until you land again.",
      ),
    );
  const question =
    questionOf(task) ||
    (state === "yours" ? "No agent gets this task. Mark it as done once you have done it." : task.action);
  return task.reason && urgent(card("Why it waits for you", null, task.dispute ? disputeParts(task) : said(question)));
}

/**
 * @param {Detail} detail
 * @param {Comments | undefined} comments
 */
function changeCards({ inspection, changes }, comments) {
  return changes.map(({ kind, range }) => {
    const review = comments && kind !== "undo" ? { comments, commit: range.commit } : undefined;
    const disputed = kind === "attempted" ? inspection.dispute?.paths : undefined;
    const title = kind === "attempted" ? CHANGE_TITLES[kind] : `${CHANGE_TITLES[kind]} as ${range.commit.slice(0, 10)}`;
    return card(
      title,
      review && "Press a line's number to comment",
      diff(range, { review, disputed, isFolded: kind === "undo" }),
    );
  });
}

/**
 * @param {Detail} detail
 * @param {Comments} comments
 */
function commentBar({ inspection: task, takes_feedback }, comments) {
  const number = comments.all().length;
  const send = () =>
    takes_feedback ? redo(targetOf(task)) : note(task.run, targetOf(task), task.reason ? questionOf(task) : "");
  const words = h("b", "grow", `${count(number, "comment")}, not sent yet`);
  return (
    number > 0 &&
    h("div", { class: "card buttons pinned", "data-key": "comments" }, words, button("Send to the worker", send, true))
  );
}

/** @param {Inspection} task */
function contract({ contract, priority, tags, notes, check, items, reply, findings }) {
  const part = (/** @type {string} */ title, /** @type {(string | null)[]} */ texts) =>
    texts.some(Boolean) && [h("h3", {}, title), ...texts.map((text) => said(text))];
  return card(
    "What it asks for",
    [`priority ${priority}`, ...tags].join(" · "),
    said(contract.details || contract.title),
    contract.steps?.length
      ? h(
          "ol",
          {},
          contract.steps.map((step) => h("li", {}, said(step))),
        )
      : null,
    Object.entries(contract.other ?? {}).map(([name, value]) =>
      h("p", "said quiet", `${name}: ${JSON.stringify(value)}`),
    ),
    check && h("p", "quiet", "Its own check: ", h("code", {}, check)),
    part("Your notes", notes),
    part(
      "Later findings",
      findings.map(({ title, evidence }) => `${title}: ${evidence}`),
    ),
    part("What started it", items),
    part("Its reply", [reply]),
  );
}

/** @param {Inspection} task */
function lastFailure({ feedback, dispute }) {
  if (!feedback || dispute) return null;
  const { message, failure, advice } = feedback;
  return card(
    "Last failure",
    null,
    said(sentence(message), "bad"),
    "excerpt" in failure && output(String(failure.excerpt)),
    said(advice),
  );
}

/** @param {Inspection} task */
function relatives({ id, run, depends_on, dependants }) {
  const list = (/** @type {Inspection["dependants"]} */ tasks) =>
    rows(
      tasks.map((task) =>
        h("li", "row", badge(task.status), h("div", "grow", taskLink({ id: task.id, run }, task.title))),
      ),
    );
  const part = (/** @type {string} */ title, /** @type {Inspection["dependants"]} */ tasks) => {
    const rest = tasks.slice(RELATIVES_SHOWN);
    const fold = rest.length > 0 && h("details", {}, h("summary", {}, `and ${rest.length} more`), list(rest));
    return tasks.length > 0 && [h("h3", {}, title), list(tasks.slice(0, RELATIVES_SHOWN)), fold];
  };
  const link = h("a", { href: to("graph", [], { focus: id, focus_run: run }) }, "Graph");
  return (
    depends_on.length + dependants.length > 0 &&
    card("Dependencies", link, part("Depends on", depends_on), part("Needed by", dependants))
  );
}
