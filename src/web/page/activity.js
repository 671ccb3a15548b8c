// The journal as it grows, and what running operations do.

import { h, show } from "./dom.js";
import { card, empty, eventRow } from "./parts.js";

const SHOWN = 400;

/**
 * @param {HTMLElement} root
 * @returns {import("./parts.js").View}
 */
export function activityView(root) {
  return {
    draw({ events }) {
      // Rows must not move under someone who has scrolled down to read them.
      if (scrollY > 80 && root.firstChild) return;
      const rows = events.slice(-SHOWN).reverse().map(eventRow);
      show(
        root,
        card(
          "Activity",
          "Newest first; held while you scroll",
          rows.length ? h("ul", "rows", rows) : empty("Looper has not run here yet."),
        ),
      );
    },
  };
}
