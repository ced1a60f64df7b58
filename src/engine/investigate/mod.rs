//! Gathers the evidence that a person would otherwise look up. The alert is still sent if a source fails or is slow.

mod constructs;
mod doom;
mod exports;
mod hidden;
mod log_settings;
mod logs;
mod names;
mod permissions;
mod schemas;
mod tasks;
#[cfg(test)]
mod tests;
mod trail;
mod validation;

use std::time::Duration;

use constructs::Constructs;
pub use doom::attach_doom;
pub use exports::stack_to_deploy;
use futures_util::future::join_all;
pub use hidden::attach_hidden_errors;
pub use log_settings::{attach_container_logs, attach_log_groups};
use schemas::Schemas;
use tokio::time::{Instant, timeout};

use crate::catalogue::Cause;
use crate::diagnosis::{Diagnosis, Failure, Resource};
use crate::engine::log_failed_look_up;
use crate::model::{Stack, Time};
use crate::ports::{CallResult, Evidence, with_timeout};
use crate::services::iam::Permission;
use crate::services::{LogDetail, ecs};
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
    // The other look-ups are about the failures that this one finds, so it comes first and shares their budget.
    let started = Instant::now();
    if let Err(error) = with_timeout(budget, validation::replace_with_details(sources, diagnosis)).await {
        log_failed_look_up("the errors of early validation", &error);
    }
    let budget = budget.saturating_sub(started.elapsed());

    let mut constructs = Constructs::wanted(stack, diagnosis);
    let schemas = &Schemas::wanted(stack.id().region(), diagnosis);
    let Diagnosis { failures, blockers, wait, .. } = diagnosis;
    let same = |a: &Failure, b: &Failure| {
        (&a.resource.stack, &a.resource.logical_id, a.cause()) == (&b.resource.stack, &b.resource.logical_id, b.cause())
    };
    // If the first failure is also a blocker with the same cause, its evidence is gathered only once.
    let first_failure = failures
        .first_mut()
        .filter(|first_failure| !blockers.iter().take(MAX_EXAMINED).any(|blocker| same(first_failure, blocker)));
    let failed = blockers.iter_mut().take(MAX_EXAMINED).chain(first_failure).map(|failure| async move {
        let outcome = with_timeout(budget, about_failure(sources, schemas, stack, failure, log_detail)).await;
        log_if_failed(&failure.resource, outcome);
    });
    // A doomed resource already has its evidence, which leaves out other deployments' tasks and other requests' errors.
    let waiting = wait.iter_mut().flat_map(|wait| &mut wait.on).take(MAX_EXAMINED);
    let waiting = waiting.filter(|resource| resource.doom.is_none()).map(|resource| async move {
        let lines =
            with_timeout(budget, about_resource(sources, resource, &Unmasked::default(), now, log_detail)).await;
        let outcome = lines.map(|lines| add_evidence(resource, &lines));
        log_if_failed(resource, outcome);
    });
    let all_schemas = async {
        // A schema that comes late is left out, and the advice then says only what is true of every type.
        let _ = timeout(budget, schemas.read_all(sources)).await;
    };
    tokio::join!(join_all(failed), join_all(waiting), constructs.look_up(sources, budget), all_schemas);
    constructs.attach(diagnosis);
    schemas.attach(diagnosis);
}

fn add_evidence(resource: &mut Resource, lines: &[String]) {
    resource.evidence.extend(lines.iter().map(|line| Masked::new(line)));
}

fn log_if_failed(resource: &Resource, outcome: CallResult<()>) {
    if let Err(error) = outcome {
        log_failed_look_up(format_args!("evidence for {}", resource.logical_id), &error);
    }
}

async fn about_failure(
    sources: &impl Evidence,
    schemas: &Schemas<'_>,
    stack: &Stack,
    failure: &mut Failure,
    log_detail: LogDetail,
) -> CallResult<()> {
    match failure.cause() {
        Cause::PermissionDenied => {
            if let Some(denied) = Permission::denied_in(failure, stack.role()) {
                permissions::simulate(sources, schemas, failure, &denied).await?;
            }
        }
        Cause::AlreadyExists => {
            let owner = names::owner(sources, schemas, failure).await?;
            failure.looked_up_mut().name_owner = owner;
        }
        Cause::ExportInUse => exports::importers(sources, failure).await?,
        Cause::ResourceMissing => {
            let lines = trail::deletion(sources, failure).await?;
            add_evidence(&mut failure.resource, &lines);
        }
        Cause::NotStabilized
        | Cause::DeploymentUnhealthy
        | Cause::CustomResourceFailed
        | Cause::CustomResourceTimeout
        | Cause::Unknown => {
            if let Some(failed) = failure.resource.time.known() {
                let lines = about_resource(sources, &failure.resource, &failure.reason, failed, log_detail).await?;
                add_evidence(&mut failure.resource, &lines);
            }
        }
        _ => {}
    }
    Ok(())
}

async fn about_resource(
    sources: &impl Evidence,
    resource: &Resource,
    reason: &Unmasked,
    until: Time,
    log_detail: LogDetail,
) -> CallResult<Vec<String>> {
    let Some(began) = resource.began.known() else { return Ok(Vec::new()) };
    match ecs::Service::of(resource, reason) {
        Some(service) => tasks::evidence(sources, &service, began).await,
        None => logs::evidence(sources, resource, reason, began..until, log_detail).await,
    }
}
