// The morning report: what needs you, what was done and its proof, what is left, and the cost.

import { land } from "../controls/run.js";
import { chosenRun, numberInAddress, remember, to, withRun } from "../lib/address.js";
import { cached, get, news } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { count, dollars, sentence } from "../lib/format.js";
import { button, card, empty, moreButton, prose, rows, said, taskLink, webLink } from "../parts/common.js";
import { needsCard, notesCard, noticesCard } from "../parts/needs.js";

/** @typedef {import("looper").Overview} Overview */
/** @typedef {import("looper").Report} Report */

const PAGE = 100;
/** The report also depends on what the user has committed, of which the journal knows nothing. */
const OLDEST_MS = 10_000;

/**
 * @param {HTMLElement} root
 * @returns {import("../parts/common.js").View}
 */
export function reportView(root) {
  const most = () => numberInAddress("most", PAGE);
  const read = cached(() => get("report", { run: chosenRun(), most: most() }));
  const showMore = () => {
    remember({ most: most() + PAGE });
    news.onChange();
  };
  return {
    async draw(overview) {
      const reply = await read(
        `${overview.version} ${overview.status.state} ${most()} ${Math.floor(Date.now() / OLDEST_MS)}`,
      );
      if (!reply) return show(root, card("Report", null, empty("Looper has not run here yet.")));
      const { run, done, left, decisions } = reply.report;
      /**
       * @param {string} title
       * @param {{task: string, title?: string, words: string}[]} items
       * @param {number} all
       */
      const taskCard = (title, items, all) => {
        const row = (/** @type {(typeof items)[number]} */ { task, title, words }) =>
          h("li", {}, taskLink({ id: task, run }, title), h("p", title ? "said quiet" : "said", prose(words)));
        return all > 0 && card(title, all, rows(items.map(row)), moreButton(items.length, all, "item", showMore));
      };
      const main = [
        taskCard(
          "Done",
          done.map((one) => ({ ...one, words: sentence(one.summary) })),
          reply.all_done,
        ),
        taskCard(
          "Left",
          left.map((one) => ({ ...one, words: sentence(one.why) })),
          reply.all_left,
        ),
      ];
      const aside = [
        linesCard("Changed tests that were approved", null, reply.approvals),
        taskCard(
          "Decisions that workers took",
          decisions.map((one) => ({ ...one, words: one.text })),
          reply.all_decisions,
        ),
        noticesCard(overview),
        notesCard(overview),
        linesCard("Cost", h("b", {}, dollars(reply.report.cost_usd)), reply.cost),
      ];
      show(
        root,
        heading(reply, overview),
        needsCard(overview),
        h("div", { class: "columns", "data-key": "columns" }, h("div", "stack", main), h("div", "stack", aside)),
      );
    },
  };
}

/**
 * @param {Report} reply
 * @param {Overview} overview
 */
function heading({ headline, report, may_land, is_landed, all_done, earlier_runs }, { read_only, status }) {
  const others = status.runs.filter(({ id }) => id !== report.run);
  const links = others.map(({ id, title }) => h("li", {}, h("a", { href: withRun(id) }, title || id)));
  return h(
    "section",
    "card",
    h("h2", "goal", headline),
    said(report.goal),
    h(
      "div",
      "buttons",
      may_land && !read_only && button("Land", () => land(report.run, null), true),
      report.pull_request && webLink(report.pull_request, "Review the pull request"),
      is_landed && all_done > 0 && h("span", "good", "All of this work is committed."),
    ),
    links.length > 0 && [h("h3", {}, "These runs have reports of their own"), rows(links)],
    earlier_runs > 0 &&
      h("p", {}, h("a", { href: to("runs") }, `${count(earlier_runs, "other run")}, with work that may not be landed`)),
  );
}

/**
 * @param {string} title
 * @param {import("../lib/dom.js").Child} aside
 * @param {string[]} lines
 */
function linesCard(title, aside, lines) {
  return lines.length > 0 && card(title, aside, rows(lines.map((line) => h("li", {}, said(line)))));
}
