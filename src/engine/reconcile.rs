//! Looks at one stack as it is now, and does what is left to do.
//!
//! Safe to run any number of times, in any order and concurrently. The case is read before the stack and
//! claimed by compare-and-swap, so nothing is done on a view that another run has overtaken.

use anyhow::{Result, anyhow};

use super::ledger::{Case, Pauses, Stored, Subject};
use super::run::{Round, TO_REPORT, in_rounds};
use super::{Examination, Outcome, Run, act, describe, log, log_failed_look_up, notify, resolve, unrecorded};
use crate::assess::{Caller, Memory, Pause, Reread};
use crate::model::{DescribedStack, Gap, ListedStack, MentionedStack, Stack, StackId, Status, Time};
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

/// A stack has been unreadable for too long, and no alert can say so. Failing the sweep raises cfn-medic's own alarm.
#[derive(Debug, thiserror::Error)]
#[error("it still cannot be read")]
pub struct StillUnreadable;

enum Found {
    Incident(Box<Examination>),
    /// It is healthy or deleted. `None` if CloudFormation knows no such stack.
    Out(Option<Box<DescribedStack>>),
    /// It is nested or ignored.
    NotOurs,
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
        if run.policy.ignores(id) || (says_nothing && !has_incident(run, ports, id).await?) {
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
    let mut examination = match look(run, ports, trigger, &case).await {
        Found::Incident(examination) => examination,
        Found::Out(described) => return close(run, ports, case, trigger.id(), described.map(|stack| *stack)).await,
        Found::NotOurs => return forget(ports, case).await,
        Found::Unconfirmed(error) => return confirm_later(ports, case, memory, error).await,
    };
    if examination.diagnosis.gaps.contains(&Gap::NoTurn) {
        // Recording nothing keeps its place at the front of the next sweep.
        return Ok(Round::Over(Outcome::LookAgain));
    }
    if !is_last && examination.diagnosis.gaps.iter().any(|gap| matches!(gap, Gap::Lagging(_))) {
        return Ok(Round::StartOver);
    }

    // As late as possible, so that a pause takes effect within seconds.
    examination.pauses = read_pauses(ports).await;
    let assessment = examination.probe_and_assess(ports, Caller::Function(&memory), run.policy).await;
    let owed = assessment.notice.as_ref().map(|notice| notify::owed(run, ports, &case, notice)).unwrap_or_default();
    let untold = assessment.notice.as_ref().filter(|_| !owed.is_empty());
    if assessment.is_resolved
        && let Some(resolved) = resolve::owed(run, ports, &case, trigger.id(), untold)
    {
        let (stack, pauses) = (&examination.stack, examination.pauses.as_deref().unwrap_or_default());
        if untold.is_none() {
            return resolve::send(
                run,
                ports,
                case,
                stack,
                Some(resolved),
                assessment.memory,
                assessment.look_again,
                pauses,
            )
            .await;
        }
        // An earlier incident's end comes before this one's news.
        resolve::send(run, ports, case, stack, Some(resolved), memory, Some(ports.now()), pauses).await?;
        return Ok(Round::StartOver);
    }
    let untold = untold.is_some();
    let has_work = untold || assessment.continue_with.is_some() || (assessment.is_resolved && case.is_paged());
    let record = |case: &mut Case| {
        if has_work {
            case.claim(assessment.memory.clone(), run.lease(), ports.now());
        } else {
            case.settle(assessment.memory.clone(), assessment.look_again, ports.now());
        }
        if let Some(notice) = &assessment.notice {
            case.expect(notice, &owed);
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
    match (assessment.postponed, examination.diagnosis.gaps.first()) {
        // No report can say so, which leaves the sweep's alarm.
        (Some(Reread { is_overdue: true, .. }), Some(gap)) => Err(anyhow!("{gap}").context(StillUnreadable)),
        _ => Ok(Round::Over(Outcome::of(assessment.look_again))),
    }
}

async fn look(run: &Run<'_>, ports: &(impl Stacks + Events + Clock), trigger: &Trigger, case: &Case) -> Found {
    let is_ignored = run.policy.ignores(trigger.id());
    // What was opened before a stack came to be ignored is still closed.
    if is_ignored && !case.is_open() {
        return Found::NotOurs;
    }
    let mut described = match within(run.budget(TO_REPORT), describe(ports, trigger.id())).await {
        Ok(Some(described)) => described,
        Ok(None) => return Found::Out(None),
        Err(error) => {
            return match trigger.stand_in(case.memory(), ports.now()).filter(|_| !is_ignored) {
                Some(stack) => Found::Incident(Box::new(Examination::unread(stack, error, ports.now()))),
                None => Found::Unconfirmed(error),
            };
        }
    };
    // A nested stack's root has an event of its own.
    if described.root.is_some() || (is_ignored && described.state.status.refuses_deployment()) {
        return Found::NotOurs;
    }
    if is_ignored || !Stack::Described(described.clone()).has_incident() {
        return Found::Out(Some(Box::new(described)));
    }
    if let Trigger::Listed(listed) = trigger {
        // If a description shows less than the listing, the listing would look changed for ever.
        described.state.fill_in_from(&listed.state);
    }
    Found::Incident(Box::new(Examination::live(ports, Stack::Described(described), run.reading()).await))
}

async fn has_incident(run: &Run<'_>, stacks: &impl Stacks, id: &StackId) -> Called<bool> {
    let found = within(run.budget(TO_REPORT), describe(stacks, id)).await?;
    Ok(found.is_some_and(|stack| stack.root.is_none() && Stack::Described(stack).has_incident()))
}

/// `None` if they cannot be read.
pub async fn read_pauses(ledger: &impl Store) -> Option<Vec<Pause>> {
    Pauses::read(ledger).await.inspect_err(log::warning).ok()
}

async fn close(
    run: &Run<'_>,
    ports: &(impl Events + Store + Topics + Clock),
    case: Stored<Case>,
    id: &StackId,
    described: Option<DescribedStack>,
) -> Result<Round> {
    let resolved = resolve::owed(run, ports, &case, id, None);
    if resolved.is_none() && !case.is_open() {
        return forget(ports, case).await;
    }
    let status = described.as_ref().map_or(Status::DeleteComplete, |stack| stack.state.status);
    let mut memory = case.memory().clone();
    match resolve::confirm(run, ports, id, described).await {
        Ok(stack) => {
            memory.note_no_incident();
            resolve::send(
                run,
                ports,
                case,
                &stack,
                resolved,
                memory,
                None,
                &read_pauses(ports).await.unwrap_or_default(),
            )
            .await
        }
        Err(error) => {
            memory.note_status(status, ports.now());
            confirm_later(ports, case, memory, error).await
        }
    }
}

async fn forget(ledger: &(impl Store + Clock), mut case: Stored<Case>) -> Result<Round> {
    if case.is_closed() {
        return Ok(Round::Over(Outcome::Done));
    }
    let is_saved = case.try_change(ledger, |case| case.close(ledger.now())).await?;
    Ok(if is_saved { Round::Over(Outcome::of(case.due())) } else { Round::StartOver })
}

async fn confirm_later(
    ledger: &(impl Store + Clock),
    mut case: Stored<Case>,
    mut memory: Memory,
    error: CallError,
) -> Result<Round> {
    log_failed_look_up("the stack", &error);
    let now = ledger.now();
    let reread = Reread::after(memory.note_unconfirmed(now), error.is_transient(), now);
    if !case.try_change(ledger, |case| case.settle(memory, Some(reread.at), now)).await? {
        Ok(Round::StartOver)
    } else if reread.is_overdue {
        Err(anyhow!(error).context(StillUnreadable))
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
    match look(run, ports, trigger, &Case::default()).await {
        Found::Incident(mut examination) => {
            examination.pauses = read_pauses(ports).await;
            unrecorded::alert(run, ports, &mut examination, error).await.map(Round::Over)
        }
        Found::Out(_) | Found::NotOurs => Ok(Round::Over(Outcome::Done)),
        Found::Unconfirmed(_) => Err(error),
    }
}
