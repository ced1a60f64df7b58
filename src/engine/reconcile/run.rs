//! One invocation: its time, and its tries at one stack.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use chrono::TimeDelta;
use tokio::time::sleep;

use crate::assess::Policy;
use crate::model::{StackId, Time};
use crate::ports::Account;

/// How often to start over after a lost race or lagging events, before leaving it to a retry or the sweep.
const ROUNDS: usize = 3;

pub struct Run<'a, A> {
    pub account: &'a A,
    pub policy: &'a Policy,
    deadline: Time,
    /// Shrinks each reserve when the function has been given less than a minute.
    scale: f64,
}

impl<'a, A: Account> Run<'a, A> {
    pub fn new(account: &'a A, policy: &'a Policy, deadline: Time) -> Self {
        let scale = ((deadline - account.now()).as_seconds_f64() / 60.0).clamp(0.0, 1.0);
        Self { account, policy, deadline, scale }
    }

    /// The time left once `reserve` is kept back.
    pub fn budget(&self, reserve: Duration) -> Duration {
        (self.deadline - self.account.now()).to_std().unwrap_or_default().saturating_sub(reserve.mul_f64(self.scale))
    }

    /// For work that has to leave `reserve` to what follows it.
    pub fn leaving(&self, reserve: Duration) -> Self {
        Self { deadline: self.account.now() + self.budget(reserve), ..*self }
    }

    /// Lambda kills us at the deadline, so a lease need last no longer.
    pub fn lease(&self) -> Time {
        self.deadline + TimeDelta::seconds(2)
    }
}

pub enum Round {
    Done,
    Again(&'static str),
}

pub const RACED: Round = Round::Again("another invocation is working on it");

/// `round` is told whether it is the last.
pub async fn in_rounds(stack: &StackId, round: impl AsyncFn(bool) -> Result<Round>) -> Result<()> {
    let about = || format!("stack {stack} in {}", stack.region());
    for nth in 1..=ROUNDS {
        match round(nth == ROUNDS).await.with_context(about)? {
            Round::Done => break,
            Round::Again(why) if nth == ROUNDS => return Err(anyhow!(why).context(about())),
            Round::Again(_) => sleep(Duration::from_millis(fastrand::u64(400..1200))).await,
        }
    }
    Ok(())
}
