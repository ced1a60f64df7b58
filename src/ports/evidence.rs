//! Defines the ports that read other services, for what a person would otherwise look up.

use super::CallResult;
use crate::model::{StackId, Time};
use crate::services::{Probe, Readiness, ecs};
use crate::text::{Masked, Unmasked};

/// Asks a blocker's own service, or IAM, whether a retry could work. The answers affect cfn-medic's decision.
pub trait Probes {
    async fn readiness(&self, probe: &Probe) -> CallResult<Readiness>;
}

/// Reads other services for evidence. The answers appear in the report, and never affect the decision.
pub trait Evidence {
    /// Returns sentences that say why the service's tasks stop, and what state the service is in.
    async fn ecs_service(&self, service: &ecs::Service, since: Time) -> CallResult<Vec<String>>;
    /// Returns the lines that were logged between the two times, oldest first.
    async fn log_lines(&self, region: &str, group: &str, from: Time, to: Time) -> CallResult<Vec<Unmasked>>;
    /// Returns the CloudTrail events that name the resource, newest first.
    async fn trail(&self, region: &str, resource_name: &str, until: Time) -> CallResult<Vec<TrailEvent>>;
    /// Returns the actions that the type's schema says its handler may call. `operation` is `create`, `update` or
    /// `delete`.
    async fn handler_actions(&self, region: &str, resource_type: &str, operation: &str) -> CallResult<Vec<Masked>>;
    /// Returns the `actions` that are implicitly denied: no policy of the principal allows or denies them.
    async fn not_allowed(&self, principal: &str, actions: &[Masked], resource: Option<&str>)
    -> CallResult<Vec<Masked>>;
    async fn importers(&self, region: &str, export: &str) -> CallResult<Vec<Masked>>;
    async fn validation_errors(&self, stack: &StackId, operation: Option<&str>) -> CallResult<Vec<ValidationError>>;
    /// Returns the `aws:cdk:path` in the resource's metadata.
    async fn construct_path(&self, stack: &StackId, logical_id: &str) -> CallResult<Option<Masked>>;
}

/// Searches CloudTrail for calls that failed. Only the command line uses this, because a call takes some minutes to
/// appear in CloudTrail.
pub trait FailedCalls {
    /// Returns the failed calls of this user or role session, or of anyone if `user` is `None`.
    async fn failed_calls(&self, region: &str, user: Option<&str>, from: Time, to: Time)
    -> CallResult<Vec<FailedCall>>;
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
