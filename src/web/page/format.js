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
 * The estimate, or else what the agents reported.
 * @param {{estimated_cost_usd: number | null, reported_cost_usd: number | null}} usage
 */
export function cost(usage) {
  return usage.estimated_cost_usd ?? usage.reported_cost_usd;
}

/**
 * Whichever of them are known.
 * @param {Figure} seconds
 * @param {Figure} tokens
 * @param {Figure} amount
 */
export function spent(seconds, tokens, amount) {
  return [
    seconds != null && span(seconds),
    tokens != null && `${compact(tokens)} tokens`,
    amount != null && dollars(amount),
  ]
    .filter(Boolean)
    .join(" · ");
}
