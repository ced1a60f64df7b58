//! An operator's word that cfn-medic must leave some stacks alone for a while.

use glob::Pattern;

use crate::model::{StackId, Time};
use crate::text::Masked;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pause {
    /// A glob on root stack names, in every region.
    pub pattern: String,
    pub until: Time,
    pub reason: Option<Masked>,
    /// People are not told either.
    pub mutes: bool,
}

impl Pause {
    /// A pattern that cannot be read covers every stack, as acting by mistake is the worse error.
    pub fn covers(&self, name: &str, now: Time) -> bool {
        now < self.until && Pattern::new(&self.pattern).map_or(true, |pattern| pattern.matches(name))
    }
}

/// The one on this stack that ends last.
pub fn pause_on<'a>(pauses: &'a [Pause], root: &StackId, now: Time) -> Option<&'a Pause> {
    pauses.iter().filter(|pause| pause.covers(root.name(), now)).max_by_key(|pause| pause.until)
}

pub fn muted_until(pauses: &[Pause], root: &StackId, now: Time) -> Option<Time> {
    pauses.iter().filter(|pause| pause.mutes && pause.covers(root.name(), now)).map(|pause| pause.until).max()
}
