//! Defines a resource that a stack owns.

use super::StackId;
use crate::text::{Masked, Unmasked};

/// A resource as its stack records it.
pub struct OwnedResource {
    pub stack: StackId,
    pub logical_id: Masked,
    pub physical_id: Unmasked,
    pub resource_type: Masked,
    pub status: Masked,
}
