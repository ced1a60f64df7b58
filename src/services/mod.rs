//! What is known about the services behind particular resource types, one file each.

pub mod ecs;
mod lambda;

pub use lambda::log_group;

use crate::diagnosis::{Failure, Resource};
use crate::text::Unmasked;

/// A resource that its own service can be asked about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Ecs(ecs::Service),
}

/// Whether a resource has settled, so that a rollback could go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    NotYet,
    CannotTell,
}

/// How a report speaks of a blocker that must settle before any attempt.
pub struct MustSettle {
    /// Completes "will continue the rollback if ...".
    pub sign: &'static str,
    /// Completes "... within 60 minutes".
    pub no_sign: &'static str,
    pub why: &'static str,
}

impl Target {
    pub fn of(resource: &Resource, reason: &Unmasked) -> Option<Self> {
        ecs::Service::of(resource, reason).map(Self::Ecs)
    }

    /// The `${names}` that it gives the advice.
    pub fn variables(&self) -> Vec<(&'static str, &str)> {
        match self {
            Self::Ecs(service) => service.variables(),
        }
    }
}

pub fn must_settle(blocker: &Failure) -> Option<&'static MustSettle> {
    ecs::must_settle(blocker)
}
