//! What `check` reads.

use std::collections::BTreeSet;

use super::Called;
use crate::model::StackId;
use crate::text::Masked;

pub trait Inspector {
    /// After transforms. The deployed one, or the one that a change set would deploy.
    async fn template(&self, stack: &StackId, change_set: Option<&str>) -> Called<String>;
    async fn resources(&self, stack: &StackId) -> Called<Vec<ListedResource>>;
    /// Each export in the region, with the stack that exports it.
    async fn exports(&self, region: &str) -> Called<Vec<(StackId, Masked)>>;
    /// An error unless the change set is complete.
    async fn change_set(&self, stack: &StackId, name: &str) -> Called<ChangeSet>;
}

pub struct ListedResource {
    pub logical_id: Masked,
    pub resource_type: Masked,
    /// The nested stack that it stands for.
    pub child: Option<StackId>,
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
    /// What becomes of the old resource, if CloudFormation says.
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
