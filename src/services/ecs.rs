//! Identifies the ECS service behind a resource, decides whether it is steady, and explains why its tasks stop.

use chrono::TimeDelta;

use super::{MustSettle, Readiness};
use crate::catalogue::Cause;
use crate::diagnosis::{Failure, Resource};
use crate::model::Time;
use crate::text::{Masked, Unmasked, counted, joined};

pub const SERVICE: &str = "AWS::ECS::Service";
const MAX_REASONS: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Service {
    pub region: String,
    pub cluster: String,
    pub name: String,
}

#[derive(Clone, Debug, Default)]
pub struct ServiceState {
    pub active: bool,
    pub desired: i32,
    pub running: i32,
    pub pending: i32,
    pub created: Option<Time>,
    pub deployments: Vec<ServiceDeployment>,
    /// It is `None` if the circuit breaker is off.
    pub breaker: Option<BreakerThreshold>,
    pub latest_event: Option<Masked>,
}

/// One version of a service, with the tasks that it runs.
#[derive(Clone, Debug, Default)]
pub struct ServiceDeployment {
    pub id: String,
    /// True for the deployment that ECS is rolling out, or has rolled out last.
    pub is_primary: bool,
    /// True if its rollout is in progress or has failed.
    pub is_unfinished: bool,
    pub created: Option<Time>,
    pub desired: i32,
    pub running: i32,
    /// The failed tasks that ECS counts towards the circuit breaker.
    pub counted_failures: usize,
}

/// How many failed tasks trip a circuit breaker.
#[derive(Clone, Copy, Debug)]
pub enum BreakerThreshold {
    Count(i32),
    /// A percentage of the desired count, but from 3 to 200 tasks.
    BoundedPercent(i32),
    UnboundedPercent(i32),
}

#[derive(Clone, Debug, Default)]
pub struct StoppedTask {
    pub arn: String,
    pub definition: String,
    /// The id of the service's deployment that started the task.
    pub deployment: String,
    pub created: Option<Time>,
    pub stopped: Option<Time>,
    pub stop_code: String,
    pub reason: Masked,
    /// The containers that failed come first.
    pub containers: Vec<Container>,
}

#[derive(Clone, Debug)]
pub struct Container {
    pub name: String,
    /// Says how the container failed, such as "web exited with 137".
    pub failure: Option<Masked>,
}

impl BreakerThreshold {
    pub const DEFAULT: Self = Self::BoundedPercent(50);

    pub fn tasks(self, desired: i32) -> usize {
        let share = |percent: i32| usize::try_from(desired.saturating_mul(percent)).unwrap_or_default().div_ceil(100);
        match self {
            Self::Count(count) => count.try_into().unwrap_or_default(),
            Self::BoundedPercent(percent) => share(percent).clamp(3, 200),
            Self::UnboundedPercent(percent) => share(percent),
        }
    }
}

impl StoppedTask {
    /// True if the task crashed or failed its health checks. A task that a person, scaling or a Spot interruption
    /// stopped has not failed.
    pub fn failed_after_starting(&self) -> bool {
        let is_unhealthy = self.stop_code == "ServiceSchedulerInitiated" && self.reason.contains("health check");
        is_unhealthy || self.stop_code == "EssentialContainerExited"
    }

    /// Returns the task's reason, followed by how its containers failed.
    pub fn explanation(&self) -> String {
        let failures = joined(self.containers.iter().filter_map(|container| container.failure.as_ref()), "; ");
        if failures.is_empty() { self.reason.to_string() } else { format!("{} ({failures})", self.reason) }
    }
}

impl Service {
    /// Returns the ECS service that the resource is. After a failed create the resource may have no physical id, so the
    /// reason is also searched for the service's ARN.
    pub fn of(resource: &Resource, reason: &Unmasked) -> Option<Self> {
        if resource.resource_type != SERVICE {
            return None;
        }
        let parse_arn = |text: &Unmasked| {
            let path = text.expose().split_once(":service/")?.1.split([' ', '\'', '"']).next()?;
            let (path, cluster) = path.split_once('|').unwrap_or((path, ""));
            // An ARN in the old format names no cluster. A guessed cluster could lead to another service of the same
            // name, which might be steady.
            let (cluster, name) = path.split_once('/').unwrap_or((cluster, path));
            (!cluster.is_empty()).then(|| Self {
                region: resource.stack.region().into(),
                cluster: cluster.into(),
                name: name.into(),
            })
        };
        resource.physical_id.as_ref().and_then(parse_arn).or_else(|| parse_arn(reason))
    }

    pub fn variables(&self) -> Vec<(&'static str, &str)> {
        vec![("cluster", &self.cluster), ("ecs_service", &self.name)]
    }
}

impl ServiceState {
    pub fn readiness(&self) -> Readiness {
        let has_one_deployment = matches!(&self.deployments[..], [only] if !only.is_unfinished);
        let has_its_tasks = self.pending == 0 && self.running == self.desired;
        if !self.active {
            Readiness::CannotTell
        } else if self.is_down() {
            Readiness::Down
        } else if has_one_deployment && has_its_tasks {
            Readiness::Ready
        } else {
            Readiness::NotYet
        }
    }

    fn is_down(&self) -> bool {
        self.desired > 0 && self.running == 0
    }
}

/// Returns the report's wording if the blocker is an ECS service that must be steady before an attempt. That applies to
/// only two causes, because after any other the rollback may never have restored the old version.
pub fn must_settle(blocker: &Failure) -> Option<&'static MustSettle> {
    let applies = matches!(blocker.cause(), Cause::NotStabilized | Cause::CredentialsExpired)
        && blocker.resource.resource_type == SERVICE;
    applies.then_some(&MustSettle {
        sign: "ECS shows the service steady",
        no_sign: "ECS has not shown the service steady",
        cannot_tell: "it cannot ask ECS whether the service is steady",
        why: "a blind retry can lock the stack for 3 hours",
    })
}

/// Returns lines that say why the service's tasks have stopped, and what state the service is in now. Tasks that
/// stopped more than an hour before `since` are left out.
pub fn evidence(state: Option<ServiceState>, mut tasks: Vec<StoppedTask>, since: Time) -> Vec<String> {
    // Tasks that ECS stopped to make way for new ones say nothing about the failure.
    tasks.retain(|task| {
        task.stopped.is_none_or(|time| time >= since - TimeDelta::hours(1))
            && !task.reason.starts_with("Scaling activity initiated")
    });
    let mut lines = stop_reasons(tasks);
    if let Some(state) = state {
        lines.push(format!(
            "ECS now shows {} of {} tasks running and {} pending.{}",
            state.running,
            state.desired,
            state.pending,
            if state.is_down() { " The service is down." } else { "" }
        ));
        if let Some(event) = state.latest_event {
            lines.push(format!("Latest service event: {event}"));
        }
    }
    lines
}

/// Returns a line for each of the latest reasons for which tasks stopped, with the number of those tasks.
pub fn stop_reasons(mut tasks: Vec<StoppedTask>) -> Vec<String> {
    tasks.sort_by_key(|task| std::cmp::Reverse(task.stopped));
    let mut reasons: Vec<(String, usize)> = Vec::new();
    for reason in tasks.iter().map(StoppedTask::explanation) {
        match reasons.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, count)) => *count += 1,
            None => reasons.push((reason, 1)),
        }
    }
    let stopped = |(reason, count): (String, usize)| format!("{} stopped: {reason}", counted(count, "task"));
    reasons.into_iter().take(MAX_REASONS).map(stopped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steady() -> ServiceState {
        let deployments = vec![ServiceDeployment::default()];
        ServiceState { active: true, desired: 2, running: 2, deployments, ..ServiceState::default() }
    }

    #[test]
    fn a_service_is_ready_only_with_one_finished_deployment_and_all_its_tasks() {
        assert_eq!(steady().readiness(), Readiness::Ready);
        assert_eq!(ServiceState { desired: 0, running: 0, ..steady() }.readiness(), Readiness::Ready);
        assert_eq!(ServiceState { running: 0, ..steady() }.readiness(), Readiness::Down);
        assert_eq!(ServiceState { active: false, ..steady() }.readiness(), Readiness::CannotTell);
        for state in [
            ServiceState { running: 1, ..steady() },
            ServiceState { pending: 1, ..steady() },
            ServiceState { deployments: vec![ServiceDeployment::default(); 2], ..steady() },
            ServiceState {
                deployments: vec![ServiceDeployment { is_unfinished: true, ..ServiceDeployment::default() }],
                ..steady()
            },
        ] {
            assert_eq!(state.readiness(), Readiness::NotYet);
        }
    }

    #[test]
    fn stopped_tasks_are_counted_by_reason_and_those_stopped_by_scaling_are_left_out() {
        let task = |reason| StoppedTask {
            reason: Masked::new(reason),
            containers: vec![Container { name: "web".into(), failure: Some(Masked::new("web exited with 137")) }],
            ..StoppedTask::default()
        };
        let tasks =
            ["Scaling activity initiated by deployment", "Essential container exited", "Essential container exited"];
        assert_eq!(
            evidence(Some(ServiceState { running: 0, ..steady() }), tasks.map(task).into(), Time::default()),
            [
                "2 tasks stopped: Essential container exited (web exited with 137)",
                "ECS now shows 0 of 2 tasks running and 0 pending. The service is down."
            ]
        );
    }
}
