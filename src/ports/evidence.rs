//! What a person would otherwise look up.

use super::Called;
use crate::model::{StackId, Time};
use crate::services::{Probe, Readiness, ecs};
use crate::text::{Masked, Unmasked};

/// Asks a blocker's own service, or IAM. The answers take part in the decision.
pub trait Probes {
    async fn readiness(&self, probe: &Probe) -> Called<Readiness>;
}

/// Reads other services, for the report alone.
pub trait Evidence {
    /// Why its tasks stop and how it stands, as sentences.
    async fn ecs_service(&self, service: &ecs::Service, since: Time) -> Called<Vec<String>>;
    /// Oldest first.
    async fn log_lines(&self, region: &str, group: &str, from: Time, to: Time) -> Called<Vec<Unmasked>>;
    /// Newest first.
    async fn trail(&self, region: &str, resource_name: &str, until: Time) -> Called<Vec<TrailEvent>>;
    /// What the type's schema says that its handler may call. `operation` is `create`, `update` or `delete`.
    async fn handler_actions(&self, region: &str, resource_type: &str, operation: &str) -> Called<Vec<Masked>>;
    /// Those of `actions` that no policy of the principal allows or denies.
    async fn not_allowed(&self, principal: &str, actions: &[Masked], resource: Option<&str>) -> Called<Vec<Masked>>;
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
