// Brings Back and reload to where the page was scrolled. The browser cannot, since a view fills in after it has tried.

import { byId } from "./dom.js";

let entry = "";
/** @type {number | null} where to scroll to, until the view is tall enough or the user moves */
let target = null;

/** For each new view. */
export function restoreScroll() {
  entry = history.state?.entry ?? `scroll ${Math.random()}`;
  history.replaceState({ entry }, "");
  target = Number(sessionStorage.getItem(entry));
  approach();
}

function approach() {
  if (target === null) return;
  scrollTo(0, target);
  if (Math.abs(scrollY - target) < 1) target = null;
}

history.scrollRestoration = "manual";
new ResizeObserver(approach).observe(byId("view"));
addEventListener("scroll", () => target === null && sessionStorage.setItem(entry, String(scrollY)));
for (const input of ["wheel", "pointerdown", "keydown"])
  addEventListener(input, () => (target = null), { passive: true });
