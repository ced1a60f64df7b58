//! What a person would otherwise look up.

use super::Called;
use crate::model::{StackId, Time};
use crate::services::{Service, ServiceState, StoppedTask};

/// Reads other services. Text comes back raw.
pub trait Sources {
    async fn service(&self, service: &Service) -> Called<Option<ServiceState>>;
    async fn stopped_tasks(&self, service: &Service) -> Called<Vec<StoppedTask>>;
    /// Oldest first.
    async fn log_lines(&self, region: &str, group: &str, from: Time, to: Time) -> Called<Vec<String>>;
    /// Newest first.
    async fn trail(&self, region: &str, resource_name: &str, until: Time) -> Called<Vec<TrailEvent>>;
    async fn importers(&self, region: &str, export: &str) -> Called<Vec<String>>;
    async fn validation_errors(&self, stack: &StackId, operation: Option<&str>) -> Called<Vec<ValidationError>>;
}

pub struct TrailEvent {
    pub name: String,
    pub time: Time,
    pub user: Option<String>,
    pub succeeded: bool,
}

pub struct ValidationError {
    pub logical_id: Option<String>,
    pub path: Option<String>,
    pub reason: String,
}
