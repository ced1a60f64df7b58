//! One invocation: its time, its leases and its tries at one stack.

use std::time::Duration;

use anyhow::{Context, Result};
use chrono::TimeDelta;
use tokio::time::{Instant, sleep};
use tracing::{Instrument, info_span};

use super::Reading;
use super::gather::Turn;
use super::ledger::Lease;
use crate::assess::Policy;
use crate::model::{StackId, Time};
use crate::report::Topic;

/// Kept back from reading, so that there is always time to report.
pub const TO_REPORT: Duration = Duration::from_secs(15);
/// How often to start over after a lost race or lagging events, before leaving it to the sweep.
const ROUNDS: usize = 3;

pub struct Run<'a> {
    pub policy: &'a Policy,
    lease: Lease,
    deadline: Instant,
    /// Shrinks each reserve when the function has been given less than a minute.
    scale: f64,
    /// Set where several stacks are read at once.
    turn: Option<Turn>,
    /// The topics whose digest would name only this run's stack, and that get its report instead.
    in_place_of_digest: Vec<Topic>,
}

/// How a run that did not fail left a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// The ledger has it down for a later sweep.
    LookAgain,
}

impl Outcome {
    pub fn of(look_again: Option<Time>) -> Self {
        if look_again.is_some() { Self::LookAgain } else { Self::Done }
    }
}

impl<'a> Run<'a> {
    pub fn new(policy: &'a Policy, request: &str, now: Time, deadline: Time) -> Self {
        let time = (deadline - now).to_std().unwrap_or_default();
        let lease = Lease {
            // Lambda's retry of an event has the same request id.
            owner: format!("{request}/{:08x}", fastrand::u32(..)),
            // Lambda kills us at the deadline, so a lease need last no longer.
            until: deadline + TimeDelta::seconds(2),
        };
        let scale = (time.as_secs_f64() / 60.0).min(1.0);
        Self { policy, lease, deadline: Instant::now() + time, scale, turn: None, in_place_of_digest: Vec::new() }
    }

    pub(super) fn is_for_an_event(&self) -> bool {
        self.turn.is_none()
    }

    pub(super) fn lease(&self) -> &Lease {
        &self.lease
    }

    /// The time left once `reserve` is kept back.
    pub(super) fn budget(&self, reserve: Duration) -> Duration {
        (self.deadline - Instant::now()).saturating_sub(reserve.mul_f64(self.scale))
    }

    pub(super) fn reading(&self) -> Reading<'_> {
        Reading { budget: self.budget(TO_REPORT), turn: self.turn.as_ref() }
    }

    /// For one region's work, which has to leave `reserve` to what follows it.
    pub(super) fn leaving(&self, reserve: Duration) -> Self {
        let deadline = Instant::now() + self.budget(reserve);
        Self {
            deadline,
            lease: self.lease.clone(),
            turn: Some(Turn::default()),
            in_place_of_digest: Vec::new(),
            ..*self
        }
    }

    pub(super) fn sending_in_place_of_digest(self, topics: Vec<Topic>) -> Self {
        Self { in_place_of_digest: topics, ..self }
    }

    pub(super) fn in_place_of_digest(&self) -> &[Topic] {
        &self.in_place_of_digest
    }
}

pub enum Round {
    Over(Outcome),
    /// Another run got there first, or the events lag. A moment later it may be different.
    StartOver,
}

/// `None` if even the last round had to start over. `round` is told whether it is the last.
pub async fn in_rounds(stack: &StackId, round: impl AsyncFn(bool) -> Result<Round>) -> Result<Option<Outcome>> {
    let rounds = async {
        for nth in 1..=ROUNDS {
            match round(nth == ROUNDS).await.with_context(|| format!("stack {stack} in {}", stack.region()))? {
                Round::Over(outcome) => return Ok(Some(outcome)),
                Round::StartOver if nth < ROUNDS => sleep(Duration::from_millis(fastrand::u64(400..1200))).await,
                Round::StartOver => {}
            }
        }
        Ok(None)
    };
    rounds.instrument(info_span!("stack", stack = stack.arn())).await
}
