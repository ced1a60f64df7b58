//! A change set: its changes, and whether it failed before the deployment began.

use std::collections::{BTreeMap, BTreeSet};

use super::{StackId, Time};
use crate::text::{Masked, Unmasked};

/// True if CloudFormation failed a change set only because it would change nothing. Only the start of the reason is
/// checked, because a real failure can quote the same words later.
pub fn says_nothing_would_change(reason: &str) -> bool {
    let openings = ["The submitted information didn't contain changes", "No updates are to be performed"];
    openings.iter().any(|words| reason.trim_start().starts_with(words))
}

#[derive(Clone)]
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

    /// CloudFormation marks such a change set as failed, although nothing is wrong.
    pub fn has_no_changes(&self) -> bool {
        self.status == ChangeSetStatus::Failed && !self.has_failed()
    }

    /// Returns the ARN of the nested change set that this change set's reason blames, if any.
    pub fn failed_child(&self) -> Option<&str> {
        let (_, rest) = self.reason.expose().split_once("Nested change set ")?;
        rest.split(' ').next().filter(|arn| arn.starts_with("arn:"))
    }
}

pub struct ChangeSet {
    pub summary: ChangeSetSummary,
    pub changes: Vec<Change>,
    pub inputs: StackInputs,
    /// True if the change set is drift-aware, so that it starts from the live resources and not from the deployed
    /// template.
    pub reverts_drift: bool,
}

/// What a stack has, or a change set would give it, besides a template.
#[derive(Default)]
pub struct StackInputs {
    pub parameters: BTreeMap<String, ParameterValue>,
    pub tag_keys: BTreeSet<String>,
}

pub struct ParameterValue {
    pub given: Option<Unmasked>,
    /// The value that Systems Manager held, for a parameter whose type reads it from there.
    pub resolved: Option<Unmasked>,
}

/// A finding of CloudFormation's own validation that does not stop the change set.
pub struct ValidationWarning {
    pub logical_id: Option<Masked>,
    pub resource_type: Masked,
    pub reason: Unmasked,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub logical_id: Masked,
    pub resource_type: Masked,
    pub physical_id: Option<Unmasked>,
    pub effect: Effect,
    /// True if a property or a tag is known to change. It is false for a resource that is listed only because it refers
    /// to a changed one, or because an attribute such as `DeletionPolicy` changes.
    pub is_definite: bool,
    /// The properties that need, or may need, a replacement.
    pub forced_by: BTreeSet<Masked>,
    /// Those of `forced_by` that always need a replacement, and that CloudFormation says will change.
    pub always_forced_by: BTreeSet<Masked>,
    /// What happens to the old resource, if the change set says.
    pub disposal: Option<Disposal>,
    pub child_change_set: Option<String>,
}

impl Change {
    /// Returns a definite change of which nothing more is known.
    pub fn new(logical_id: &str, resource_type: &str, effect: Effect) -> Self {
        Self {
            logical_id: Masked::name(logical_id),
            resource_type: Masked::name(resource_type),
            physical_id: None,
            effect,
            is_definite: true,
            forced_by: BTreeSet::new(),
            always_forced_by: BTreeSet::new(),
            disposal: None,
            child_change_set: None,
        }
    }

    /// Returns the id of the nested stack, if the resource is one that exists.
    pub fn child(&self) -> Option<StackId> {
        StackId::parse(self.physical_id.as_ref()?.expose())
    }

    /// True if the resource exists, and stays in the stack.
    pub fn is_update(&self) -> bool {
        matches!(self.effect, Effect::Modified | Effect::MaybeReplaced | Effect::Replaced)
    }

    /// True if the resource is updated, and is not certain to be replaced.
    pub fn may_be_in_place(&self) -> bool {
        matches!(self.effect, Effect::Modified | Effect::MaybeReplaced)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Added,
    Imported,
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
