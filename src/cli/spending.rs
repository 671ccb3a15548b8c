//! Calls, time, tokens, cost and memory in words.

use bytesize::ByteSize;
use indicatif::HumanCount;

use crate::model::{Tokens, Trace, Usage, text};
use crate::report::Statistics;

/// For the summary. Absent before the first call.
pub fn of_run(statistics: &Statistics, seconds: f64) -> Option<String> {
    let usage = &statistics.usage;
    let effort = [
        calls(usage),
        count(statistics.repairs, "repair"),
        count(statistics.checks, "check run"),
        text::span(seconds),
    ];
    let mut lines = vec![effort.into_iter().chain(memory(usage)).collect::<Vec<_>>().join(", ")];
    lines.extend(usage.tokens.map(|tokens| {
        let Tokens { input, cache_read, cache_write, output } = tokens;
        let [input, cache_read, cache_write, output] =
            [input, cache_read, cache_write, output].map(HumanCount);
        format!(
            "{} tokens: {input} fresh, {cache_read} cache read, {cache_write} cache write, {output} output",
            HumanCount(tokens.total())
        )
    }));
    // Rounded down, so that 100% means all.
    let share = statistics.priced_share.map(|share| (share * 100.0).floor());
    let estimate = share.map(|share| match usage.estimated_cost_usd {
        Some(cost) => format!(
            "{} at list prices, for {share}% of the tokens (an estimate, not a bill)",
            text::dollars(cost)
        ),
        None => "No list price for these tokens".to_owned(),
    });
    let reported =
        usage.reported_cost_usd.map(|cost| format!("{} as the agents report it", text::dollars(cost)));
    lines.extend(
        Some(estimate.into_iter().chain(reported).collect::<Vec<_>>().join("; "))
            .filter(|line| !line.is_empty()),
    );
    let is_partial = usage.tokens.is_some() && usage.unmeasured_calls > 0;
    lines.extend(is_partial.then(|| {
        format!("That leaves out {} that reported no usage", count(usage.unmeasured_calls, "call"))
    }));
    (usage.calls > 0).then(|| lines.join("\n"))
}

/// One line, for a run that is going on.
pub fn so_far(usage: &Usage, seconds: f64) -> String {
    let parts = [calls(usage), text::span(seconds)].into_iter().chain(amounts(usage)).chain(memory(usage));
    format!("So far: {}", parts.collect::<Vec<_>>().join(", "))
}

/// Absent if the operation called no agent.
pub fn of_call(Trace { seconds, usage, .. }: &Trace) -> Option<String> {
    (usage.calls > 0)
        .then(|| [text::span(*seconds)].into_iter().chain(amounts(usage)).collect::<Vec<_>>().join(", "))
}

fn calls(usage: &Usage) -> String {
    format!(
        "{} ({} passed, {} failed)",
        count(usage.calls, "agent call"),
        usage.calls.saturating_sub(usage.failed_calls),
        usage.failed_calls
    )
}

fn amounts(usage: &Usage) -> impl Iterator<Item = String> {
    let estimate = usage.estimated_cost_usd.map(|cost| format!("about {}", text::dollars(cost)));
    let cost = estimate.or(usage.reported_cost_usd.map(|cost| format!("{} reported", text::dollars(cost))));
    usage.tokens.map(|tokens| format!("{} tokens", HumanCount(tokens.total()))).into_iter().chain(cost)
}

fn memory(usage: &Usage) -> Option<String> {
    usage.peak_memory_bytes.map(|bytes| format!("peak memory {}", ByteSize(bytes).display().si()))
}

fn count(number: u64, noun: &str) -> String {
    text::count(usize::try_from(number).unwrap_or(usize::MAX), noun)
}
