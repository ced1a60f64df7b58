//! Reads why an ECS service's tasks stop, and what state the service is in.

use crate::engine::log_failed_look_up;
use crate::model::Time;
use crate::ports::{CallResult, Evidence};
use crate::services::ecs::{self, Service};

/// This many tasks are enough to show the usual reasons.
pub const MAX_TASKS: usize = 20;

/// The state and the tasks are each useful alone, so this fails only if both look-ups fail.
pub async fn evidence(sources: &impl Evidence, service: &Service, since: Time) -> CallResult<Vec<String>> {
    let (state, tasks) = tokio::join!(sources.ecs_service(service), sources.stopped_tasks(service, MAX_TASKS));
    if let (Err(error), Err(_)) = (&state, &tasks) {
        return Err(error.clone());
    }
    let state = state.inspect_err(|error| log_failed_look_up("an ECS service", error));
    let tasks = tasks.inspect_err(|error| log_failed_look_up("an ECS service's tasks", error));
    Ok(ecs::evidence(state.unwrap_or_default(), tasks.unwrap_or_default(), since))
}
