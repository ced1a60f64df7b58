//! An operator's word that cfn-medic must leave some stacks alone for a while.

use std::collections::BTreeSet;

use glob::Pattern;

use crate::model::{StackId, Time};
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
    fn matches(&self, names: &[&str]) -> bool {
        Pattern::new(&self.pattern).map_or(true, |pattern| names.iter().any(|name| pattern.matches(name)))
    }
}

/// Of the pauses that cover one of these names beyond `time`, the one that ends last.
pub fn pause_on<'a>(pauses: &'a [Pause], names: &[&str], time: Time) -> Option<&'a Pause> {
    pauses.iter().filter(|pause| pause.covers(names, time)).max_by_key(|pause| pause.until)
}

/// The pattern must match the root itself, so that one which happens to match a nested stack cannot cost an alert.
pub fn muted_until(pauses: &[Pause], root: &StackId, now: Time) -> Option<Time> {
    pauses
        .iter()
        .filter(|pause| pause.mutes && now < pause.until && pause.matches(&[root.name()]))
        .map(|pause| pause.until)
        .max()
}
