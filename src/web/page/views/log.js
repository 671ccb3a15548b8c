// One operation's logs: whose they are, a search, and the chosen one with any stderr beneath it.

import { here, remember } from "../lib/address.js";
import { get, news } from "../lib/api.js";
import { h, kept, show } from "../lib/dom.js";
import { badge, choice, empty, searchField } from "../parts/common.js";
import { LogPane } from "../parts/log-pane.js";
import { describeSpan } from "../parts/span.js";

const [STDOUT, STDERR] = ["stdout.log", "stderr.log"];

/**
 * @param {HTMLElement} root
 * @param {string[]} parts
 * @returns {import("../parts/common.js").View}
 */
export function logView(root, [operation = ""]) {
  const [head, bar, body] = [h("div", "card-head"), h("div", "toolbar"), h("div", "lines")];
  const field = searchField("Search this log", here().query.get("search") ?? "");
  field.oninput = () => change({ search: field.value, at: null });
  root.append(h("section", "card", head, h("div", "toolbar", field, bar), body));
  /** @type {Map<string, LogPane>} */
  const panes = new Map();

  /** @param {import("../lib/address.js").Query} changes */
  function change(changes) {
    remember(changes);
    news.onChange();
  }

  return {
    async draw() {
      const { owner, live, files, main } = await get("logs", { operation });
      const { query } = here();
      const [name, search, showsJson] = [query.get("file") ?? main ?? "", query.get("search") ?? "", query.has("json")];
      show(
        head,
        h("h2", "plain", "Log: ", owner ? describeSpan(owner) : `operation ${operation}`),
        badge(live ? "live" : "ended"),
      );
      const names = choice(
        files.map((file) => [file.name, file.name]),
        name,
        (file) => change({ file, at: null }),
      );
      const modes = choice(
        [
          [0, "Readable"],
          [1, "JSON"],
        ],
        Number(showsJson),
        (json) => change({ json: json || null }),
      );
      show(bar, names, modes);
      const shown = files.filter(
        (file) => file.name === name || (name === STDOUT && file.name === STDERR && file.bytes > 0),
      );
      const parts = shown
        .toSorted((a, b) => Number(b.name === name) - Number(a.name === name))
        .map((file) =>
          // Offsets differ once the logs have moved into git, so a pane does not outlast that.
          kept(JSON.stringify([file.name, name, live, search, showsJson, query.get("at")]), (part) => {
            const isMain = file.name === name;
            const open = (/** @type {number} */ at) => {
              field.value = "";
              change({ file: file.name, at, search: null });
            };
            if (!isMain) part.append(h("h3", {}, "What it wrote to stderr"));
            panes.set(file.name, new LogPane(part, { operation, name: file.name, search, showsJson, isMain, open }));
          }),
        );
      show(body, parts.length ? parts : empty(live ? "Nothing yet." : "There is no log, or it was pruned."));
      await Promise.all(shown.map((file) => panes.get(file.name)?.update()));
    },
  };
}
