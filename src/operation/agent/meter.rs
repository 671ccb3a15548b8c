//! Tells the engine what a running agent call has used, so that a budget holds while the call runs.

use std::time::Instant;

use crate::agent::{self, Transcript};
use crate::model::{Conversation, Signal, Usage};
use crate::operation::context::OperationContext;
use crate::process::LogError;

/// Reading Codex's session file takes a while once that is long. The pause is this many times as long as the last reading.
const PAUSE_PER_READING_TIME: u32 = 20;

pub struct Meter<'a> {
    resumed: Option<&'a Conversation>,
    /// The agent keeps to its share by itself, and reports its cost in the end.
    limits_its_cost: bool,
    reported: Usage,
    next_reading: Instant,
}

impl<'a> Meter<'a> {
    pub fn new(resumed: Option<&'a Conversation>, limits_its_cost: bool) -> Self {
        Self { resumed, limits_its_cost, reported: Usage::of_call(Vec::new()), next_reading: Instant::now() }
    }

    pub fn report(&mut self, context: &OperationContext, transcript: &Transcript) {
        let started = Instant::now();
        if started < self.next_reading
            || (context.share_usd.is_none()
                && context.terms.max_cost.is_none()
                && context.terms.max_tokens.is_none())
        {
            return;
        }
        let usage = transcript.usage().since(self.resumed.map_or(&[], |conversation| &conversation.counted));
        if usage != self.reported {
            self.reported = usage.clone();
            let mut total = context.usage.clone();
            total += &agent::estimate(usage, &context.machine.settings.prices, jiff::Timestamp::now());
            // So a model with no list price is no reason to end it.
            for model in
                total.models.iter_mut().filter(|model| self.limits_its_cost && model.estimate.is_none())
            {
                model.reported_cost_usd.get_or_insert(0.0);
            }
            (context.signal)(Signal::Usage(total)).log_error("report usage");
        }
        self.next_reading = Instant::now() + started.elapsed() * PAUSE_PER_READING_TIME;
    }
}
