//! When a usage limit ends, which Codex states only in prose.

use std::sync::LazyLock;

use jiff::civil::{DateTime, Time};
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use regex::Regex;

use crate::model::text::constant_regex;

/// No subscription's window is longer, and a misread time must not put a run to sleep for good.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(366 * 24);

/// Codex writes the time in the local zone, which is that of `now`.
pub fn stated_in(message: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let message = message.to_lowercase();
    let (_, when) = message.rsplit_once("try again ")?;
    let when = when.split('.').next()?.trim();
    let stated = match when.split_once(' ')? {
        // Of an hour that occurs twice, the later one is sure to be late enough.
        ("at", time) => now.time_zone().to_ambiguous_timestamp(local_time(time, now)?).later().ok()?,
        ("in", length) => now.timestamp().checked_add(duration(length)?).ok()?,
        _ => return None,
    };
    // The seconds are cut off, and a call in the stated minute could be refused again.
    let reset = stated.checked_add(SignedDuration::from_mins(1)).ok()?;
    (reset.duration_since(now.timestamp()) <= LONGEST_WAIT).then_some(reset)
}

/// `6:36 pm` for today, or `dec 29th, 2026 1:36 am`.
fn local_time(text: &str, now: &ZonedDateTime) -> Option<DateTime> {
    if let Ok(time) = Time::strptime("%I:%M %p", text) {
        return Some(now.date().to_datetime(time));
    }
    let (day, rest) = text.split_once(',')?;
    let day = day.trim_end_matches(char::is_alphabetic);
    DateTime::strptime("%b %d %Y %I:%M %p", format!("{day}{rest}")).ok()
}

/// `2 days 17 hours 14 minutes`, or `less than a minute`.
fn duration(text: &str) -> Option<SignedDuration> {
    static PART: LazyLock<Regex> = LazyLock::new(|| constant_regex("([0-9]+) (day|hour|minute)"));
    if text == "less than a minute" {
        return Some(SignedDuration::ZERO);
    }
    let mut minutes = None;
    for part in PART.captures_iter(text) {
        let unit = match &part[2] {
            "day" => 24 * 60,
            "hour" => 60,
            _ => 1,
        };
        let more = part[1].parse::<u32>().ok()?.checked_mul(unit)?;
        minutes = Some(more.checked_add(minutes.unwrap_or(0))?);
    }
    minutes.map(|minutes| SignedDuration::from_mins(minutes.into()))
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    /// Said at 16:38:30 UTC on 25 December, in a zone given by its POSIX rule.
    fn reset(zone: &str, ending: &str) -> Option<String> {
        let now = "2026-12-25T16:38:30Z"
            .parse::<Timestamp>()
            .unwrap()
            .to_zoned_datetime(TimeZone::posix(zone).unwrap());
        let message =
            format!("You’ve hit your usage limit. Visit https://chatgpt.com/settings/usage or {ending}");
        stated_in(&message, &now).map(|time| time.to_string())
    }

    #[test]
    fn a_reset_is_a_minute_after_the_stated_local_time() {
        for (zone, ending, expected) in [
            ("UTC0", "try again at 6:36 PM.", "2026-12-25T18:37:00Z"),
            ("EST5", "try again at 12:05 PM.", "2026-12-25T17:06:00Z"),
            // It is the 26th there already.
            ("JST-9", "try again at 3:36 AM.", "2026-12-25T18:37:00Z"),
            ("JST-9", "try again at Dec 29th, 2026 1:36 AM.", "2026-12-28T16:37:00Z"),
            ("UTC0", "Try again at Jan 1st, 2027 12:00 AM.", "2027-01-01T00:01:00Z"),
            ("EST5EDT,M3.2.0,M11.1.0", "try again at Nov 7th, 2027 1:30 AM.", "2027-11-07T06:31:00Z"),
            ("JST-9", "try again in 2 days 17 hours 14 minutes.", "2026-12-28T09:53:30Z"),
            ("UTC0", "try again in 1 hour.", "2026-12-25T17:39:30Z"),
            ("UTC0", "try again in less than a minute.", "2026-12-25T16:39:30Z"),
        ] {
            assert_eq!(reset(zone, ending).as_deref(), Some(expected), "{ending}");
        }
    }

    #[test]
    fn other_words_state_no_reset() {
        for ending in [
            "try again later.",
            "try again at 25:61 PM.",
            "try again at Feb 30th, 2027 1:00 AM.",
            "try again at Dec 31st, 9999 11:59 PM.",
            "try again in a while.",
            "try again in 2900000 days.",
            "try again in 99999999999999999999 days.",
            "try again at é,",
        ] {
            assert_eq!(reset("UTC0", ending), None, "{ending}");
        }
    }
}
