//! A change set: its changes, and whether it failed before the deployment began.

use std::collections::BTreeSet;

use super::{StackId, Time};
use crate::text::{Masked, Unmasked};

/// True if CloudFormation failed a change set only because it would change nothing. Only the start of the reason is
/// checked, because a real failure can quote the same words later.
pub fn says_nothing_would_change(reason: &str) -> bool {
    let openings = ["The submitted information didn't contain changes", "No updates are to be performed"];
    openings.iter().any(|words| reason.trim_start().starts_with(words))
}

pub struct ChangeSetSummary {
    pub arn: String,
    pub stack: StackId,
    pub created: Time,
    pub status: ChangeSetStatus,
    pub reason: Unmasked,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChangeSetStatus {
    Creating,
    Failed,
    Other,
}

impl ChangeSetSummary {
    pub fn has_failed(&self) -> bool {
        self.status == ChangeSetStatus::Failed && !says_nothing_would_change(self.reason.expose())
    }

    /// Returns the ARN of the nested change set that this change set's reason blames, if any.
    pub fn failed_child(&self) -> Option<&str> {
        let (_, rest) = self.reason.expose().split_once("Nested change set ")?;
        rest.split(' ').next().filter(|arn| arn.starts_with("arn:"))
    }
}

pub struct ChangeSet {
    pub stack: StackId,
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub logical_id: Masked,
    pub resource_type: Masked,
    pub effect: Effect,
    /// The properties that need, or may need, a replacement.
    pub forced_by: BTreeSet<Masked>,
    /// What happens to the old resource, if the change set says.
    pub disposal: Option<Disposal>,
    pub child: Option<StackId>,
    pub child_change_set: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Added,
    Modified,
    MaybeReplaced,
    Replaced,
    Removed,
}

/// What a `DeletionPolicy` or an `UpdateReplacePolicy` asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposal {
    Delete,
    Retain,
    Snapshot,
}
