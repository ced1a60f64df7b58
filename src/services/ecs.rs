//! Why an ECS service's tasks stop, and whether the service is steady.

use crate::catalogue::Cause;
use crate::diagnosis::{Failure, Resource};
use crate::model::Time;
use crate::text::{Masked, Unmasked};

pub const ECS_SERVICE: &str = "AWS::ECS::Service";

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
    pub latest_event: Option<Masked>,
}

pub struct StoppedTask {
    pub stopped: Option<Time>,
    pub reason: Masked,
    /// How each container that failed ended.
    pub containers: Vec<Masked>,
}

impl Service {
    /// A failed create can have no physical id, and then the reason may hold the ARN.
    pub fn of(resource: &Resource, reason: &Unmasked) -> Option<Self> {
        if resource.resource_type != ECS_SERVICE {
            return None;
        }
        let named = |text: &Unmasked| {
            let path = text.expose().split_once(":service/")?.1.split([' ', '\'', '"']).next()?;
            let (path, cluster) = path.split_once('|').unwrap_or((path, ""));
            // An ARN in the old form names no cluster. Guessing one could show another service as steady.
            let (cluster, name) = path.split_once('/').unwrap_or((cluster, path));
            (!cluster.is_empty()).then(|| Self {
                region: resource.stack.region().into(),
                cluster: cluster.into(),
                name: name.into(),
            })
        };
        resource.physical_id.as_ref().and_then(named).or_else(|| named(reason))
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

/// Retrying such a blocker blindly can lock the stack for three hours.
pub fn is_unsteady_service(blocker: &Failure) -> bool {
    blocker.cause == Cause::NotStabilized && blocker.resource.resource_type == ECS_SERVICE
}
