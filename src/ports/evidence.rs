//! Defines the ports that read other services, for what a person would otherwise look up.

use super::Called;
use crate::model::{StackId, Time};
use crate::services::{Probe, Readiness, ecs};
use crate::text::{Masked, Unmasked};

/// Asks a blocker's own service, or IAM, whether a retry could work. The answers affect cfn-medic's decision.
pub trait Probes {
    async fn readiness(&self, probe: &Probe) -> Called<Readiness>;
}

/// Reads other services for evidence. The answers appear in the report, and never affect the decision.
pub trait Evidence {
    /// Returns sentences that say why the service's tasks stop, and what state the service is in.
    async fn ecs_service(&self, service: &ecs::Service, since: Time) -> Called<Vec<String>>;
    /// Returns the lines that were logged between the two times, oldest first.
    async fn log_lines(&self, region: &str, group: &str, from: Time, to: Time) -> Called<Vec<Unmasked>>;
    /// Returns the CloudTrail events that name the resource, newest first.
    async fn trail(&self, region: &str, resource_name: &str, until: Time) -> Called<Vec<TrailEvent>>;
    /// Returns the actions that the type's schema says its handler may call. `operation` is `create`, `update` or
    /// `delete`.
    async fn handler_actions(&self, region: &str, resource_type: &str, operation: &str) -> Called<Vec<Masked>>;
    /// Returns the `actions` that are implicitly denied: no policy of the principal allows or denies them.
    async fn not_allowed(&self, principal: &str, actions: &[Masked], resource: Option<&str>) -> Called<Vec<Masked>>;
    async fn importers(&self, region: &str, export: &str) -> Called<Vec<Masked>>;
    async fn validation_errors(&self, stack: &StackId, operation: Option<&str>) -> Called<Vec<ValidationError>>;
    /// Returns the `aws:cdk:path` in the resource's metadata.
    async fn construct_path(&self, stack: &StackId, logical_id: &str) -> Called<Option<Masked>>;
}

/// Searches CloudTrail for calls that failed. Only the command line uses this, because a call takes some minutes to
/// appear in CloudTrail.
pub trait FailedCalls {
    /// Returns the failed calls of this user or role session, or of anyone if `user` is `None`.
    async fn failed_calls(&self, region: &str, user: Option<&str>, from: Time, to: Time) -> Called<Vec<FailedCall>>;
}

#[derive(Clone)]
pub struct FailedCall {
    /// The event source without its domain, such as `sagemaker` for `sagemaker.amazonaws.com`.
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
