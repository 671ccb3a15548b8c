// The journal as it grows, and a page at a time back to its start.

import { chosenRun, numberInAddress, to } from "../lib/address.js";
import { cached, get } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { card, empty, rows } from "../parts/common.js";
import { eventRows } from "../parts/events.js";

const HELD_BELOW_PIXELS = 80;

/**
 * @param {HTMLElement} root
 * @returns {import("../parts/common.js").View}
 */
export function activityView(root) {
  const before = numberInAddress("before", 0) || null;
  const read = cached(() => get("activity", { run: chosenRun(), before }));
  return {
    async draw({ version }) {
      // Rows must not move under someone who has scrolled down to read them.
      if (scrollY > HELD_BELOW_PIXELS && root.firstChild) return;
      const { events, has_earlier } = await read(version);
      const links = [
        before && h("a", { href: to("activity") }, "Latest events"),
        has_earlier && h("a", { href: to("activity", [], { before: events.at(-1)?.id }) }, "Earlier events"),
      ];
      const content = events.length ? rows(eventRows(events)) : empty("Looper has not run here yet.");
      show(root, card("Activity", "Newest first; held while you scroll", content, h("div", "buttons spread", links)));
    },
  };
}
