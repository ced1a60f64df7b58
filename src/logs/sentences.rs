//! What the tools say of a deployment as a whole.

use std::sync::{LazyLock, OnceLock};

use regex_lite::Regex;
use serde::Deserialize;

use super::row::{Row, RowKind, ToolDetails};
use super::words;
use crate::data;
use crate::model::says_nothing_would_change;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sentence {
    pub means: RowKind,
    /// Looked for first, as a pattern is slow.
    has: String,
    /// May capture `stack`, `alias`, `region`, `status` and `reason`, a stack's `nth` place of a `total`, and any
    /// word that shows a `delete` or a `preview`.
    #[serde(default)]
    pattern: String,
    /// For `finished`: what the names of its stacks begin with. `CLUSTER` stands for the pattern's `cluster`.
    #[serde(default)]
    prefix: String,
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
    struct SentencesFile {
        sentence: Vec<Sentence>,
    }
    let file: SentencesFile = data::parsed!("src/logs/sentences.toml");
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
    pub fn read(&'static self, line: &str) -> Option<Row> {
        if !line.contains(&self.has) {
            return None;
        }
        let pattern = self.compiled.get_or_init(|| Regex::new(&self.pattern).expect("each has a tested example"));
        let found = pattern.captures(line)?;
        let part = |name: &str| found.name(name).map_or("", |part| part.as_str().trim());
        let reason = part("reason").to_owned();
        let status = words::status(part("status")).unwrap_or_default();
        // The CDK gives a stack's name only where it differs from the alias.
        let name = if part("stack").is_empty() { part("alias") } else { part("stack") };
        Some(Row {
            // A stack that has a status to show was deployed, whatever its reason quotes.
            kind: if status.is_empty() && says_nothing_would_change(&reason) { RowKind::Succeeded } else { self.means },
            stack: if words::is_id(name) { name.to_owned() } else { String::new() },
            tool_details: Some(Box::new(ToolDetails {
                alias: part("alias").to_owned(),
                region: part("region").to_owned(),
                is_delete: !part("delete").is_empty(),
                is_preview: !part("preview").is_empty(),
                wording: &self.has,
                prefix: self.prefix.replace("CLUSTER", part("cluster")),
                position: part("nth").parse().ok().zip(part("total").parse().ok()),
            })),
            status: status.to_owned(),
            reason,
            ..Row::default()
        })
    }
}
