//! Looks at one stack as it is now, and does what is left to do.
//!
//! Safe to run any number of times, in any order and concurrently. The case is read before the stack and
//! claimed by compare-and-swap, so nothing is done on a view that another run has overtaken.

use anyhow::{Result, anyhow};

use super::ledger::{Case, Stored, Subject};
use super::run::{Round, TO_REPORT, in_rounds};
use super::{Examination, Outcome, Run, act, describe, log, log_failed_look_up, unrecorded};
use crate::assess::{Caller, Memory, Reread};
use crate::model::{Gap, ListedStack, MentionedStack, Stack, StackId, Time};
use crate::ports::{CallError, Called, Clock, Events, Evidence, Probes, Rollbacks, Stacks, Store, Topics, within};

/// Why we look at a stack. What it says of the stack is used only if the stack cannot be described.
#[derive(Clone, Debug)]
pub enum Trigger {
    Event(MentionedStack),
    Listed(ListedStack),
    /// It has a case, and its region's listing does not show it.
    Unlisted(StackId),
    /// It has a case, and its region could not be listed or is not swept.
    Remembered(StackId),
}

impl Trigger {
    pub fn id(&self) -> &StackId {
        match self {
            Self::Event(MentionedStack { id, .. })
            | Self::Listed(ListedStack { id, .. })
            | Self::Unlisted(id)
            | Self::Remembered(id) => id,
        }
    }

    /// What can be believed of the stack with no description. A guess could raise an alarm about a healthy stack.
    fn stand_in(&self, memory: &Memory, now: Time) -> Option<Stack> {
        let stack = match self {
            Self::Event(event) if memory.believes(event, now) => Stack::Mentioned(event.clone()),
            Self::Event(_) | Self::Unlisted(_) => return None,
            Self::Listed(listed) => Stack::Listed(listed.clone()),
            Self::Remembered(id) => {
                let status = memory.seen.as_ref()?.state.status;
                Stack::Mentioned(MentionedStack { id: id.clone(), status, reason: None, time: None })
            }
        };
        stack.has_incident().then_some(stack)
    }
}

enum Found {
    Incident(Box<Examination>),
    /// It is healthy, deleted, nested or ignored.
    NoIncident,
    Unconfirmed(CallError),
}

pub async fn reconcile<P>(run: &Run<'_>, ports: &P, trigger: &Trigger) -> Result<Outcome>
where
    P: Stacks + Events + Probes + Evidence + Rollbacks + Store + Topics + Clock,
{
    let id = trigger.id();
    if let Trigger::Event(event) = trigger {
        // The reason is optional, so only a description shows whether an update left something behind.
        let says_nothing = !Stack::Mentioned(event.clone()).has_incident();
        if run.policy.ignores(id) || (says_nothing && root_with_incident(run, ports, id).await?.is_none()) {
            return Ok(Outcome::Done);
        }
    }
    let outcome = in_rounds(id, async |is_last| round(run, ports, trigger, is_last).await).await?;
    if outcome.is_none() && matches!(trigger, Trigger::Event(_)) {
        // The run that has the case may have read the stack before this event.
        Stored::change(ports, &Subject::Failures(id.clone()).key(), |case: &mut Case| case.miss_event(ports.now()))
            .await?;
    }
    Ok(outcome.unwrap_or(Outcome::LookAgain))
}

async fn round<P>(run: &Run<'_>, ports: &P, trigger: &Trigger, is_last: bool) -> Result<Round>
where
    P: Stacks + Events + Probes + Evidence + Rollbacks + Store + Topics + Clock,
{
    let mut case = match Stored::<Case>::load(ports, &Subject::Failures(trigger.id().clone()).key()).await {
        Ok(case) => case,
        Err(error) => return without_ledger(run, ports, trigger, error).await,
    };
    if case.is_leased(ports.now()) {
        return Ok(Round::StartOver);
    }
    let memory = case.memory().clone();
    let mut examination = match look(run, ports, trigger, &memory).await {
        Found::Incident(examination) => examination,
        Found::NoIncident => return close(ports, case).await,
        Found::Unconfirmed(error) => return confirm_later(ports, case, error).await,
    };
    if examination.diagnosis.gaps.contains(&Gap::NoTurn) {
        // Recording nothing keeps its place at the front of the next sweep.
        return Ok(Round::Over(Outcome::LookAgain));
    }
    if !is_last && examination.diagnosis.gaps.iter().any(|gap| matches!(gap, Gap::Lagging(_))) {
        return Ok(Round::StartOver);
    }

    let assessment = examination.probe_and_assess(ports, Caller::Function(&memory), run.policy).await;
    let untold = assessment.notice.as_ref().is_some_and(|notice| !case.untold(notice, &ports.topics()).is_empty());
    let has_work = untold || assessment.continue_with.is_some();
    let record = |case: &mut Case| {
        if has_work {
            case.claim(assessment.memory.clone(), run.lease(), ports.now());
        } else {
            case.settle(assessment.memory.clone(), assessment.look_again, ports.now());
        }
    };
    match case.try_change(ports, record).await {
        Ok(true) => {}
        Ok(false) => return Ok(Round::StartOver),
        Err(error) if untold && matches!(trigger, Trigger::Event(_)) => {
            return unrecorded::alert(run, ports, &mut examination, error).await.map(Round::Over);
        }
        Err(error) => return Err(error),
    }
    if has_work {
        return act::carry_out(run, ports, case, &mut examination, &memory, assessment).await.map(Round::Over);
    }
    log::decision(&examination.stack, &examination.diagnosis, &assessment);
    match (assessment.put_off, examination.diagnosis.gaps.first()) {
        // No report can say so, which leaves the sweep's alarm.
        (Some(Reread { is_overdue: true, .. }), Some(gap)) => Err(anyhow!("it still cannot be read: {gap}")),
        _ => Ok(Round::Over(Outcome::of(assessment.look_again))),
    }
}

async fn look(run: &Run<'_>, ports: &(impl Stacks + Events + Clock), trigger: &Trigger, memory: &Memory) -> Found {
    match root_with_incident(run, ports, trigger.id()).await {
        Ok(Some(mut stack)) => {
            if let (Stack::Described(described), Trigger::Listed(listed)) = (&mut stack, trigger) {
                // If a description shows less than the listing, the listing would look changed for ever.
                described.state.fill_in_from(&listed.state);
            }
            Found::Incident(Box::new(Examination::live(ports, stack, run.reading()).await))
        }
        Ok(None) => Found::NoIncident,
        Err(error) => match trigger.stand_in(memory, ports.now()) {
            Some(stack) => Found::Incident(Box::new(Examination::unread(stack, error, ports.now()))),
            None => Found::Unconfirmed(error),
        },
    }
}

/// A nested stack's root has an event of its own, and a stack that has moved on needs nothing.
async fn root_with_incident(run: &Run<'_>, stacks: &impl Stacks, id: &StackId) -> Called<Option<Stack>> {
    if run.policy.ignores(id) {
        return Ok(None);
    }
    let found = within(run.budget(TO_REPORT), describe(stacks, id)).await?;
    Ok(found.filter(|stack| stack.root.is_none()).map(Stack::Described).filter(Stack::has_incident))
}

async fn close(ledger: &(impl Store + Clock), mut case: Stored<Case>) -> Result<Round> {
    if case.is_closed() {
        return Ok(Round::Over(Outcome::Done));
    }
    let is_saved = case.try_change(ledger, |case| case.close(ledger.now())).await?;
    Ok(if is_saved { Round::Over(Outcome::of(case.due())) } else { Round::StartOver })
}

async fn confirm_later(ledger: &(impl Store + Clock), mut case: Stored<Case>, error: CallError) -> Result<Round> {
    log_failed_look_up("the stack", &error);
    let (now, mut memory) = (ledger.now(), case.memory().clone());
    let reread = Reread::after(memory.note_unconfirmed(now), error.is_passing(), now);
    if !case.try_change(ledger, |case| case.settle(memory, Some(reread.at), now)).await? {
        Ok(Round::StartOver)
    } else if reread.is_overdue {
        Err(anyhow!(error).context("it still cannot be described"))
    } else {
        Ok(Round::Over(Outcome::LookAgain))
    }
}

/// A sweep stays silent, as it would repeat itself every two minutes.
async fn without_ledger<P>(run: &Run<'_>, ports: &P, trigger: &Trigger, error: anyhow::Error) -> Result<Round>
where
    P: Stacks + Events + Evidence + Store + Topics + Clock,
{
    if !matches!(trigger, Trigger::Event(_)) {
        return Err(error);
    }
    match look(run, ports, trigger, &Memory::default()).await {
        Found::Incident(mut examination) => {
            unrecorded::alert(run, ports, &mut examination, error).await.map(Round::Over)
        }
        Found::NoIncident => Ok(Round::Over(Outcome::Done)),
        Found::Unconfirmed(_) => Err(error),
    }
}
