//! What a person would otherwise look up.

use super::Called;
use crate::model::{StackId, Time};
use crate::services::{Readiness, Target};
use crate::text::{Masked, Unmasked};

/// Asks a resource's own service.
pub trait Probes {
    async fn readiness(&self, target: &Target) -> Called<Readiness>;
}

/// Reads other services, for the report alone.
pub trait Evidence {
    /// What a resource's own service says has happened to it, as sentences.
    async fn condition(&self, target: &Target, since: Time) -> Called<Vec<String>>;
    /// Oldest first.
    async fn log_lines(&self, region: &str, group: &str, from: Time, to: Time) -> Called<Vec<Unmasked>>;
    /// Newest first.
    async fn trail(&self, region: &str, resource_name: &str, until: Time) -> Called<Vec<TrailEvent>>;
    async fn importers(&self, region: &str, export: &str) -> Called<Vec<Masked>>;
    async fn validation_errors(&self, stack: &StackId, operation: Option<&str>) -> Called<Vec<ValidationError>>;
}

pub struct TrailEvent {
    pub name: Masked,
    pub time: Time,
    pub user: Option<Masked>,
    pub succeeded: bool,
}

pub struct ValidationError {
    pub logical_id: Option<Masked>,
    pub path: Option<Masked>,
    pub reason: Masked,
}
