//! The signs that a resource in progress will not succeed unless someone steps in. Each kind of resource has a file.
//!
//! A false alarm makes someone cancel a good deployment, so an answer that is missing or unclear is never a sign.

pub mod custom_resource;
pub mod ecs_service;
#[cfg(test)]
mod tests;

use chrono::TimeDelta;

use crate::diagnosis::{Doom, Resource};
use crate::model::Time;
use crate::text::format_duration;

/// A service's clock and CloudFormation's can differ by this much.
const CLOCK_SKEW: TimeDelta = TimeDelta::seconds(5);

/// A doom, with the lines of evidence that show it.
#[derive(Debug)]
pub struct DoomSigns {
    pub doom: Doom,
    pub evidence: Vec<String>,
}

/// A resource in progress, of a kind that has signs.
pub enum Suspect<'a> {
    EcsService(ecs_service::Rollout<'a>),
    CustomResource(custom_resource::Request<'a>),
}

impl<'a> Suspect<'a> {
    /// Returns `None` if no signs are known for the resource, or none could show yet.
    pub fn of(resource: &'a Resource, now: Time) -> Option<Self> {
        let rollout = ecs_service::Rollout::of(resource, now).map(Self::EcsService);
        rollout.or_else(|| custom_resource::Request::of(resource, now).map(Self::CustomResource))
    }
}

/// Says how long CloudFormation would go on with a wait that began at `began`, and that it ends after `limit`.
fn rest_of_wait(began: Time, limit: TimeDelta, now: Time) -> String {
    let (end, length) = (began + limit, format_duration(limit));
    if now < end {
        format!("CloudFormation would go on waiting until about {:.5} UTC, {length} in all.", end.time().to_string())
    } else {
        format!("CloudFormation has already waited for longer than the usual {length}.")
    }
}
