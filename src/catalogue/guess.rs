//! The likeliest cause of a reason, by the rules in `causes/`. It never decides a retry.

use std::collections::BTreeSet;

use super::words::{Phrases, Words, is_word};
use super::{Cause, Reason};

/// The kinds of rule, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    Override,
    Phrase,
    Code,
    /// A phrase of a transient cause, or one inside a code word such as `InvalidImage`.
    Sign,
    WeakCode,
    Hint,
    FallbackCode,
    /// Rules its cause out.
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

    /// The strongest kind of rule wins, and then the earlier cause.
    pub fn best(&self, reason: &Reason) -> Option<(Tier, Cause)> {
        let message = reason.message.expose();
        let (words, code_words) = (Words::without_values(message), Words::of(&code_words(message)));
        let by_code_word =
            self.phrases.found_in(&code_words).filter(|(tier, cause)| *tier != Tier::Veto && !cause.is_transient());
        let codes = [reason.codes(), codes_among(&words)].concat();
        let is_there =
            |rule: &&CauseRule| rule.pattern.split('|').any(|known| codes.iter().any(|code| is_word(known, code)));
        let found: BTreeSet<(Tier, Cause)> = (self.phrases.found_in(&words))
            .chain(by_code_word.map(|(tier, cause)| (tier.max(Tier::Sign), cause)))
            .chain(self.codes.iter().filter(is_there).map(|rule| (rule.tier, rule.cause)))
            .collect();
        found.iter().copied().find(|&(_, cause)| !found.contains(&(Tier::Veto, cause)))
    }
}

/// The message's `CamelCase` words, spelled out. A quoted one is a name, and is left out.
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
            spelled_out.extend(c.is_ascii_uppercase().then_some(' '));
            spelled_out.push(c.to_ascii_lowercase());
        }
    }
    spelled_out
}

/// The codes that a message itself names.
fn codes_among(words: &Words) -> Vec<String> {
    let names_one =
        |pair: &&[String]| matches!(pair[0].as_str(), "code" | "errorcode") || pair[1].ends_with("exception");
    words.all().windows(2).filter(names_one).map(|pair| Reason::stem(&pair[1])).collect()
}
