//! Calls, time, tokens, cost and memory in words.

use bytesize::ByteSize;
use indicatif::HumanCount;

use crate::model::{Counts, Shares, Tokens, Trace, Usage, text};

/// What a whole run has spent, for its summary. `None` before the first agent call.
pub fn of_run(counts: &Counts, usage: &Usage, usage_of: &Shares, seconds: f64) -> Option<String> {
    let effort = format!(
        "The run has taken {}, with {}, {} and {}{}.",
        text::span(seconds),
        calls(usage),
        count(counts.repairs, "repair"),
        count(counts.checks, "check run"),
        memory(usage).unwrap_or_default()
    );
    (usage.calls > 0).then(|| [costs(usage), shares(usage_of), vec![effort]].concat().join("\n"))
}

fn shares(Shares { workers, reviews }: &Shares) -> Vec<String> {
    let share = |(name, usage): (&str, &Usage)| {
        format!("{name} took {}", text::list([count(usage.calls, "call")].into_iter().chain(amounts(usage))))
    };
    Vec::from_iter(
        (reviews.calls > 0).then(|| {
            format!("{}.", [("The workers", workers), ("the reviews", reviews)].map(share).join("; "))
        }),
    )
}

/// Dollars and tokens, a line each.
pub fn costs(usage: &Usage) -> Vec<String> {
    let mut lines = Vec::from_iter(usage.tokens.map(|tokens| {
        let Tokens { input, cache_read, cache_write, output } = tokens;
        let [input, cache_read, cache_write, output] =
            [input, cache_read, cache_write, output].map(HumanCount);
        format!(
            "The agents used {} tokens: {input} fresh, {cache_read} cache read, {cache_write} cache write, {output} output.",
            HumanCount(tokens.total())
        )
    }));
    lines.splice(..0, explained_cost(usage).map(|cost| format!("The cost is {cost}.")));
    let is_partial = usage.tokens.is_some() && usage.unmeasured_calls > 0;
    lines.extend(is_partial.then(|| {
        format!("That leaves out {} that reported no usage.", count(usage.unmeasured_calls, "call"))
    }));
    lines
}

/// The cost, and where that figure comes from.
fn explained_cost(usage: &Usage) -> Option<String> {
    // Rounded down, so that 100% means all.
    let share = usage.priced_share().map(|share| (share * 100.0).floor());
    let share = share.filter(|_| usage.estimated_cost_usd.is_some() || usage.reported_cost_usd.is_none());
    let estimate = share.map(|share| match usage.estimated_cost_usd {
        Some(cost) => format!(
            "{} at list prices, for {share}% of the tokens (an estimate, not a bill)",
            text::dollars(cost)
        ),
        None => "unknown, since there is no list price for these tokens".to_owned(),
    });
    let unpriced = usage.models.iter().filter(|model| model.estimate.is_none());
    let rest = unpriced.filter_map(|model| model.cost_usd()).reduce(|sum, cost| sum + cost);
    if let Some((estimate, rest)) = estimate.as_ref().zip(rest).filter(|_| usage.estimated_cost_usd.is_some())
    {
        let (all, rest) = (text::dollars(usage.budgeted_cost_usd()), text::dollars(rest));
        return Some(format!("{all} in all: {estimate}, and {rest} that the agents report for the rest"));
    }
    let reported =
        usage.reported_cost_usd.map(|cost| format!("{} as the agents report it", text::dollars(cost)));
    estimate.into_iter().chain(reported).reduce(|first, second| format!("{first}, and {second}"))
}

/// `about $1.20`, or `$1.20 reported` if no part of it is an estimate.
pub fn cost(usage: &Usage) -> Option<String> {
    let amount = text::dollars(usage.cost_usd()?);
    Some(if usage.estimated_cost_usd.is_some() {
        format!("about {amount}")
    } else {
        format!("{amount} reported")
    })
}

/// One line, for a run that is going on.
pub fn so_far(usage: &Usage, seconds: f64) -> String {
    let amounts = Some(text::list(amounts(usage))).filter(|amounts| !amounts.is_empty());
    let amounts = amounts.map(|amounts| format!(" ({amounts})")).unwrap_or_default();
    format!("So far, the run has taken {} and {}{amounts}.", text::span(seconds), calls(usage))
}

/// What one operation has spent, or `None` if it called no agent.
pub fn of_call(Trace { seconds, usage, .. }: &Trace) -> Option<String> {
    (usage.calls > 0)
        .then(|| [text::span(*seconds)].into_iter().chain(amounts(usage)).collect::<Vec<_>>().join(", "))
}

pub fn calls(usage: &Usage) -> String {
    let unusable =
        (usage.failed_calls > 0).then(|| format!(" ({} gave no usable answer)", usage.failed_calls));
    count(usage.calls, "agent call") + &unusable.unwrap_or_default()
}

pub fn amounts(usage: &Usage) -> impl Iterator<Item = String> {
    cost(usage).into_iter().chain(usage.tokens.map(|tokens| format!("{} tokens", HumanCount(tokens.total()))))
}

fn memory(usage: &Usage) -> Option<String> {
    usage.peak_memory_bytes.map(|bytes| format!(". Its peak memory was {}", ByteSize(bytes).display().si()))
}

fn count(number: u64, noun: &str) -> String {
    text::count(usize::try_from(number).unwrap_or(usize::MAX), noun)
}
