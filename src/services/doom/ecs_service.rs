//! An ECS service is doomed if its new deployment runs no task, and as many of that deployment's tasks have failed as
//! would trip ECS's circuit breaker, in more than one round of launches.
//!
//! The failed tasks are counted one by one. ECS's own `failedTasks` also counts a task that found no capacity, and
//! starts again from zero when a task runs for a moment before it crashes.

use chrono::TimeDelta;

use super::{CLOCK_SKEW, DoomSigns, rest_of_wait};
use crate::catalogue::Cause;
use crate::diagnosis::{Doom, Resource};
use crate::model::Time;
use crate::services::ecs::{BreakerThreshold, Service, ServiceDeployment, ServiceState, StoppedTask, stop_reasons};
use crate::text::{Unmasked, counted, joined};

/// How long CloudFormation usually waits for a service to become steady.
const STABILIZATION_TIMEOUT: TimeDelta = TimeDelta::hours(3);
/// With one of these in its reason, a task lacked capacity, was throttled or met a fault in AWS, and a later one may
/// start.
const NOT_ITS_FAULT: [&str; 14] = [
    "capacity",
    "insufficient",
    "placement constraint",
    "no container instances",
    "limit on the number",
    "quota",
    "rate exceeded",
    "rate limit",
    "too many requests",
    "toomanyrequests",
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

    pub fn signs(&self, state: &ServiceState, mut stopped: Vec<StoppedTask>, is_rollback: bool) -> Option<DoomSigns> {
        let deployment = self.idle_deployment(state)?;
        stopped.retain(|task| task.deployment == deployment.id && has_failed(task));
        if stopped.len() < self.threshold(state)? || !has_failed_again(&stopped) {
            return None;
        }
        let others_running: i32 = state.deployments.iter().map(|deployment| deployment.running).sum();
        let trips_breaker =
            |breaker: BreakerThreshold| deployment.counted_failures >= breaker.tasks(deployment.desired);
        let wait = if state.breaker.is_some_and(trips_breaker) {
            "Its circuit breaker should end the wait within minutes.".to_owned()
        } else {
            rest_of_wait(self.began, STABILIZATION_TIMEOUT, self.now)
        };
        let doom = Doom {
            cause: Cause::DeploymentUnhealthy,
            headline: format!("the new tasks of {} keep failing", self.resource.short_id()),
            outlook: format!("{} {wait}", self.what_serves(state, others_running, is_rollback)),
            // A desired count of zero ends the wait, but would also stop any task that still serves.
            can_end_wait: others_running == 0,
        };
        let mut evidence = stop_reasons(stopped);
        evidence.push(format!("The new deployment runs 0 of {}.", tasks(deployment.desired)));
        Some(DoomSigns { doom, evidence })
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

    fn what_serves(&self, state: &ServiceState, others_running: i32, is_rollback: bool) -> String {
        if others_running > 0 && is_rollback {
            format!("An earlier deployment, which may be the one that failed, still runs {}.", tasks(others_running))
        } else if others_running > 0 {
            format!("The old version still serves, with {}.", tasks(others_running))
        } else if self.resource.is_being_created() {
            "The service is new, so there is no old version.".to_owned()
        } else if self.is_since_start(state.created) {
            "This update replaces the service, and has not deleted the old one.".to_owned()
        } else {
            "No task of any version runs, so the service is down.".to_owned()
        }
    }
}

fn has_failed(task: &StoppedTask) -> bool {
    task.failed_after_starting() || (task.stop_code == "TaskFailedToStart" && !may_start_later(&task.explanation()))
}

fn may_start_later(explanation: &str) -> bool {
    // The user chose the words in an ARN or in an image's name, so those say nothing about the failure.
    let is_name = |word: &&str| word.contains('/') || word.contains("arn:");
    let words = joined(explanation.split(' ').filter(|word| !is_name(word)), " ");
    // A lack of memory, CPU or ports is written in capitals, which tells it from a denial "on resource:".
    let lacks_a_resource = words.contains("RESOURCE:");
    let words = words.to_lowercase();
    lacks_a_resource || NOT_ITS_FAULT.iter().any(|sign| words.contains(sign))
}

/// True if one of the tasks was started after another had stopped. ECS starts many at once, and one passing fault can
/// fail them all.
fn has_failed_again(failed: &[StoppedTask]) -> bool {
    let first_stop = failed.iter().filter_map(|task| task.stopped).min();
    first_stop.is_some_and(|stop| failed.iter().any(|task| task.created >= Some(stop)))
}

fn tasks(count: i32) -> String {
    counted(count.try_into().unwrap_or_default(), "task")
}
