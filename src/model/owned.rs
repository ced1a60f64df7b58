//! Defines what a stack owns: its resources and its exports.

use super::StackId;
use crate::text::{Masked, Unmasked};

/// A stack still lists a resource in one of these statuses, but does not own one by that name, or soon will not.
const NOT_OWNING: [&str; 4] = ["CREATE_FAILED", "DELETE_IN_PROGRESS", "DELETE_COMPLETE", "DELETE_SKIPPED"];

/// A resource as its stack records it.
#[derive(Clone)]
pub struct OwnedResource {
    pub stack: StackId,
    pub logical_id: Masked,
    pub physical_id: Unmasked,
    pub resource_type: Masked,
    pub status: Masked,
}

impl OwnedResource {
    /// The type is compared too, because a resource of another type can have the same physical id.
    pub fn holds(&self, resource_type: &str, name: &str) -> bool {
        self.physical_id.expose() == name && self.resource_type == resource_type && !NOT_OWNING.contains(&&*self.status)
    }
}

#[derive(Clone)]
pub struct Export {
    pub stack: StackId,
    pub name: Unmasked,
    pub value: Unmasked,
}
