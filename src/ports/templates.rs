//! Defines the port through which `check` reads templates, resources, exports and change sets.

use super::CallResult;
use crate::model::{ChangeSet, Event, Export, OwnedResource, StackId, StackInputs};
use crate::text::Masked;

pub trait Inspector {
    /// Returns the deployed template, or the one that `change_set` would deploy, with transforms applied.
    async fn template(&self, stack: &StackId, change_set: Option<&str>) -> CallResult<String>;
    /// Returns the parameters and the tags that the stack is deployed with.
    async fn inputs(&self, stack: &StackId) -> CallResult<StackInputs>;
    async fn resources(&self, stack: &StackId) -> CallResult<Vec<ListedResource>>;
    async fn exports(&self, region: &str) -> CallResult<Vec<Export>>;
    /// Fails unless the change set is complete or has failed.
    async fn change_set(&self, stack: &StackId, name: &str) -> CallResult<ChangeSet>;
}

#[derive(Clone)]
pub struct ListedResource {
    pub logical_id: Masked,
    pub resource_type: Masked,
    /// The id of the nested stack, if this resource is one.
    pub child: Option<StackId>,
    /// It is `None` if the resource has no physical id.
    pub owned: Option<OwnedResource>,
    /// The resource's latest event, if that says that a rollback skipped it.
    pub skip: Option<Event>,
}
