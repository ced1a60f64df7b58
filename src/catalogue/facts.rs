//! What a fix needs from a message, by name: the denied action, the quota, the export.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use regex_lite::Regex;
use serde::Deserialize;

use crate::text::Masked;

pub type Facts = BTreeMap<String, Masked>;

/// Patterns whose named groups are the facts. They are compiled only when their cause or problem comes up.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct FactPatterns {
    patterns: Vec<String>,
    #[serde(skip)]
    compiled: OnceLock<Vec<Regex>>,
}

impl FactPatterns {
    /// Adds the first value that it finds for each name that has none yet.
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
