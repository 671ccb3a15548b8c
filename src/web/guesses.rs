//! Limits how fast the secret can be guessed.

use std::time::{Duration, Instant};

const MOST_GUESSES: usize = 10;
const PERIOD: Duration = Duration::from_secs(60);

/// The wrong guesses of the last period. A tab with an outdated cookie repeats one guess, which counts once.
#[derive(Default)]
pub struct Guesses(Vec<(String, Instant)>);

impl Guesses {
    /// While this is false, no guess may be looked at, since the answer would say whether it was right.
    pub fn allows_another(&mut self, now: Instant) -> bool {
        self.0.retain(|(_, made)| now.duration_since(*made) < PERIOD);
        self.0.len() < MOST_GUESSES
    }

    pub fn add_wrong(&mut self, guess: &str, now: Instant) {
        if self.0.iter().all(|(known, _)| known != guess) {
            self.0.push((guess.to_owned(), now));
        }
    }
}

#[test]
fn only_different_guesses_count_and_only_for_a_while() {
    let (mut guesses, start) = (Guesses::default(), Instant::now());
    (0..100).for_each(|_| guesses.add_wrong("same", start));
    (2..MOST_GUESSES).for_each(|number| guesses.add_wrong(&number.to_string(), start));
    assert!(guesses.allows_another(start));
    guesses.add_wrong("last", start);
    assert!(!guesses.allows_another(start + PERIOD / 2));
    assert!(guesses.allows_another(start + PERIOD));
}
