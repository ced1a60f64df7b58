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

pub struct ServiceState {
    pub active: bool,
    pub desired: i32,
    pub running: i32,
    pub pending: i32,
    pub deployments: usize,
    /// True if a rollout is in progress or has failed.
    pub unfinished_rollout: bool,
    pub latest_event: Option<Masked>,
}

pub struct StoppedTask {
    pub stopped: Option<Time>,
    pub reason: Masked,
    /// A description of how each failed container ended.
    pub containers: Vec<Masked>,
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
        let has_one_deployment = self.deployments == 1 && !self.unfinished_rollout;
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

#[cfg(test)]
mod tests {
    use super::*;

    const STEADY: ServiceState = ServiceState {
        active: true,
        desired: 2,
        running: 2,
        pending: 0,
        deployments: 1,
        unfinished_rollout: false,
        latest_event: None,
    };

    #[test]
    fn a_service_is_ready_only_with_one_finished_deployment_and_all_its_tasks() {
        assert_eq!(STEADY.readiness(), Readiness::Ready);
        assert_eq!(ServiceState { desired: 0, running: 0, ..STEADY }.readiness(), Readiness::Ready);
        assert_eq!(ServiceState { running: 0, ..STEADY }.readiness(), Readiness::Down);
        assert_eq!(ServiceState { active: false, ..STEADY }.readiness(), Readiness::CannotTell);
        for state in [
            ServiceState { running: 1, ..STEADY },
            ServiceState { pending: 1, ..STEADY },
            ServiceState { deployments: 2, ..STEADY },
            ServiceState { unfinished_rollout: true, ..STEADY },
        ] {
            assert_eq!(state.readiness(), Readiness::NotYet);
        }
    }

    #[test]
    fn stopped_tasks_are_counted_by_reason_and_those_stopped_by_scaling_are_left_out() {
        let task = |reason| StoppedTask {
            stopped: None,
            reason: Masked::new(reason),
            containers: vec![Masked::new("web exited with 137")],
        };
        let tasks =
            ["Scaling activity initiated by deployment", "Essential container exited", "Essential container exited"];
        assert_eq!(
            evidence(Some(ServiceState { running: 0, ..STEADY }), tasks.map(task).into(), Time::default()),
            [
                "2 tasks stopped: Essential container exited (web exited with 137)",
                "ECS now shows 0 of 2 tasks running and 0 pending. The service is down."
            ]
        );
    }
}
