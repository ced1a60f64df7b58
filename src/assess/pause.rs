//! A pause is an operator's order that cfn-medic must leave some stacks alone for a while.

use std::collections::BTreeSet;

use glob::Pattern;

use crate::model::Time;
use crate::text::Masked;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pause {
    /// A glob that is matched against stack names, in every region.
    pub pattern: String,
    /// The names of the root stacks of any nested stacks that matched the pattern when the pause was made.
    pub roots: BTreeSet<String>,
    pub until: Time,
    pub reason: Option<Masked>,
    /// True if alerts about these stacks are muted too.
    pub mutes: bool,
}

impl Pause {
    /// True if the pause ends after `time` and applies to a stack with one of these names.
    pub fn covers(&self, names: &[&str], time: Time) -> bool {
        time < self.until && (names.iter().any(|name| self.roots.contains(*name)) || self.matches(names))
    }

    /// True if the pattern matches one of these names. An invalid pattern matches every name, because acting by mistake
    /// is worse than holding by mistake.
    pub fn matches(&self, names: &[&str]) -> bool {
        Pattern::new(&self.pattern).map_or(true, |pattern| names.iter().any(|name| pattern.matches(name)))
    }
}

/// Returns the pause that ends last, among those that cover one of these names and end after `time`.
pub fn pause_on<'a>(pauses: &'a [Pause], names: &[&str], time: Time) -> Option<&'a Pause> {
    pauses.iter().filter(|pause| pause.covers(names, time)).max_by_key(|pause| pause.until)
}
