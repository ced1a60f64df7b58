//! Extracts the values that a fix needs from an error message, such as the denied action, the quota or the export.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use regex_lite::Regex;
use serde::Deserialize;

use crate::text::Masked;

pub type Facts = BTreeMap<String, Masked>;

/// Regular expressions whose named groups capture the facts. They are compiled on first use.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct FactPatterns {
    patterns: Vec<String>,
    #[serde(skip)]
    compiled: OnceLock<Vec<Regex>>,
}

impl FactPatterns {
    /// Adds the facts in `message` to `facts`. A name that already has a value keeps that value.
    pub fn find(&self, message: &Masked, facts: &mut Facts) {
        let compile = |pattern: &String| Regex::new(pattern).expect("the catalogue is compiled in and tested");
        for pattern in self.compiled.get_or_init(|| self.patterns.iter().map(compile).collect()) {
            let Some(found) = pattern.captures(message) else { continue };
            for name in pattern.capture_names().flatten() {
                if let Some(value) = found.name(name) {
                    let end = value.start() + value.as_str().trim_end_matches('.').len();
                    facts.entry(name.to_owned()).or_insert_with(|| message.part(value.start()..end));
                }
            }
        }
    }
}
