//! An ECS service is doomed if its new deployment runs no task, and as many of that deployment's tasks have failed as
//! would trip ECS's circuit breaker.
//!
//! The failed tasks are counted one by one. ECS's own `failedTasks` also counts a task that found no capacity, and
//! starts again from zero when a task runs for a moment before it crashes.

use chrono::TimeDelta;

use super::{CLOCK_SKEW, Signs, rest_of_wait};
use crate::catalogue::Cause;
use crate::diagnosis::{Doom, Resource};
use crate::model::Time;
use crate::services::ecs::{BreakerThreshold, Service, ServiceDeployment, ServiceState, StoppedTask, stop_reasons};
use crate::text::{Unmasked, counted};

/// How long CloudFormation usually waits for a service to become steady.
const STABILIZATION_TIMEOUT: TimeDelta = TimeDelta::hours(3);
/// With one of these words in its reason, a task lacked capacity or met a fault in AWS, and a later one may start.
const NOT_ITS_FAULT: [&str; 12] = [
    "capacity",
    "insufficient",
    "resource:",
    "placement",
    "no container instances",
    "limit on the number",
    "quota",
    "rate exceeded",
    "throttl",
    "internalerror",
    "network interface provisioning",
    "eni provisioning",
];

/// CloudFormation's create or update of an ECS service.
pub struct Rollout<'a> {
    pub service: Service,
    resource: &'a Resource,
    began: Time,
    now: Time,
}

impl<'a> Rollout<'a> {
    pub fn of(resource: &'a Resource, now: Time) -> Option<Self> {
        if !resource.is_being_created() && !resource.is_being_updated() {
            return None;
        }
        let service = Service::of(resource, &Unmasked::default())?;
        Some(Self { service, resource, began: resource.began.known()?, now })
    }

    /// Returns how many failed tasks would doom the service. Returns `None` if no number of them would.
    pub fn threshold(&self, state: &ServiceState) -> Option<usize> {
        let desired = self.idle_deployment(state)?.desired;
        // A team that has raised its breaker's threshold expects that many failures.
        let configured = state.breaker.map_or(0, |breaker| breaker.tasks(desired));
        Some(BreakerThreshold::DEFAULT.tasks(desired).max(configured))
    }

    pub fn signs(&self, state: &ServiceState, mut stopped: Vec<StoppedTask>) -> Option<Signs> {
        let deployment = self.idle_deployment(state)?;
        stopped.retain(|task| task.deployment == deployment.id && has_failed(task));
        if stopped.len() < self.threshold(state)? {
            return None;
        }
        let others_running: i32 = state.deployments.iter().map(|deployment| deployment.running).sum();
        let wait = if state.breaker.is_some() {
            "Its circuit breaker should end the wait within minutes.".to_owned()
        } else {
            rest_of_wait(self.began, STABILIZATION_TIMEOUT, self.now)
        };
        let doom = Doom {
            cause: Cause::DeploymentUnhealthy,
            headline: format!("the new tasks of {} keep failing", self.resource.short_id()),
            outlook: format!("{} {wait}", self.what_serves(state, others_running)),
            // A desired count of zero ends the wait, but would also stop any task that still serves.
            can_end_wait: others_running == 0,
        };
        let mut evidence = stop_reasons(stopped);
        evidence.push(format!("The new deployment runs 0 of {}.", tasks(deployment.desired)));
        Some(Signs { doom, evidence })
    }

    /// Returns the deployment that this create or update started, if it should run tasks and runs none.
    fn idle_deployment<'s>(&self, state: &'s ServiceState) -> Option<&'s ServiceDeployment> {
        let primary = state.deployments.iter().find(|deployment| deployment.is_primary)?;
        let is_idle = primary.desired > 0 && primary.running == 0;
        (state.active && is_idle && self.is_since_start(primary.created) && !primary.id.is_empty()).then_some(primary)
    }

    fn is_since_start(&self, time: Option<Time>) -> bool {
        time.is_some_and(|time| time >= self.began - CLOCK_SKEW)
    }

    fn what_serves(&self, state: &ServiceState, others_running: i32) -> String {
        if others_running > 0 {
            format!("The old version still serves, with {}.", tasks(others_running))
        } else if self.resource.is_being_created() {
            "The service is new, so there is no old version.".to_owned()
        } else if self.is_since_start(state.created) {
            "It is to replace another service, which this update has not deleted.".to_owned()
        } else {
            "No task of the old version runs, so the service is down.".to_owned()
        }
    }
}

fn has_failed(task: &StoppedTask) -> bool {
    let words = task.explanation().to_lowercase();
    let cannot_start = task.stop_code == "TaskFailedToStart" && !NOT_ITS_FAULT.iter().any(|word| words.contains(word));
    cannot_start || task.failed_after_starting()
}

fn tasks(count: i32) -> String {
    counted(count.try_into().unwrap_or_default(), "task")
}
