//! Defines the ports that read other services, for what a person would otherwise look up.

use std::ops::Range;

use super::CallResult;
use crate::diagnosis::Simulated;
use crate::model::{Event, OwnedResource, Schema, StackId, Time};
use crate::services::iam::Permission;
use crate::services::{LogEvent, Probe, Readiness, ecs};
use crate::text::{Masked, Unmasked};

/// Asks a blocker's own service, or IAM, whether a retry could work. The answers affect cfn-medic's decision.
pub trait Probes {
    async fn readiness(&self, probe: &Probe) -> CallResult<Readiness>;
}

/// Reads other services for evidence. The answers appear in the report, and can show that an operation is doomed. They
/// never decide whether a rollback is continued.
pub trait Evidence {
    /// Returns `None` if ECS knows no such service.
    async fn ecs_service(&self, service: &ecs::Service) -> CallResult<Option<ecs::ServiceState>>;
    /// Returns up to `most` of the service's stopped tasks, from any of its deployments.
    async fn stopped_tasks(&self, service: &ecs::Service, most: usize) -> CallResult<Vec<ecs::StoppedTask>>;
    /// Returns what was logged in the period, oldest first. A long log is cut short.
    async fn log_events(&self, log: LogLocation<'_>, period: Range<Time>) -> CallResult<Vec<LogEvent>>;
    /// Returns the CloudTrail events that name the resource, newest first.
    async fn trail(&self, region: &str, resource_name: &str, until: Time) -> CallResult<Vec<TrailEvent>>;
    async fn schema(&self, region: &str, resource_type: &str) -> CallResult<Schema>;
    /// Asks IAM's simulator about `actions`, for the principal, the resource and the region of `denied`.
    async fn simulate(&self, denied: &Permission, actions: &[Masked]) -> CallResult<Vec<(Masked, Simulated)>>;
    /// Returns the resources of the stack that has this physical id, or an empty list if no stack has it.
    async fn resources_of_stack_with(&self, region: &str, physical_id: &str) -> CallResult<Vec<OwnedResource>>;
    async fn importers(&self, region: &str, export: &str) -> CallResult<Vec<Masked>>;
    /// Returns the root stack of the stack with this name, or `None` if it is not nested.
    async fn root_of(&self, region: &str, stack_name: &str) -> CallResult<Option<StackId>>;
    /// Returns the errors that early validation found, as events.
    async fn validation_errors(&self, stack: &StackId, operation: Option<&str>) -> CallResult<Vec<Event>>;
    /// Returns the `aws:cdk:path` in the resource's metadata.
    async fn construct_path(&self, stack: &StackId, logical_id: &str) -> CallResult<Option<Masked>>;
}

#[derive(Clone, Copy)]
pub struct LogLocation<'a> {
    pub region: &'a str,
    pub group: &'a str,
    /// `None` stands for every stream of the group.
    pub stream: Option<&'a str>,
}

/// Reads where functions and containers log. Only the command line uses this, because the same calls also return their
/// environment variables.
pub trait LogSettings {
    async fn function_log_group(&self, region: &str, function: &str) -> CallResult<Option<Masked>>;
    /// Returns the settings of each container in the task definition that logs to CloudWatch.
    async fn container_logs(&self, region: &str, task_definition: &str) -> CallResult<Vec<ContainerLog>>;
}

pub struct ContainerLog {
    pub container: String,
    pub region: String,
    pub group: String,
    pub stream_prefix: String,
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
