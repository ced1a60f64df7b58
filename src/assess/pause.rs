//! An operator's word that cfn-medic must leave some stacks alone for a while.

use std::collections::BTreeSet;

use glob::Pattern;

use crate::model::Time;
use crate::text::Masked;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pause {
    /// A glob on stack names, in every region.
    pub pattern: String,
    /// The names of the roots in which a stack that the pattern matches was nested when the pause was made.
    pub roots: BTreeSet<String>,
    pub until: Time,
    pub reason: Option<Masked>,
    /// People are not told either.
    pub mutes: bool,
}

impl Pause {
    /// Whether it lasts beyond `time`, and holds a stack with one of these names.
    pub fn covers(&self, names: &[&str], time: Time) -> bool {
        time < self.until && (names.iter().any(|name| self.roots.contains(*name)) || self.matches(names))
    }

    /// A pattern that cannot be read matches every name, as acting by mistake is the worse error.
    pub fn matches(&self, names: &[&str]) -> bool {
        Pattern::new(&self.pattern).map_or(true, |pattern| names.iter().any(|name| pattern.matches(name)))
    }
}

/// Of the pauses that cover one of these names beyond `time`, the one that ends last.
pub fn pause_on<'a>(pauses: &'a [Pause], names: &[&str], time: Time) -> Option<&'a Pause> {
    pauses.iter().filter(|pause| pause.covers(names, time)).max_by_key(|pause| pause.until)
}
