//! Looks at one stack as it is now, and does what is left to do.
//!
//! Safe to run any number of times, in any order and concurrently. The case is read before the
//! history and claimed by compare-and-swap, so nothing is done on a view that another run has overtaken.

mod act;
mod drift;
mod plan;
mod run;
mod tell;
mod unrecorded;

use std::time::Duration;

use anyhow::Result;
pub use drift::reconcile_drift;
use plan::{Facts, News, Plan};
pub use run::Run;
use run::{RACED, Round, in_rounds};
pub use tell::publish;

use crate::assess::{Attempts, Decision};
use crate::diagnosis::{Diagnosis, diagnose};
use crate::engine::gather::{gather, unreadable};
use crate::engine::ledger::{Case, Stored, Subject};
use crate::engine::services_are_steady;
use crate::model::{Gap, Stack, Time, Tree};
use crate::ports::{Account, within};

/// Kept back from reading, so that there is always time to report.
const TO_REPORT: Duration = Duration::from_secs(15);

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

pub async fn reconcile(run: &Run<'_, impl Account>, sighting: &Sighting) -> Result<()> {
    in_rounds(&sighting.stack.id, async |is_last| round(run, sighting, is_last).await).await
}

async fn round(run: &Run<'_, impl Account>, sighting: &Sighting, is_last: bool) -> Result<Round> {
    let account = run.account;
    let key = Subject::Failures(sighting.stack.id.clone()).key();
    // The sweep reads its case first, so that closing it cannot erase a newer failure's work.
    let swept = if sighting.source == Source::Sweep { Some(Stored::load(account, &key).await?) } else { None };
    let Some((stack, gap)) = look(run, &sighting.stack).await? else {
        return close(run, swept).await;
    };
    let case: Result<Stored<Case>> = match swept {
        Some(case) => Ok(case),
        None => Stored::load(account, &key).await,
    };
    if let Ok(Stored { value: case, .. }) = &case
        && case.is_leased(account.now())
    {
        return Ok(if case.seen == Some(stack.fingerprint()) { Round::Done } else { RACED });
    }

    let tree = match gap {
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

/// The stack, if it is a root with an incident. If it cannot be described: what was heard of it, and why.
async fn look(run: &Run<'_, impl Account>, heard: &Stack) -> Result<Option<(Stack, Option<Gap>)>> {
    if run.policy.ignores(&heard.id) {
        return Ok(None);
    }
    match within(run.budget(TO_REPORT), run.account.describe(&heard.id)).await {
        // A nested stack's root has an event of its own, and a stack that has moved on needs nothing.
        Ok(found) => Ok(found.filter(|stack| stack.root.is_none() && stack.has_incident()).map(|stack| (stack, None))),
        Err(error) if heard.has_incident() => Ok(Some((heard.clone(), Some(unreadable(&heard.id, error))))),
        Err(error) => Err(error.into()),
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
    let (policy, now) = (run.policy, run.account.now());
    let make = |steady| Plan::new(&Facts { source, stack, diagnosis, attempts, case, policy, now, steady });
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
