//! Guesses the likeliest cause of a status reason from the rules in `causes/`. A guess never leads to a retry.

use std::collections::BTreeSet;

use super::words::{Phrases, Words, is_word};
use super::{Cause, Reason};

/// The kinds of rule, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    Override,
    Phrase,
    Code,
    /// A phrase of a transient cause, or a phrase that is found only inside an error name such as `InvalidImage`.
    WeakPhrase,
    WeakCode,
    Hint,
    FallbackCode,
    /// A phrase that rules its cause out.
    Veto,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CauseRule {
    pub cause: Cause,
    pub tier: Tier,
    pub pattern: &'static str,
}

pub struct Rules {
    phrases: Phrases<(Tier, Cause)>,
    codes: Vec<CauseRule>,
}

impl Rules {
    pub fn new(rules: impl Iterator<Item = CauseRule>) -> Self {
        let (codes, phrases): (Vec<CauseRule>, Vec<CauseRule>) =
            rules.partition(|rule| matches!(rule.tier, Tier::Code | Tier::WeakCode | Tier::FallbackCode));
        Self { phrases: Phrases::new(phrases.into_iter().map(|rule| (rule.pattern, (rule.tier, rule.cause)))), codes }
    }

    /// Returns the best match that no veto rules out. The strongest tier wins, and within a tier the earlier cause
    /// wins.
    pub fn best(&self, reason: &Reason) -> Option<(Tier, Cause)> {
        let message = reason.message.expose();
        let (words, code_words) = (Words::without_values(message), Words::of(&code_words(message)));
        let by_code_word =
            self.phrases.found_in(&code_words).filter(|(tier, cause)| *tier != Tier::Veto && !cause.is_transient());
        let codes = [reason.codes(), codes_among(&words)].concat();
        let has_code =
            |rule: &&CauseRule| rule.pattern.split('|').any(|known| codes.iter().any(|code| is_word(known, code)));
        let found: BTreeSet<(Tier, Cause)> = (self.phrases.found_in(&words))
            .chain(by_code_word.map(|(tier, cause)| (tier.max(Tier::WeakPhrase), cause)))
            .chain(self.codes.iter().filter(has_code).map(|rule| (rule.tier, rule.cause)))
            .collect();
        found.iter().copied().find(|&(_, cause)| !found.contains(&(Tier::Veto, cause)))
    }
}

/// Returns the message's `CamelCase` words split up, so that `InvalidImage` becomes "invalid image". A quoted word is
/// left out, because it is a name and not an error code.
fn code_words(message: &str) -> String {
    let is_code = |word: &&str| {
        word.chars().all(|c| c.is_ascii_alphanumeric() || c == '.')
            && word.chars().filter(char::is_ascii_uppercase).count() > 1
    };
    let mut spelled_out = String::new();
    for word in message
        .split(|c: char| c.is_whitespace() || "()[]{},;=".contains(c))
        .map(|word| word.trim_end_matches(':'))
        .filter(is_code)
    {
        for c in word.chars() {
            if c.is_ascii_uppercase() {
                spelled_out.push(' ');
            }
            spelled_out.push(c.to_ascii_lowercase());
        }
    }
    spelled_out
}

/// Returns the error codes in the text of a message: each word that follows "code" or ends in "exception".
fn codes_among(words: &Words) -> Vec<String> {
    let ends_in_code =
        |pair: &&[String]| matches!(pair[0].as_str(), "code" | "errorcode") || pair[1].ends_with("exception");
    words.all().windows(2).filter(ends_in_code).map(|pair| Reason::stem(&pair[1])).collect()
}
