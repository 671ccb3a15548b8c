// The page's address holds all that a view shows, so that Back, reload and a bookmark bring it back:
// `#/VIEW/PART...?NAME=VALUE`.

/** @typedef {Record<string, string | number | null | undefined>} Query */

export function here() {
  const [path = "", query] = location.hash.slice(2).split("?");
  const [name = "", ...parts] = path.split("/").map(decoded);
  return { name, parts, query: new URLSearchParams(query) };
}

/** @param {string} part */
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** Null while the page shows the current runs together. */
export function chosenRun() {
  return here().query.get("run");
}

/**
 * With its question mark, and without the values that are absent or empty.
 * @param {Query} query
 */
export function queryText(query) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/**
 * The address of a view of the same run.
 * @param {string} name
 * @param {string[]} parts
 * @param {Query} query
 */
export function to(name, parts = [], query = {}) {
  return `#/${[name, ...parts].map(encodeURIComponent).join("/")}${queryText({ run: chosenRun(), ...query })}`;
}

/**
 * The address of a run's first view.
 * @param {string | null} run
 */
export function withRun(run) {
  return to("", [], { run });
}

/**
 * Changes the address in place, with no new entry for Back.
 * @param {Query} changes
 */
export function remember(changes) {
  const { name, parts, query } = here();
  history.replaceState(history.state, "", to(name, parts, { ...Object.fromEntries(query), ...changes }));
}

/**
 * @param {string} name
 * @param {number} otherwise
 */
export function numberInAddress(name, otherwise) {
  const number = Number(here().query.get(name) ?? Number.NaN);
  return Number.isSafeInteger(number) && number >= 0 ? number : otherwise;
}
