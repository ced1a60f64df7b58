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
    /// The `aws:cdk:path` in the resource's metadata.
    async fn construct_path(&self, stack: &StackId, logical_id: &str) -> Called<Option<Masked>>;
}

/// Only the command line asks, as a call takes some minutes to show in CloudTrail.
pub trait FailedCalls {
    /// Those by this user or role session, or by anyone.
    async fn failed_calls(&self, region: &str, user: Option<&str>, from: Time, to: Time) -> Called<Vec<FailedCall>>;
}

#[derive(Clone)]
pub struct FailedCall {
    /// As in `sagemaker.amazonaws.com`, without the domain.
    pub service: Masked,
    pub name: Masked,
    pub time: Time,
    pub code: Masked,
    pub message: Unmasked,
    pub request_id: Option<Masked>,
    pub role: Option<Masked>,
    pub is_by_cloudformation: bool,
    pub is_read_only: bool,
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
