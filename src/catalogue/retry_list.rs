//! Whether a failure passes by itself, and so may be retried. `policies/retry.toml` has all that it accepts.
//!
//! It asks for positive evidence and knows nothing of the best guess at a cause, so no new phrase there can earn a retry.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::Deserialize;

use super::words::{Words, begins, is_word};
use super::{Cause, Reason};
use crate::data;

const ANY_SERVICE: &str = "any";

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RetryList {
    pub lasting_words: BTreeSet<String>,
    pub openings: Vec<String>,
    pub closing_words: BTreeSet<String>,
    pub cause: BTreeMap<Cause, Signs>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signs {
    #[serde(default)]
    pub codes: Vec<String>,
    #[serde(default)]
    pub bare_codes: Vec<String>,
    pub beside: Vec<String>,
    /// By service.
    pub messages: BTreeMap<String, Vec<String>>,
}

pub static RETRY_LIST: LazyLock<RetryList> = LazyLock::new(|| data::parsed!("policies/retry.toml"));

impl RetryList {
    /// The message is a known one of its service, from its first word to its last.
    pub fn by_message(&self, reason: &Reason, resource_type: Option<&str>) -> Option<Cause> {
        let said = Words::without_values(reason.message.expose());
        let lasting = self.lasting_words_in(reason);
        let speakers: Vec<&str> = resource_type.into_iter().chain(reason.service.as_deref()).collect();
        let could_speak = |service: &str| {
            service == ANY_SERVICE
                || speakers.is_empty()
                || speakers.iter().any(|speaker| speaker.to_lowercase().contains(service))
        };
        // "The security token is invalid" has a lasting word of its own. One from a gap or a quotation is not its own.
        let owns_lasting_words =
            |known: &str| lasting.iter().all(|word| known.split([' ', '|']).any(|own| own == word));
        let is_known = |signs: &Signs| {
            let mut known = signs.messages.iter().filter(|(service, _)| could_speak(service)).flat_map(|(_, all)| all);
            known.any(|known| self.is_whole(&said.all()[1..], known) && owns_lasting_words(known))
        };
        self.cause.iter().find(|(_, signs)| is_known(signs)).map(|(&cause, _)| cause)
    }

    /// A code means it, and no other code or word says otherwise.
    pub fn by_code(&self, reason: &Reason) -> Option<Cause> {
        let codes = reason.codes();
        let is_partial = reason.message.expose().is_empty();
        let is_in = |list: &[String], code: &str| {
            list.iter().flat_map(|known| known.split('|')).any(|known| is_word(known, code))
        };
        let is_meant = |signs: &Signs| {
            let means_it = |code: &String| is_in(&signs.codes, code) || (is_partial && is_in(&signs.bare_codes, code));
            codes.iter().any(means_it) && codes.iter().all(|code| means_it(code) || is_in(&signs.beside, code))
        };
        let (&cause, _) = self.cause.iter().find(|(_, signs)| is_meant(signs))?;
        self.lasting_words_in(reason).is_empty().then_some(cause)
    }

    fn is_whole(&self, words: &[String], known: &str) -> bool {
        let is_closing = |word: &String| self.closing_words.contains(word) || !word.contains(char::is_alphabetic);
        let is_known = |words: &[String]| begins(words, known, &|rest| rest.iter().all(is_closing));
        is_known(words) || self.openings.iter().any(|opening| begins(words, opening, &is_known))
    }

    /// What is quoted is no evidence for a retry, but it does count against one.
    fn lasting_words_in(&self, reason: &Reason) -> Vec<String> {
        Words::of(reason.message.expose())
            .all()
            .iter()
            .filter(|word| self.lasting_words.contains(*word))
            .cloned()
            .collect()
    }
}
