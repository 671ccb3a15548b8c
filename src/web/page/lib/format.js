// Numbers and times, as a person reads them. What was not recorded is a dash, not zero.

/** @typedef {number | null | undefined} Figure */

const UNKNOWN = "–";
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {Figure} seconds */
export function span(seconds) {
  if (seconds == null) return UNKNOWN;
  if (seconds > 0 && seconds < 0.95) return `${seconds.toFixed(1)}s`;
  const whole = Math.round(Math.max(seconds, 0));
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${whole % 60}s`;
  return `${Math.floor(whole / 3600)}h ${Math.floor(whole / 60) % 60}m`;
}

/** @param {string | null} time */
export function since(time) {
  return span(time ? Math.round((Date.now() - Date.parse(time)) / 1000) : null);
}

/** @param {Figure} amount */
export function dollars(amount) {
  return amount == null ? UNKNOWN : `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}

/** @param {Figure} number */
export function compact(number) {
  return number == null ? UNKNOWN : COMPACT.format(number);
}

/** @param {Figure} share */
export function percent(share) {
  return share == null ? UNKNOWN : `${Math.floor(share * 100)}%`;
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * With its day, unless that is today.
 * @param {string | number} time
 */
export function clock(time, withSeconds = true) {
  const date = new Date(time);
  const day =
    date.toDateString() === new Date().toDateString()
      ? ""
      : `${date.toLocaleDateString([], { month: "short", day: "numeric" })} `;
  return day + date.toLocaleTimeString([], { hourCycle: "h23", timeStyle: withSeconds ? "medium" : "short" });
}

/** @param {import("looper").Tokens | null} tokens */
export function allTokens(tokens) {
  return tokens && tokens.input + tokens.cache_read + tokens.cache_write + tokens.output;
}

/**
 * Whichever of them are known.
 * @param {{seconds: Figure, isCutOff: boolean, tokens: Figure, cost: Figure}} figures
 */
export function spent({ seconds, isCutOff, tokens, cost }) {
  const time = isCutOff ? (seconds ? `at least ${span(seconds)}` : "its time is not known") : span(seconds);
  const parts = [seconds != null && time, tokens != null && `${compact(tokens)} tokens`, cost != null && dollars(cost)];
  return parts.filter(Boolean).join(" · ");
}

/**
 * The first few, and how many are left out.
 * @param {string[]} items
 */
export function list(items, most = 8) {
  return items.slice(0, most).join(", ") + (items.length > most ? ` and ${items.length - most} more` : "");
}

/**
 * With a capital and a full stop.
 * @param {string} words
 */
export function sentence(words) {
  return words.replace(/^./, (first) => first.toUpperCase()).replace(/[^.?!:]$/, "$&.");
}
