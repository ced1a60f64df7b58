//! What is known about the services behind particular resource types, one file each.

pub mod cloudtrail;
pub mod doom;
pub mod ecs;
pub mod iam;
pub mod lambda;
mod log_errors;
pub mod log_summary;

pub use lambda::log_group;
pub use log_summary::{LogDetail, LogEvent};

use crate::diagnosis::Failure;
use crate::model::stable_hash;

/// A question about a blocker that another AWS service can answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Probe {
    /// Asks whether an ECS service is steady.
    Ecs(ecs::Service),
    /// Asks whether a resource has settled. `aws::probes` knows which resource types can be asked about.
    Resource(PhysicalResource),
    /// Asks whether a permission has been granted.
    Permission(iam::Permission),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PhysicalResource {
    pub resource_type: String,
    pub region: String,
    pub id: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    NotYet,
    /// The resource is not ready, and is serving no traffic in the meantime.
    Down,
    /// The probe was throttled, got a 5xx error or timed out.
    NoAnswer,
    CannotTell,
}

/// The wording that a report uses for a blocker that must be seen to have settled before any attempt.
pub struct MustSettle {
    /// The condition for an attempt. It completes "will continue the rollback if ...".
    pub sign: &'static str,
    /// Says that the condition was not met. It completes "... within 60 minutes".
    pub no_sign: &'static str,
    /// Says that cfn-medic cannot check the condition.
    pub cannot_tell: &'static str,
    /// Says why an attempt without the check is harmful.
    pub why: &'static str,
}

impl Probe {
    /// Returns the probe for a blocker, or `None` if the blocker's events do not identify the physical resource.
    pub fn of(blocker: &Failure) -> Option<Self> {
        let resource = &blocker.resource;
        if resource.resource_type == ecs::SERVICE {
            return ecs::Service::of(resource, &blocker.reason).map(Self::Ecs);
        }
        Some(Self::Resource(PhysicalResource {
            resource_type: resource.resource_type.to_string(),
            region: resource.stack.region().to_owned(),
            id: resource.physical_id.as_ref()?.expose().to_owned(),
        }))
    }

    /// Returns the probe's key in the ledger, which must not change between releases. The key is a hash, because a
    /// physical id can hold a secret.
    pub fn key(&self) -> String {
        stable_hash(&match self {
            Self::Ecs(service) => format!("{} {}", service.cluster, service.name),
            Self::Resource(resource) => format!("{} {}", resource.resource_type, resource.id),
            Self::Permission(permission) => {
                format!(
                    "{} {} {}",
                    permission.principal,
                    permission.action,
                    permission.resource.as_deref().unwrap_or("*")
                )
            }
        })
    }
}

impl Readiness {
    pub fn is_not_yet(self) -> bool {
        matches!(self, Self::NotYet | Self::Down)
    }
}

/// Returns the report's wording if the blocker's service must show it ready before any attempt, and otherwise `None`.
pub fn must_settle(blocker: &Failure) -> Option<&'static MustSettle> {
    ecs::must_settle(blocker)
}

/// True if the blocker cannot settle until the rollback continues, so that a wait for it would never end.
pub fn cannot_settle(blocker: &Failure) -> bool {
    blocker.resource.resource_type == ecs::SERVICE && must_settle(blocker).is_none()
}
