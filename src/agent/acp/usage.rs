//! What an agent says that it has used. The protocol has a place for that, and some agents have one of their own.

use serde_json::Value;

use crate::model::{ModelUse, Tokens};

#[derive(Default)]
pub struct Reported {
    /// Of each request so far, where the agent tells that.
    requests: Vec<Tokens>,
    /// From the response to each prompt.
    at_the_end: Vec<(Option<String>, Tokens)>,
    /// Of the whole session.
    cost_usd: Option<f64>,
    /// The session's cost then includes that of earlier calls.
    pub is_resumed: bool,
}

impl Reported {
    pub fn take_update(&mut self, update: &Value) {
        if update["sessionUpdate"] == "usage_update"
            && update["cost"]["currency"] == "USD"
            && !self.is_resumed
        {
            self.cost_usd =
                update["cost"]["amount"].as_f64().filter(|amount| *amount >= 0.0).or(self.cost_usd);
        }
        // Qwen Code's.
        self.requests.extend(tokens_in(&update["_meta"]["usage"], false));
    }

    pub fn take_response(&mut self, response: &Value) {
        // That of older versions of Gemini CLI, which does not say how much of the input was cached.
        let of_model = |used: &Value| {
            let count = |name: &str| used["token_count"][name].as_u64();
            let tokens = Tokens {
                input: count("input_tokens")?,
                output: count("output_tokens")?,
                ..Tokens::default()
            };
            Some((used["model"].as_str().map(String::from), tokens))
        };
        let by_model = response["_meta"]["quota"]["model_usage"].as_array().into_iter().flatten();
        // Gemini CLI leaves the reasoning out of both the output and the total.
        match tokens_in(&response["usage"], response["_meta"]["quota"].is_object()) {
            Some(tokens) => self.at_the_end.push((None, tokens)),
            None => self.at_the_end.extend(by_model.filter_map(of_model)),
        }
    }

    /// `model` is the session's.
    pub fn models(&self, model: Option<&str>) -> Vec<ModelUse> {
        let used = |own: Option<&str>, tokens| ModelUse {
            model: own.or(model).map(String::from),
            tokens,
            ..ModelUse::default()
        };
        let mut models: Vec<_> =
            self.at_the_end.iter().map(|(own, tokens)| used(own.as_deref(), *tokens)).collect();
        if !self.requests.is_empty() || (models.is_empty() && self.cost_usd.is_some()) {
            let mut total = used(None, Tokens::default());
            self.requests.iter().for_each(|request| total.tokens += *request);
            total.billing.requests.clone_from(&self.requests);
            models = vec![total];
        }
        // OpenCode gives the tokens of its last request alone, but the cost of all.
        let has_own_cost = self.cost_usd.is_some_and(|cost| cost > 0.0);
        models.iter_mut().for_each(|used| used.billing.is_unpriceable = has_own_cost);
        models.iter_mut().take(1).for_each(|first| first.reported_cost_usd = self.cost_usd);
        models
    }
}

/// Agents differ in whether `inputTokens` includes the cached ones, and `outputTokens` the reasoning. The total tells.
fn tokens_in(usage: &Value, omits_thought: bool) -> Option<Tokens> {
    let count = |name: &str| usage[name].as_u64().unwrap_or(0);
    let (input, output) = (usage["inputTokens"].as_u64()?, usage["outputTokens"].as_u64()?);
    let (cache_read, cache_write, thought) =
        (count("cachedReadTokens"), count("cachedWriteTokens"), count("thoughtTokens"));
    let (cached, beyond) = (
        cache_read.saturating_add(cache_write),
        count("totalTokens").saturating_sub(input.saturating_add(output)),
    );
    let is_cache_apart = beyond == cached || beyond == cached.saturating_add(thought) || input < cached;
    let is_thought_apart = omits_thought || beyond == thought || beyond == cached.saturating_add(thought);
    Some(Tokens {
        input: if is_cache_apart { input } else { input - cached },
        cache_read,
        cache_write,
        output: output.saturating_add(if is_thought_apart { thought } else { 0 }),
    })
}

#[test]
fn cached_and_reasoning_tokens_are_counted_once_however_they_are_reported() {
    for (input, output, total) in [(100, 20, 1125), (1100, 20, 1125), (1100, 25, 1125), (100, 25, 1125)] {
        let usage = serde_json::json!({
            "inputTokens": input, "outputTokens": output, "totalTokens": total, "cachedReadTokens": 1000, "thoughtTokens": 5,
        });
        assert_eq!(
            tokens_in(&usage, false),
            Some(Tokens { input: 100, cache_read: 1000, cache_write: 0, output: 25 }),
            "{usage}"
        );
    }
}
