//! An operator's word that cfn-medic must leave some stacks alone for a while.

use glob::Pattern;

use crate::model::{StackId, Time};
use crate::text::Masked;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pause {
    /// A glob on stack names, in every region.
    pub pattern: String,
    pub until: Time,
    pub reason: Option<Masked>,
    /// People are not told either.
    pub mutes: bool,
}

impl Pause {
    /// Whether it lasts beyond `time` and matches one of the names.
    ///
    /// A pattern that cannot be read matches every name, as acting by mistake is the worse error.
    pub fn covers(&self, names: &[&str], time: Time) -> bool {
        time < self.until
            && Pattern::new(&self.pattern).map_or(true, |pattern| names.iter().any(|name| pattern.matches(name)))
    }
}

/// Of the pauses that cover one of these names beyond `time`, the one that ends last.
pub fn pause_on<'a>(pauses: &'a [Pause], names: &[&str], time: Time) -> Option<&'a Pause> {
    pauses.iter().filter(|pause| pause.covers(names, time)).max_by_key(|pause| pause.until)
}

/// Only the root's name counts, so that a pattern which happens to match a nested stack cannot cost an alert.
pub fn muted_until(pauses: &[Pause], root: &StackId, now: Time) -> Option<Time> {
    pauses.iter().filter(|pause| pause.mutes && pause.covers(&[root.name()], now)).map(|pause| pause.until).max()
}
