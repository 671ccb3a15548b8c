// The way to Looper.

/** @typedef {import("looper").Api} Api */
/** @typedef {Record<string, string | number>} Query */

/** The server pings every five seconds. */
const SILENCE_MS = 12_000;
const RETRY_MS = 2000;
/** A request that still waits for a connection must not go out long after it was given. */
const PATIENCE_MS = 30_000;

/**
 * @param {string} name
 * @param {Query} query
 */
function address(name, query) {
  return `api/${name}?${new URLSearchParams(Object.entries(query).map(([key, value]) => [key, String(value)]))}`;
}

/**
 * @param {string} url
 * @param {RequestInit} [options]
 */
async function call(url, options) {
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {
    throw new Error(
      "Looper has stopped, or cannot be reached, so this is how things last stood. `looper web` shows a stopped run.",
    );
  });
  if (response.ok) return response.json();
  if (response.status === 404)
    throw new Error("This page's secret no longer holds. Open the address that Looper printed last.");
  const problem = await response.json().catch(() => ({ cause: response.statusText, remedy: "" }));
  throw new Error(`${problem.cause[0]?.toUpperCase()}${problem.cause.slice(1)}. ${problem.remedy}`);
}

/**
 * @template {"overview" | "tasks" | "task" | "diff" | "timeline" | "logs" | "page"} Name
 * @param {Name} name
 * @param {Query} query
 * @returns {Promise<Api[Name]>}
 */
export function get(name, query = {}) {
  return call(address(name, query));
}

/**
 * @param {Api["order"]} request
 * @returns {Promise<string>} Looper's answer
 */
export function send(request) {
  return call("api/order", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(request),
  });
}

/**
 * A stream that goes on from its last id after any break, also one that the browser gives up on or never notices.
 * It rests while its tab is hidden, since all tabs share six connections.
 * @param {"events" | "follow"} name
 * @param {(lastId: string) => Query} query
 * @param {{journal?: (event: Api["event"]) => void, activity?: (event: Api["activity"]) => void, page?: (page: Api["page"]) => void, end?: () => void, reset?: () => void}} handlers
 * @param {(isConnected: boolean) => void} [onState]
 * @returns {() => void} what ends it
 */
export function listen(name, query, handlers, onState) {
  /** @type {EventSource | undefined} */
  let source;
  let [lastId, timer] = ["", 0];
  const rest = () => {
    clearTimeout(timer);
    source?.close();
  };
  const close = () => {
    rest();
    document.removeEventListener("visibilitychange", open);
  };
  const broken = () => {
    rest();
    onState?.(false);
    timer = setTimeout(open, RETRY_MS);
  };
  const open = () => {
    rest();
    if (document.hidden) return;
    source = new EventSource(address(name, query(lastId)));
    source.onerror = broken;
    timer = setTimeout(broken, SILENCE_MS);
    for (const [kind, handle] of Object.entries({ ping: () => onState?.(true), ...handlers })) {
      source.addEventListener(kind, (event) => {
        clearTimeout(timer);
        timer = setTimeout(broken, SILENCE_MS);
        lastId = event.lastEventId || lastId;
        if (kind === "end") close();
        handle(JSON.parse(event.data));
      });
    }
  };
  document.addEventListener("visibilitychange", open);
  open();
  return close;
}
