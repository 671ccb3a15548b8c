// One operation's logs. Only a window of one is ever on the page, so its size does not matter.

import { get, listen } from "./api.js";
import { messageOf, notice } from "./controls.js";
import { h, show } from "./dom.js";
import { compact } from "./format.js";
import { explorer } from "./json.js";
import { badge, choice, empty, to } from "./parts.js";

/** @typedef {import("looper").Page} Page */
/** @typedef {import("looper").PageLine} Line */

const MOST_LINES = 900;

let showsJson = false;

/** @param {Line} line */
function row({ passages, json }) {
  const words = passages.map(({ kind, text }) => h("div", `passage ${kind}`, text));
  if (!showsJson || !json) return h("div", {}, words);
  const { type, subtype } = /** @type {Record<string, unknown>} */ (json);
  const name = [type, subtype].filter((word) => typeof word === "string").join(" ") || "object";
  return explorer([h("span", "key", `${name} `), h("span", "quiet", passages[0]?.text.slice(0, 100))], json);
}

/**
 * @param {HTMLElement} root
 * @param {string[]} parts
 * @returns {import("./parts.js").View}
 */
export function logView(root, [operation = "", chosen]) {
  const [bar, foot, text] = [
    h("div", "toolbar"),
    h("div", "toolbar"),
    h("div", { class: "log", tabindex: 0, role: "log", "aria-live": "off" }),
  ];
  root.append(h("section", "card", bar, text, foot));
  /** @type {import("looper").LogFiles | undefined} */
  let files;
  /** @type {Page | undefined} */
  let held;
  /** @type {(() => void) | undefined} */
  let stopFollowing;
  let [name, turn] = ["", 0];

  function drawBars() {
    if (!files) return;
    const setMode = (/** @type {number} */ mode) => {
      showsJson = mode === 1;
      text.replaceChildren(...(held?.lines.map(row) ?? []));
      drawBars();
    };
    const names = choice(
      files.names.map((file) => [file, file]),
      name,
      (file) => location.replace(to("log", operation, file)),
    );
    show(
      bar,
      h("h2", {}, "Log"),
      badge(files.live ? "live" : "ended"),
      h("div", "grow", names),
      choice(
        [
          [0, "Readable"],
          [1, "JSON"],
        ],
        Number(showsJson),
        setMode,
      ),
    );
    if (!held) return show(text, empty(files.live ? "Nothing yet." : "There is no log, or it was pruned."));
    const { start, end, size } = held;
    const jump = (
      /** @type {string} */ label,
      /** @type {boolean} */ isPossible,
      /** @type {import("./api.js").Query} */ place,
    ) =>
      h(
        "button",
        { disabled: !isPossible, onclick: () => load(place).catch((error) => notice(messageOf(error), "bad")) },
        label,
      );
    const hasMore = !stopFollowing && (end < size || held.live);
    const silence = held.live ? "Nothing yet. Agents may buffer their output." : "It wrote nothing.";
    show(
      foot,
      h(
        "div",
        "buttons",
        jump("Start", start > 0, { from: 0 }),
        jump("Earlier", start > 0, { before: start }),
        jump("Later", hasMore && end < size, { from: end }),
        jump(held.live ? "Follow" : "End", hasMore, {}),
      ),
      h("span", "quiet", size ? `Bytes ${compact(start)} to ${compact(end)} of ${compact(size)}` : silence),
    );
  }

  /** @param {import("./api.js").Query} place with none, its end */
  async function load(place) {
    const own = close();
    const page = await get("page", { operation, name, ...place });
    if (own !== turn) return;
    held = page;
    text.replaceChildren(...page.lines.map(row));
    text.scrollTop = "from" in place ? 0 : text.scrollHeight;
    if (page.live && !Object.keys(place).length) {
      stopFollowing = listen("follow", (last) => ({ operation, name, from: last || page.end }), {
        page: append,
        end: () => (files = undefined),
      });
    }
    drawBars();
  }

  /** @param {Page} page */
  function append(page) {
    const isAtEnd = text.scrollHeight - text.scrollTop - text.clientHeight < 40;
    const earlier = held?.end === page.start ? held.lines : [];
    if (!isAtEnd && (!earlier.length || earlier.length + page.lines.length > MOST_LINES)) {
      // What someone has scrolled to stays; Follow goes on.
      close();
      return drawBars();
    }
    const lines = [...earlier, ...page.lines].slice(-MOST_LINES);
    text.append(...page.lines.map(row));
    while (text.children.length > lines.length) text.firstChild?.remove();
    held = { ...page, lines, start: lines[0]?.offset ?? page.start };
    if (isAtEnd) text.scrollTop = text.scrollHeight;
    drawBars();
  }

  function close() {
    stopFollowing?.();
    stopFollowing = undefined;
    return ++turn;
  }

  let isOpen = true;
  return {
    close() {
      isOpen = false;
      close();
    },
    async draw() {
      if (files && !files.live) return;
      const latest = await get("logs", { operation });
      const wanted = chosen ?? latest.main ?? "";
      const isOther = wanted !== name || latest.live !== files?.live;
      [files, name] = [latest, wanted];
      if (isOther && name && isOpen) await load({});
      drawBars();
    },
  };
}
