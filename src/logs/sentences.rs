//! What the tools say of a deployment as a whole.

use std::sync::{LazyLock, OnceLock};

use regex_lite::Regex;
use serde::Deserialize;

use super::row::{Kind, Row};
use super::words;
use crate::data;
use crate::model::says_nothing_would_change;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sentence {
    pub means: Kind,
    /// Looked for first, as a pattern is slow.
    has: String,
    /// May capture `stack`, `region`, `status` and `reason`.
    #[serde(default)]
    pattern: String,
    /// CloudFormation's own words can also be part of a reason.
    #[serde(default)]
    is_cloudformations: bool,
    #[cfg_attr(not(test), expect(dead_code, reason = "the tests read it"))]
    pub example: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

pub static SENTENCES: LazyLock<Vec<Sentence>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        sentence: Vec<Sentence>,
    }
    let file: File = data::parsed!("src/logs/sentences.toml");
    file.sentence
});

/// By the first that fits.
pub fn read(line: &str) -> Option<Row> {
    SENTENCES.iter().find_map(|sentence| sentence.read(line))
}

pub fn is_a_tools_own(line: &str) -> bool {
    SENTENCES.iter().any(|sentence| !sentence.is_cloudformations && sentence.read(line).is_some())
}

impl Sentence {
    pub fn read(&self, line: &str) -> Option<Row> {
        if !line.contains(&self.has) {
            return None;
        }
        let pattern = self.compiled.get_or_init(|| Regex::new(&self.pattern).expect("each has a tested example"));
        let found = pattern.captures(line)?;
        let part = |name: &str| found.name(name).map_or("", |part| part.as_str().trim());
        let reason = part("reason").to_owned();
        Some(Row {
            kind: if says_nothing_would_change(&reason) { Kind::Succeeded } else { self.means },
            stack: Some(part("stack")).filter(|name| words::is_id(name)).unwrap_or_default().to_owned(),
            region: part("region").to_owned(),
            status: words::status(part("status")).unwrap_or_default().to_owned(),
            reason,
            ..Row::default()
        })
    }
}
