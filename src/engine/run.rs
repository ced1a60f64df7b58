//! A run is one invocation of the function. This file has its lease and its time budget.

use std::time::Duration;

use chrono::TimeDelta;
use tokio::time::Instant;

use super::ReadLimits;
use super::gather::TreeLock;
use super::ledger::Lease;
use crate::alerts::Destinations;
use crate::assess::Policy;
use crate::model::Time;
use crate::ports::Topics;
use crate::report::TopicSet;

/// Reading stops when this much time is left, so that there is always time to send the alert.
pub const RESERVE_FOR_ALERT: Duration = Duration::from_secs(15);

pub struct Run<'a> {
    pub policy: &'a Policy,
    lease: Lease,
    deadline: Instant,
    /// If the function has been given less than a minute, every reserve shrinks by this factor.
    scale: f64,
    /// Set in a sweep, which reads several stacks at once.
    tree_lock: Option<TreeLock>,
    in_place_of_digest: TopicSet,
}

impl<'a> Run<'a> {
    pub fn new(policy: &'a Policy, request: &str, now: Time, deadline: Time) -> Self {
        let time = (deadline - now).to_std().unwrap_or_default();
        let lease = Lease {
            // Lambda's retry of an event has the same request id, so the id alone would not tell the two apart.
            owner: format!("{request}/{:08x}", fastrand::u32(..)),
            // Lambda kills the function at the deadline, so a lease need last no longer.
            until: deadline + TimeDelta::seconds(2),
        };
        let scale = (time.as_secs_f64() / 60.0).min(1.0);
        let deadline = Instant::now() + time;
        Self { policy, lease, deadline, scale, tree_lock: None, in_place_of_digest: TopicSet::new() }
    }

    pub(super) fn lease(&self) -> &Lease {
        &self.lease
    }

    /// Returns the time that is left once `reserve` is kept back.
    pub(super) fn budget(&self, reserve: Duration) -> Duration {
        (self.deadline - Instant::now()).saturating_sub(reserve.mul_f64(self.scale))
    }

    /// Returns the time that is left for reading a subject.
    pub(super) fn read_budget(&self) -> Duration {
        self.budget(RESERVE_FOR_ALERT)
    }

    pub(super) fn reading(&self) -> ReadLimits<'_> {
        ReadLimits { budget: self.read_budget(), tree_lock: self.tree_lock.as_ref() }
    }

    pub(super) fn destinations(&self, sns: &impl Topics) -> Destinations {
        Destinations { configured: sns.topics(), in_place_of_digest: self.in_place_of_digest.clone() }
    }

    /// Returns a run for one part of a sweep. It ends early enough to leave `reserve` to the parts that follow.
    pub(super) fn part_of_sweep(&self, reserve: Duration, in_place_of_digest: TopicSet) -> Self {
        Self {
            deadline: Instant::now() + self.budget(reserve),
            lease: self.lease.clone(),
            tree_lock: Some(TreeLock::default()),
            in_place_of_digest,
            ..*self
        }
    }
}
