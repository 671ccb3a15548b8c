// Shows Looper's answer over the page.

import { messageOf, sender } from "../lib/api.js";
import { byId, h, show } from "../lib/dom.js";
import { prose } from "../parts/common.js";

const SHOWN_MS = 8000;
let timer = 0;

/**
 * A refusal stays until it is closed.
 * @param {string} words
 * @param {"good" | "bad"} tone
 */
export function toast(words, tone = "good") {
  const hide = () => show(byId("toast"));
  const close = h("button", { onclick: hide }, "Close");
  show(byId("toast"), h("div", `toast ${tone}`, h("p", { class: "said grow", tabindex: 0 }, prose(words)), close));
  clearTimeout(timer);
  if (tone === "good") timer = setTimeout(hide, SHOWN_MS);
}

/** @param {unknown} error */
export function toastError(error) {
  toast(messageOf(error), "bad");
}

/**
 * For a request that needs no question first.
 * @param {string | null} run
 * @param {import("looper").PageRequest} request
 */
export function sendNow(run, request) {
  sender(run)(request).then(toast, toastError);
}
