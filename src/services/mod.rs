//! What is known about the services behind particular resource types, one file each.

pub mod cloudtrail;
pub mod ecs;
pub mod iam;
mod lambda;
pub mod log_errors;

pub use lambda::log_group;

use crate::diagnosis::Failure;
use crate::model::stable_hash;

/// Something about a blocker that another service can be asked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Probe {
    /// Whether it is steady.
    Ecs(ecs::Service),
    /// Whether it has settled. The adapter knows which types it can ask about.
    Resource(Physical),
    /// Whether it has been granted.
    Permission(iam::Permission),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Physical {
    pub resource_type: String,
    pub region: String,
    pub id: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    NotYet,
    /// Not yet, and it serves nobody meanwhile.
    Down,
    /// A throttle, a 5xx or a time-out.
    NoAnswer,
    CannotTell,
}

/// How a report speaks of a blocker that is never retried blindly.
pub struct MustSettle {
    /// Completes "will continue the rollback if ...".
    pub sign: &'static str,
    /// Completes "... within 60 minutes".
    pub no_sign: &'static str,
    pub cannot_tell: &'static str,
    pub why: &'static str,
}

impl Probe {
    /// `None` where the blocker's events do not say which resource it is.
    pub fn of(blocker: &Failure) -> Option<Self> {
        let resource = &blocker.resource;
        if resource.resource_type == ecs::SERVICE {
            return ecs::Service::of(resource, &blocker.reason).map(Self::Ecs);
        }
        Some(Self::Resource(Physical {
            resource_type: resource.resource_type.to_string(),
            region: resource.stack.region().to_owned(),
            id: resource.physical_id.as_ref()?.expose().to_owned(),
        }))
    }

    /// Its name in the ledger, which must not change between releases. A physical id can hold a secret.
    pub fn key(&self) -> String {
        stable_hash(&match self {
            Self::Ecs(service) => format!("{} {}", service.cluster, service.name),
            Self::Resource(resource) => format!("{} {}", resource.resource_type, resource.id),
            Self::Permission(right) => {
                format!("{} {} {}", right.principal, right.action, right.resource.as_deref().unwrap_or("*"))
            }
        })
    }
}

impl Readiness {
    pub fn is_not_yet(self) -> bool {
        matches!(self, Self::NotYet | Self::Down)
    }
}

/// Set for a blocker whose service must show it ready before any attempt.
pub fn must_settle(blocker: &Failure) -> Option<&'static MustSettle> {
    ecs::must_settle(blocker)
}

/// Whether it cannot settle until the rollback goes on, so that waiting for it would be for ever.
pub fn cannot_settle(blocker: &Failure) -> bool {
    blocker.resource.resource_type == ecs::SERVICE && must_settle(blocker).is_none()
}
