//! Asks ECS.

use chrono::TimeDelta;

use super::BUDGET;
use crate::diagnosis::Failure;
use crate::model::Time;
use crate::ports::{Sources, within};
use crate::services::{Service, is_unsteady_service};
use crate::text::{counted, joined};

const MAX_REASONS: usize = 3;

/// True only if ECS shows each blocking service as steady. No answer is a no.
pub async fn services_are_steady(sources: &impl Sources, blockers: &[Failure]) -> bool {
    let all_steady = async {
        for blocker in blockers.iter().filter(|blocker| is_unsteady_service(blocker)) {
            let Some(service) = Service::of(&blocker.resource, &blocker.reason) else { return Ok(false) };
            if !sources.service(&service).await?.is_some_and(|state| state.is_steady()) {
                return Ok(false);
            }
        }
        Ok(true)
    };
    within(BUDGET, all_steady).await.unwrap_or(false)
}

pub async fn why_tasks_stop(sources: &impl Sources, service: &Service, since: Time) -> Vec<String> {
    let (state, tasks) = tokio::join!(sources.service(service), sources.stopped_tasks(service));
    let mut tasks = tasks.unwrap_or_default();
    // Tasks that ECS stopped to make way for new ones say nothing about the failure.
    tasks.retain(|task| {
        task.stopped.is_none_or(|time| time >= since - TimeDelta::hours(1))
            && !task.reason.starts_with("Scaling activity initiated")
    });
    tasks.sort_by_key(|task| std::cmp::Reverse(task.stopped));
    let mut reasons: Vec<(String, usize)> = Vec::new();
    for task in tasks {
        let reason = if task.containers.is_empty() {
            task.reason.to_string()
        } else {
            format!("{} ({})", task.reason, joined(&task.containers, "; "))
        };
        match reasons.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, count)) => *count += 1,
            None => reasons.push((reason, 1)),
        }
    }
    let stopped = |(reason, count): (String, usize)| format!("{} stopped: {reason}", counted(count, "task"));
    let mut lines: Vec<String> = reasons.into_iter().take(MAX_REASONS).map(stopped).collect();
    if let Ok(Some(state)) = state {
        lines.push(format!(
            "ECS now shows {} of {} tasks running and {} pending.",
            state.running, state.desired, state.pending
        ));
        lines.extend(state.latest_event.map(|event| format!("Latest service event: {event}")));
    }
    lines
}
