//! Looks at one stack as it is now, and does what is left to do.
//!
//! Safe to run any number of times, in any order and concurrently. The case is read before the
//! history and claimed by compare-and-swap, so nothing is done on a view that another run has overtaken.

mod act;
mod drift;
mod plan;
mod tell;
mod unrecorded;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use chrono::TimeDelta;
pub use drift::reconcile_drift;
use plan::{News, Plan};
pub use tell::publish;
use tokio::time::sleep;

use crate::decision::{Attempts, Decision};
use crate::diagnosis::{Diagnosis, diagnose};
use crate::evidence::services_are_steady;
use crate::gather::gather;
use crate::history::{Gap, Stack, Time, Tree};
use crate::ledger::{Case, Stored, Subject};
use crate::policy::Policy;
use crate::ports::{Account, within};

/// Kept back from reading, so that there is always time to report.
const TO_REPORT: Duration = Duration::from_secs(15);
/// How often to start over after a lost race or lagging events, before leaving it to a retry or the sweep.
const ROUNDS: usize = 3;

/// One invocation.
pub struct Run<'a, A> {
    pub account: &'a A,
    pub policy: &'a Policy,
    deadline: Time,
    /// Shrinks each reserve when the function has been given less than a minute.
    scale: f64,
}

/// Why we look at a stack. `stack` is only hearsay, used when the stack itself cannot be read.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub stack: Stack,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Event { time: Option<Time> },
    Sweep,
}

enum Round {
    Done,
    Again(&'static str),
}

const RACED: Round = Round::Again("another invocation is working on it");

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

pub async fn reconcile(run: &Run<'_, impl Account>, sighting: &Sighting) -> Result<()> {
    in_rounds(async |is_last| round(run, sighting, is_last).await)
        .await
        .with_context(|| describe_subject(&sighting.stack.id))
}

fn describe_subject(stack: &crate::history::StackId) -> String {
    format!("stack {stack} in {}", stack.region())
}

async fn in_rounds(round: impl AsyncFn(bool) -> Result<Round>) -> Result<()> {
    for nth in 1..=ROUNDS {
        match round(nth == ROUNDS).await? {
            Round::Done => break,
            Round::Again(why) if nth == ROUNDS => bail!(why),
            Round::Again(_) => sleep(Duration::from_millis(fastrand::u64(400..1200))).await,
        }
    }
    Ok(())
}

async fn round(run: &Run<'_, impl Account>, sighting: &Sighting, is_last: bool) -> Result<Round> {
    let account = run.account;
    let id = &sighting.stack.id;
    let key = Subject::Failures(id.clone()).key();
    // The sweep reads its case first, so that closing it cannot erase a newer failure's work.
    let swept = if sighting.source == Source::Sweep { Some(Stored::load(account, &key).await?) } else { None };
    let described =
        if run.policy.ignores(id) { Ok(None) } else { within(run.budget(TO_REPORT), account.describe(id)).await };
    let (stack, unreadable) = match described {
        Ok(stack) => (stack, None),
        Err(error) => (
            Some(sighting.stack.clone()),
            Some(Gap::Unreadable { stack: id.clone(), passing: error.is_passing(), why: error.detail }),
        ),
    };
    // A nested stack's root has an event of its own. A stack that has moved on needs nothing.
    let Some(stack) = stack.filter(|stack| stack.root.is_none() && stack.has_incident()) else {
        if let Some(gap) = unreadable {
            bail!(gap);
        }
        return close(run, swept).await;
    };

    let case = match swept {
        Some(case) => Ok(case),
        None => Stored::load(account, &key).await,
    };
    if let Some(case) = case.as_ref().ok().map(|case| &case.value).filter(|case: &&Case| case.is_leased(account.now()))
    {
        return Ok(if case.seen == Some(stack.fingerprint()) { Round::Done } else { RACED });
    }

    let tree = match unreadable {
        Some(gap) => Tree { gaps: vec![gap], ..Tree::default() },
        None => gather(account, &stack, run.budget(TO_REPORT)).await,
    };
    let mut diagnosis = diagnose(&stack, &tree, account.now());
    drop(tree);
    if !is_last && diagnosis.gaps.iter().any(|gap| matches!(gap, Gap::Lagging(_))) {
        return Ok(Round::Again("its events lag behind its status"));
    }

    let mut case = match case {
        Ok(case) => case,
        Err(error) => return unrecorded::alert(run, sighting.source, &stack, &mut diagnosis, error).await,
    };
    let plan = plan_for(run, sighting.source, &stack, &diagnosis, &case.value).await;
    match act::claim(run, &mut case, &stack, &plan).await {
        Ok(true) => act::carry_out(run, case, &stack, &mut diagnosis, plan).await.map(|()| Round::Done),
        Ok(false) => Ok(RACED),
        Err(error) if plan.is_silent(&case.value, &account.topics()) => Err(error),
        Err(error) => unrecorded::alert(run, sighting.source, &stack, &mut diagnosis, error).await,
    }
}

async fn plan_for(
    run: &Run<'_, impl Account>,
    source: Source,
    stack: &Stack,
    diagnosis: &Diagnosis,
    case: &Case,
) -> Plan {
    let attempts = Attempts::count(&diagnosis.continues, &case.attempts);
    let make = |steady| {
        Plan::new(&plan::Facts {
            source,
            stack,
            diagnosis,
            attempts,
            case,
            policy: run.policy,
            now: run.account.now(),
            steady,
        })
    };
    let plan = make(false);
    let awaits_service = matches!(plan.news, Some(News::Failed(Decision::AwaitService { .. })));
    if awaits_service && run.policy.gathers_evidence && services_are_steady(run.account, &diagnosis.blockers).await {
        make(true)
    } else {
        plan
    }
}

/// Stops the sweep from looking at a stack that no longer needs it.
async fn close(run: &Run<'_, impl Account>, case: Option<Stored<Case>>) -> Result<Round> {
    let Some(mut case) = case.filter(|case| case.value.due.is_some() && !case.value.is_leased(run.account.now()))
    else {
        return Ok(Round::Done);
    };
    case.value.due = None;
    Ok(if case.save(run.account).await? { Round::Done } else { RACED })
}
