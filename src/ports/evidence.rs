//! What a person would otherwise look up.

use super::Called;
use crate::model::{StackId, Time};
use crate::services::{Service, ServiceState, StoppedTask};
use crate::text::{Masked, Unmasked};

/// Reads other services.
pub trait Sources {
    async fn service(&self, service: &Service) -> Called<Option<ServiceState>>;
    async fn stopped_tasks(&self, service: &Service) -> Called<Vec<StoppedTask>>;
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
