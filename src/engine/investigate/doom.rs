//! Reads what `services::doom` needs to tell whether a running operation is doomed.

use std::time::Duration;

use futures_util::future::join_all;

use super::{add_evidence, logs};
use crate::diagnosis::Diagnosis;
use crate::engine::log_failed_look_up;
use crate::model::Time;
use crate::ports::{CallResult, Evidence, with_timeout};
use crate::services::LogDetail;
use crate::services::doom::{DoomSigns, Suspect};
use crate::text::Unmasked;

/// The most resources of one operation that one look checks. A healthy one soon finishes, and makes room for the next.
pub const MAX_SUSPECTS: usize = 10;
/// This many more stopped tasks are read than would doom a service, because the list has earlier deployments' too.
/// With the usual threshold of 3, that fills one page.
const SPARE_TASKS: usize = 97;

/// Marks each resource in progress that is doomed, and puts those first. A look-up that fails marks nothing.
pub async fn attach_doom(
    sources: &impl Evidence,
    diagnosis: &mut Diagnosis,
    now: Time,
    budget: Duration,
    log_detail: LogDetail,
) {
    let Some(wait) = &mut diagnosis.wait else { return };
    let mut suspects: Vec<_> = wait.on.iter_mut().filter(|resource| Suspect::of(resource, now).is_some()).collect();
    suspects.sort_by_key(|resource| resource.began);
    let is_rollback = wait.is_rollback;
    let checks = suspects.into_iter().take(MAX_SUSPECTS).map(async |resource| {
        let suspect = Suspect::of(resource, now)?;
        match with_timeout(budget, read_signs(sources, suspect, is_rollback, log_detail)).await {
            Ok(signs) => {
                let DoomSigns { doom, evidence } = signs?;
                add_evidence(resource, &evidence);
                resource.doom = Some(Box::new(doom));
                None
            }
            Err(error) => {
                let id = &resource.logical_id;
                log_failed_look_up(format_args!("whether {id} is doomed"), &error);
                (!error.is_transient()).then(|| format!("cfn-medic cannot tell whether {id} is doomed: {error}"))
            }
        }
    });
    wait.doom_check_refusal = join_all(checks).await.into_iter().flatten().next();
    wait.on.sort_by_key(|resource| resource.doom.is_none());
}

async fn read_signs(
    sources: &impl Evidence,
    suspect: Suspect<'_>,
    is_rollback: bool,
    detail: LogDetail,
) -> CallResult<Option<DoomSigns>> {
    match suspect {
        Suspect::EcsService(rollout) => {
            let Some(state) = sources.ecs_service(&rollout.service).await? else { return Ok(None) };
            let Some(threshold) = rollout.threshold(&state) else { return Ok(None) };
            let stopped = sources.stopped_tasks(&rollout.service, threshold + SPARE_TASKS).await?;
            Ok(rollout.signs(&state, stopped, is_rollback))
        }
        Suspect::CustomResource(request) => {
            let log = logs::handler_log(sources, request.resource, &Unmasked::default(), request.period()).await?;
            Ok(request.signs(&log, detail))
        }
    }
}
