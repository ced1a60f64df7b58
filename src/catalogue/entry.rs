//! The shape of a file in `causes/`.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use regex_lite::Regex;
use serde::Deserialize;

use super::{Cause, Recipe};
use crate::text::Masked;

/// What a fix needs from a message, by name: the denied action, the quota, the export.
pub type Facts = BTreeMap<String, Masked>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub id: Cause,
    #[serde(default)]
    pub transient: bool,
    pub headlines: Vec<String>,
    pub explanation: String,
    #[serde(default)]
    pub futile: String,
    #[serde(default)]
    pub overrides: Vec<String>,
    #[serde(default)]
    pub phrases: Vec<String>,
    #[serde(default)]
    pub codes: Vec<String>,
    #[serde(default)]
    pub hints: Vec<String>,
    #[serde(default)]
    pub weak_codes: Vec<String>,
    #[serde(default)]
    pub fallback_codes: Vec<String>,
    #[serde(default)]
    pub bare_codes: Vec<String>,
    #[serde(default)]
    pub vetoes: Vec<String>,
    #[serde(default)]
    facts: Vec<String>,
    #[serde(skip)]
    compiled_facts: OnceLock<Vec<Regex>>,
    #[cfg_attr(not(test), expect(dead_code, reason = "the tests and the generated page read them"))]
    pub examples: Vec<String>,
    #[serde(default, rename = "fix")]
    pub fixes: Vec<Recipe>,
}

/// In order of precedence.
pub fn catalogue() -> &'static [Entry] {
    static PARSED: LazyLock<Vec<Entry>> = LazyLock::new(|| {
        let json = include_str!(concat!(env!("OUT_DIR"), "/causes.json"));
        let mut entries: Vec<Entry> = serde_json::from_str(json).expect("the causes are compiled in and tested");
        entries.sort_by_key(|entry| entry.id);
        entries
    });
    &PARSED
}

impl Entry {
    /// The first value that the patterns find for each name.
    pub fn facts(&self, message: &Masked) -> Facts {
        let compile = || {
            self.facts
                .iter()
                .map(|pattern| Regex::new(pattern).expect("the catalogue is compiled in and tested"))
                .collect()
        };
        let mut facts = Facts::new();
        for pattern in self.compiled_facts.get_or_init(compile) {
            let Some(found) = pattern.captures(message) else { continue };
            for name in pattern.capture_names().flatten() {
                if let Some(value) = found.name(name) {
                    let end = value.start() + value.as_str().trim_end_matches('.').len();
                    facts.entry(name.to_owned()).or_insert_with(|| message.part(value.start()..end));
                }
            }
        }
        facts
    }
}
