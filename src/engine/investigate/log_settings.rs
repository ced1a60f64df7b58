//! Finds the logs that only a function's or a container's own settings lead to. Only the command line does this.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::TimeDelta;

use super::doom::MAX_SUSPECTS;
use super::tasks::MAX_TASKS;
use super::{MAX_EXAMINED, add_evidence, log_if_failed};
use crate::catalogue::Cause;
use crate::diagnosis::{Diagnosis, Resource};
use crate::engine::log_failed_look_up;
use crate::ports::{CallResult, Evidence, LogLocation, LogSettings, with_timeout};
use crate::services::{LogDetail, ecs, lambda, log_summary};
use crate::text::{Masked, Unmasked};

/// A container's log is read from this long before its task stopped. A log is read oldest first, so a longer time could
/// cut off the lines that matter.
const END_OF_LOG: TimeDelta = TimeDelta::minutes(5);

/// Notes the log group that each custom resource's handler is configured with. Lambda's default stands wherever that
/// cannot be read.
pub async fn attach_log_groups(settings: &impl LogSettings, diagnosis: &mut Diagnosis, budget: Duration) {
    let Diagnosis { failures, blockers, wait, .. } = diagnosis;
    let no_reason = &Unmasked::default();
    let failed = blockers.iter_mut().take(MAX_EXAMINED).chain(failures.first_mut());
    let failed = failed.map(|failure| (&mut failure.resource, &failure.reason));
    let waiting = wait.iter_mut().flat_map(|wait| &mut wait.on).filter(|resource| resource.handler.is_some());
    let mut groups: BTreeMap<String, Option<Masked>> = BTreeMap::new();
    for (resource, reason) in failed.chain(waiting.take(MAX_SUSPECTS).map(|resource| (resource, no_reason))) {
        let (Some(function), None) = (lambda::function_of(resource, reason), &resource.log_group) else { continue };
        if !groups.contains_key(function) {
            let group = with_timeout(budget, settings.function_log_group(resource.stack.region(), function)).await;
            let group = group.inspect_err(|error| log_failed_look_up("a handler's log group", error));
            groups.insert(function.to_owned(), group.unwrap_or_default());
        }
        resource.log_group.clone_from(&groups[function]);
    }
}

/// Adds the end of a container's log to each ECS service that is doomed, or that failed to become healthy.
pub async fn attach_container_logs(
    sources: &(impl Evidence + LogSettings),
    diagnosis: &mut Diagnosis,
    budget: Duration,
    log_detail: LogDetail,
) {
    let Diagnosis { failures, blockers, wait, .. } = diagnosis;
    let failed = blockers.iter_mut().chain(failures.first_mut());
    let unhealthy =
        failed.filter(|failure| matches!(failure.cause(), Cause::NotStabilized | Cause::DeploymentUnhealthy));
    let unhealthy =
        unhealthy.map(|failure| (ecs::Service::of(&failure.resource, &failure.reason), &mut failure.resource));
    let doomed = wait.iter_mut().flat_map(|wait| &mut wait.on).filter(|resource| resource.doom.is_some());
    let doomed = doomed.map(|resource| (ecs::Service::of(resource, &Unmasked::default()), resource));
    let services = doomed.chain(unhealthy).filter_map(|(service, resource)| Some((service?, resource)));
    for (service, resource) in services.take(MAX_EXAMINED) {
        let lines = with_timeout(budget, container_log(sources, &service, resource, log_detail)).await;
        let outcome = lines.map(|lines| add_evidence(resource, &lines));
        log_if_failed(resource, outcome);
    }
}

/// Summarizes the log of the last task that ran and failed while CloudFormation was waiting for the service.
async fn container_log(
    sources: &(impl Evidence + LogSettings),
    service: &ecs::Service,
    resource: &Resource,
    detail: LogDetail,
) -> CallResult<Vec<String>> {
    let tasks = sources.stopped_tasks(service, MAX_TASKS).await?;
    let is_during_wait = |stopped| resource.began <= stopped && (resource.doom.is_some() || resource.time >= stopped);
    let crashed = tasks.iter().filter(|task| task.failed_after_starting());
    let during_wait = crashed.filter_map(|task| Some((task.stopped.filter(|&stopped| is_during_wait(stopped))?, task)));
    let Some((stopped, task)) = during_wait.max_by_key(|(stopped, _)| *stopped) else { return Ok(Vec::new()) };

    let logs = sources.container_logs(&service.region, &task.definition).await?;
    let log_of = |container: &ecs::Container| logs.iter().find(|log| log.container == container.name);
    let Some(log) = task.containers.iter().find_map(log_of) else { return Ok(Vec::new()) };
    let task_id = task.arn.rsplit('/').next().unwrap_or_default();
    let stream = format!("{}/{}/{task_id}", log.stream_prefix, log.container);
    let location = LogLocation { region: &log.region, group: &log.group, stream: Some(&stream) };
    let events = sources.log_events(location, stopped - END_OF_LOG..stopped + TimeDelta::minutes(1)).await?;
    let opening = format!("The container {} logs to {} in {}.", log.container, stream, log.group);
    let summary = if events.is_empty() { Vec::new() } else { log_summary::summarize(&events, detail) };
    Ok([vec![opening], summary].concat())
}
