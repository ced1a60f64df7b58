//! Defines the port through which `check` reads templates, resources, exports and change sets.

use super::CallResult;
use crate::model::{ChangeSet, Event, StackId};
use crate::text::Masked;

pub trait Inspector {
    /// Returns the deployed template, or the one that `change_set` would deploy, with transforms applied.
    async fn template(&self, stack: &StackId, change_set: Option<&str>) -> CallResult<String>;
    async fn resources(&self, stack: &StackId) -> CallResult<Vec<ListedResource>>;
    /// Returns each export in the region, with the stack that exports it.
    async fn exports(&self, region: &str) -> CallResult<Vec<(StackId, Masked)>>;
    /// Returns a change set's changes. Fails unless the change set is complete, or failed only because it is empty.
    async fn change_set(&self, stack: &StackId, name: &str) -> CallResult<ChangeSet>;
}

pub struct ListedResource {
    pub logical_id: Masked,
    pub resource_type: Masked,
    /// The id of the nested stack, if this resource is one.
    pub child: Option<StackId>,
    /// The resource's latest event, if that says that a rollback skipped it.
    pub skip: Option<Event>,
}
