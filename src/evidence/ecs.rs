//! Why an ECS service's tasks stop, and whether the service is steady.

use chrono::TimeDelta;

use super::{BUDGET, Sources};
use crate::decision::is_unsteady_service;
use crate::diagnosis::{Failure, Resource};
use crate::history::Time;
use crate::ports::within;

pub const ECS_SERVICE: &str = "AWS::ECS::Service";
const MAX_REASONS: usize = 3;

#[derive(Debug, PartialEq, Eq)]
pub struct Service {
    pub region: String,
    pub cluster: String,
    pub name: String,
}

pub struct ServiceState {
    pub active: bool,
    pub desired: i32,
    pub running: i32,
    pub pending: i32,
    pub deployments: usize,
    /// A rollout is in progress or has failed.
    pub unfinished_rollout: bool,
    pub latest_event: Option<String>,
}

pub struct StoppedTask {
    pub stopped: Option<Time>,
    pub reason: String,
    /// How each container that failed ended.
    pub containers: Vec<String>,
}

impl Service {
    /// A failed create can have no physical id, and then the reason may hold the ARN.
    pub fn of(resource: &Resource, reason: &str) -> Option<Self> {
        if resource.resource_type != ECS_SERVICE {
            return None;
        }
        let named = |text: &str| {
            let path = text.split_once(":service/")?.1.split([' ', '\'', '"']).next()?;
            let (path, cluster) = path.split_once('|').unwrap_or((path, ""));
            // An ARN in the old form names no cluster. Guessing one could show another service as steady.
            let (cluster, name) = path.split_once('/').unwrap_or((cluster, path));
            (!cluster.is_empty()).then(|| Self {
                region: resource.stack.region().into(),
                cluster: cluster.into(),
                name: name.into(),
            })
        };
        resource.physical_id.as_deref().and_then(named).or_else(|| named(reason))
    }
}

impl ServiceState {
    pub fn is_steady(&self) -> bool {
        self.active
            && self.deployments == 1
            && !self.unfinished_rollout
            && self.pending == 0
            && self.running == self.desired
    }
}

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
            task.reason
        } else {
            format!("{} ({})", task.reason, task.containers.join("; "))
        };
        match reasons.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, count)) => *count += 1,
            None => reasons.push((reason, 1)),
        }
    }
    let stopped =
        |(reason, count): (String, usize)| format!("{} stopped: {reason}", crate::report::counted(count, "task"));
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
