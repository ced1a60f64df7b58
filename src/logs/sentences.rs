//! Parses the sentences in which a tool describes a deployment as a whole. They are listed in `sentences.toml`.

use std::sync::{LazyLock, OnceLock};

use regex_lite::Regex;
use serde::Deserialize;

use super::row::{Row, RowKind, ToolDetails};
use super::words;
use crate::data;
use crate::model::says_nothing_would_change;

/// One entry of `sentences.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sentence {
    pub means: RowKind,
    /// Text that the line must contain. It is checked first, because a regular expression is slow.
    has: String,
    /// A regular expression. It may capture `stack`, `alias`, `region`, `status` and `reason`, and the stack's number
    /// (`nth`) out of a `total`. If it captures any text as `delete` or `preview`, the deployment is of that kind.
    #[serde(default)]
    pattern: String,
    /// For `finished`, the prefix of the names of the tool's stacks. `CLUSTER` is replaced by the captured `cluster`.
    #[serde(default)]
    prefix: String,
    /// True if the words come from AWS and not from the tool, so that they can also be part of a reason.
    #[serde(default)]
    is_cloudformations: bool,
    /// A line that this entry must be the first to match.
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

/// Parses the line with the first sentence that matches it.
pub fn read(line: &str) -> Option<Row> {
    SENTENCES.iter().find_map(|sentence| sentence.read(line))
}

/// True if the line is one of a tool's own sentences, and so cannot be the continuation of a reason.
pub fn is_tool_sentence(line: &str) -> bool {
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
            // A stack that has a status was deployed, even if its reason quotes the words for "no changes".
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
