//! Gathers the evidence that a person would otherwise look up. The alert is still sent if a source fails or is slow.

mod constructs;
mod exports;
mod hidden;
mod logs;
mod permissions;
#[cfg(test)]
mod tests;
mod trail;
mod validation;

use std::time::Duration;

use constructs::Constructs;
use futures_util::future::join_all;
pub use hidden::attach_hidden_errors;

use crate::assess::LogDetail;
use crate::catalogue::Cause;
use crate::diagnosis::{Diagnosis, Failure, Resource};
use crate::engine::log_failed_look_up;
use crate::model::{Stack, Time};
use crate::ports::{CallResult, Evidence, with_timeout};
use crate::services::iam::Permission;
use crate::services::{ecs, log_group};
use crate::text::{Masked, Unmasked};

/// The timeout for all sources together, since they are read concurrently.
pub const EVIDENCE_BUDGET: Duration = Duration::from_secs(3);
/// The most resources of each kind that get evidence. An alert shows only a few in full, and CloudTrail allows only two
/// look-ups a second.
const MAX_EXAMINED: usize = 3;

/// Adds evidence to the failures and the in-progress resources that a report shows first.
pub async fn attach_evidence(
    sources: &impl Evidence,
    stack: &Stack,
    diagnosis: &mut Diagnosis,
    now: Time,
    budget: Duration,
    log_detail: LogDetail,
) {
    let mut constructs = Constructs::wanted(stack, diagnosis);
    let Diagnosis { failures, blockers, wait, .. } = diagnosis;
    let same = |a: &Failure, b: &Failure| {
        (&a.resource.stack, &a.resource.logical_id, a.cause()) == (&b.resource.stack, &b.resource.logical_id, b.cause())
    };
    // If the first failure is also a blocker with the same cause, its evidence is gathered only once.
    let first_failure = failures
        .first_mut()
        .filter(|first_failure| !blockers.iter().take(MAX_EXAMINED).any(|blocker| same(first_failure, blocker)));
    let failed = blockers.iter_mut().take(MAX_EXAMINED).chain(first_failure).map(|failure| async move {
        if let Some(permission) = Permission::denied_in(failure, stack.role()) {
            match with_timeout(budget, permissions::other_missing_actions(sources, failure, &permission)).await {
                Ok(actions) => failure.other_missing_actions = actions,
                Err(error) => log_failed_look_up("the other permissions that it lacks", &error),
            }
        } else {
            let lines = with_timeout(budget, about_failure(sources, failure, log_detail)).await;
            add_evidence(&mut failure.resource, lines);
        }
    });
    let waiting = wait.iter_mut().flat_map(|wait| &mut wait.on).take(MAX_EXAMINED).map(|resource| async move {
        let lines =
            with_timeout(budget, about_resource(sources, resource, &Unmasked::default(), now, log_detail)).await;
        add_evidence(resource, lines);
    });
    tokio::join!(join_all(failed), join_all(waiting), constructs.look_up(sources, budget));
    constructs.attach(diagnosis);
}

fn add_evidence(resource: &mut Resource, lines: CallResult<Vec<String>>) {
    match lines {
        Ok(lines) => resource.evidence.extend(lines.iter().map(|line| Masked::new(line))),
        Err(error) => log_failed_look_up(format_args!("evidence for {}", resource.logical_id), &error),
    }
}

async fn about_failure(sources: &impl Evidence, failure: &Failure, log_detail: LogDetail) -> CallResult<Vec<String>> {
    match failure.cause() {
        _ if validation::applies(failure) => validation::details(sources, failure).await,
        Cause::ResourceMissing => trail::deletion(sources, failure).await,
        Cause::ExportInUse => exports::importers(sources, failure).await,
        Cause::NotStabilized
        | Cause::DeploymentUnhealthy
        | Cause::CustomResourceFailed
        | Cause::CustomResourceTimeout
        | Cause::Unknown => {
            let Some(failed) = failure.resource.time.known() else { return Ok(Vec::new()) };
            about_resource(sources, &failure.resource, &failure.reason, failed, log_detail).await
        }
        _ => Ok(Vec::new()),
    }
}

async fn about_resource(
    sources: &impl Evidence,
    resource: &Resource,
    reason: &Unmasked,
    until: Time,
    log_detail: LogDetail,
) -> CallResult<Vec<String>> {
    let Some(began) = resource.began.known() else { return Ok(Vec::new()) };
    if let Some(service) = ecs::Service::of(resource, reason) {
        sources.ecs_service(&service, began).await
    } else if let Some(group) = log_group(resource, reason) {
        logs::evidence(sources, resource, &group, began..until, log_detail).await
    } else {
        Ok(Vec::new())
    }
}
