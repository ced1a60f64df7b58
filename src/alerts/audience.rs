//! Who a stack's alerts are for, and whether they have asked for quiet.

use crate::assess::{Pause, Policy};
use crate::model::{StackId, Team, Time};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Audience {
    /// `None` means the default topics.
    pub team: Option<Team>,
    /// The `Quiet` setting names the stack, so people read of it only in a digest.
    pub is_quiet: bool,
    pub is_muted: bool,
}

impl Audience {
    pub fn of(root: &StackId, team: Option<Team>, policy: &Policy, pauses: &[Pause], now: Time) -> Self {
        Self { team, is_quiet: policy.is_quiet(root), is_muted: is_muted(root, pauses, now) }
    }

    pub fn wants_reminders(&self) -> bool {
        !self.is_muted && !self.is_quiet
    }
}

/// Only a pattern that matches the root stack mutes it. A chance match with a nested stack must not cost an alert.
fn is_muted(root: &StackId, pauses: &[Pause], now: Time) -> bool {
    pauses.iter().any(|pause| pause.mutes && now < pause.until && pause.matches(&[root.name()]))
}
