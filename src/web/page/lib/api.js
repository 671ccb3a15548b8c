// Reads from Looper, and sends it requests.

import { queryText } from "./address.js";
import { sentence } from "./format.js";

/** @typedef {import("looper").Api} Api */

const READ_PATIENCE_MS = 30_000;

/** What ties requests to the loop that keeps the page current. */
export const news = { lastEvent: 0, onChange: () => {} };

/** No answer came. A request may have been carried out all the same. */
export class Unreachable extends Error {}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * @param {string} url
 * @param {RequestInit} options
 * @param {string} ifUnreachable
 */
async function call(url, options, ifUnreachable) {
  const read = async () => {
    const response = await fetch(url, options);
    return { status: response.status, text: await response.text() };
  };
  const { status, text } = await read().catch(() => {
    throw new Unreachable(ifUnreachable);
  });
  if (status === 200) return JSON.parse(text);
  if (status === 404)
    throw new Unreachable("This page's secret no longer holds. Open the address that Looper printed last.");
  const { cause, remedy } = text.startsWith("{") ? JSON.parse(text) : { cause: text || `error ${status}`, remedy: "" };
  const message = `${sentence(cause.trim())} ${remedy}`;
  throw status >= 500 || status === 429 ? new Unreachable(message) : new Error(message);
}

/**
 * @template {Exclude<keyof Api, "order">} Name
 * @param {Name} name
 * @param {import("./address.js").Query} query
 * @returns {Promise<Api[Name]>}
 */
export function get(name, query = {}) {
  const stale =
    "Looper has stopped, or cannot be reached, so this is how things last stood. `looper web` shows a stopped run.";
  return call(`api/${name}${queryText(query)}`, { signal: AbortSignal.timeout(READ_PATIENCE_MS) }, stale);
}

/**
 * Sends one request, and returns Looper's answer. Until an answer has come, every try repeats the first with its id, and Looper carries
 * out an id only once.
 * @param {string | null} run
 * @returns {(request: Api["order"]) => Promise<string>}
 */
export function sender(run) {
  const identity = () => ({ id: crypto.randomUUID(), after: news.lastEvent });
  const lost = "Looper's answer did not arrive, so this may have been carried out. Trying again does not do it twice.";
  /** @type {{query: string, body: string} | undefined} */
  let unanswered;
  return async (request) => {
    unanswered ??= { query: queryText({ run, ...identity() }), body: JSON.stringify(request) };
    const options = { method: "POST", headers: { "content-type": "application/json" }, body: unanswered.body };
    try {
      return await call(`api/order${unanswered.query}`, options, lost);
    } catch (error) {
      if (!(error instanceof Unreachable)) unanswered = undefined;
      throw error;
    } finally {
      news.onChange();
    }
  };
}

/**
 * Reads again only for another version.
 * @template Report
 * @param {() => Promise<Report>} read
 * @returns {(version: string | number) => Promise<Report>}
 */
export function cached(read) {
  /** @type {{version: string | number, report: Report} | undefined} */
  let last;
  return async (version) => {
    if (last?.version !== version) last = { version, report: await read() };
    return last.report;
  };
}
