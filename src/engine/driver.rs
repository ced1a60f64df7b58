//! Looks at one subject as it is now, and does what is left to do: load, observe, plan, claim, carry out, release.
//!
//! This is safe to run any number of times, in any order and concurrently. The case is loaded before the subject is
//! read, and claimed by compare-and-swap, so nothing is done on a view that another run has overtaken.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use tokio::time::sleep;
use tracing::{Instrument, info_span};

use super::deliver::{clear_pages, deliver};
use super::ledger::{Case, Stored, case_key};
use super::subjects::{Observation, Subject, SubjectState};
use super::{Run, act, log_failed_look_up, without_ledger};
use crate::alerts::{Plan, Purpose};
use crate::assess::{Memory, Reread};
use crate::model::Time;
use crate::ports::{CallError, Ports};

/// After this many rounds have had to start over, the subject is left to the sweep.
const ROUNDS: usize = 3;

/// How a run that did not fail left its subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// The subject's case is due for another look, which a later sweep will make.
    LookAgain,
}

impl Outcome {
    fn of(look_again: Option<Time>) -> Self {
        if look_again.is_some() { Self::LookAgain } else { Self::Done }
    }
}

/// A subject has been unreadable for too long, and no alert can say so. Failing the sweep raises cfn-medic's own alarm.
#[derive(Debug, thiserror::Error)]
#[error("it still cannot be read")]
pub struct StillUnreadable;

enum Round {
    Over(Outcome),
    /// Another run got there first, or the events lag. Either may be different a moment later.
    StartOver,
}

pub async fn reconcile(run: &Run<'_>, ports: &impl Ports, subject: &Subject) -> Result<Outcome> {
    let id = subject.id();
    let stack = id.stack();
    let outcome = in_rounds(run, ports, subject).instrument(info_span!("stack", stack = stack.arn())).await;
    outcome.with_context(|| format!("stack {stack} in {}", stack.region()))
}

async fn in_rounds(run: &Run<'_>, ports: &impl Ports, subject: &Subject) -> Result<Outcome> {
    if !subject.needs_a_look(run, ports).await {
        return Ok(Outcome::Done);
    }
    for nth in 1..=ROUNDS {
        if let Round::Over(outcome) = round(run, ports, subject, nth == ROUNDS).await? {
            return Ok(outcome);
        }
        if nth < ROUNDS {
            sleep(Duration::from_millis(fastrand::u64(400..1200))).await;
        }
    }
    if subject.is_from_an_event() {
        // The run that holds the case may have read the subject before this event.
        Stored::change(ports, &case_key(&subject.id()), |case: &mut Case| case.note_missed_event(ports.now())).await?;
    }
    Ok(Outcome::LookAgain)
}

async fn round(run: &Run<'_>, ports: &impl Ports, subject: &Subject, is_last: bool) -> Result<Round> {
    // Load.
    let mut case = match Stored::<Case>::load(ports, &case_key(&subject.id())).await {
        Ok(case) => case,
        Err(error) => return without_ledger::after_failed_load(run, ports, subject, error).await.map(Round::Over),
    };
    if case.is_leased(ports.now()) {
        return Ok(Round::StartOver);
    }

    // Observe.
    let mut state = match subject.observe(run, ports, &case, is_last).await {
        Observation::Found(state) => *state,
        Observation::NothingToReport if case.is_closed() => return Ok(Round::Over(Outcome::Done)),
        Observation::NothingToReport => return save(ports, case, |case| case.close(ports.now())).await,
        Observation::ResetCase if *case == Case::default() => return Ok(Round::Over(Outcome::Done)),
        Observation::ResetCase => return save(ports, case, |case| *case = Case::default()).await,
        Observation::Unreadable { memory, error } => return read_again_later(ports, case, *memory, error).await,
        Observation::Lagging => return Ok(Round::StartOver),
        // Recording nothing keeps the subject at the front of the next sweep.
        Observation::OutOfTime => return Ok(Round::Over(Outcome::LookAgain)),
    };

    // Plan.
    let plan = make_plan(run, ports, &case, &state);
    let purpose = plan.purpose;
    match purpose {
        Purpose::ResolveFirst => {
            // The next round sees the subject afresh, so this one must not record what it saw.
            state.memory = case.memory.clone();
            state.look_again = Some(ports.now());
        }
        // Each open incident gets a `resolved` report of its own, one at each look.
        Purpose::Resolve if case.outbox.open_incidents.len() > 1 => state.look_again = Some(ports.now()),
        Purpose::Resolve | Purpose::CurrentAlert => {}
    }
    let has_work = plan.has_work() || state.continue_token().is_some();

    // Claim.
    let record = |case: &mut Case| {
        if has_work {
            case.claim(state.memory.clone(), run.lease(), ports.now());
        } else {
            case.record_look(state.memory.clone(), state.look_again, ports.now());
        }
        case.outbox.prepare(&plan);
    };
    match case.try_change(ports, record).await {
        Ok(true) => {}
        Ok(false) => return Ok(Round::StartOver),
        Err(error) if subject.is_from_an_event() && (plan.has_alert_to_deliver() || plan.clears_pages) => {
            return without_ledger::send(run, ports, state, error).await.map(Round::Over);
        }
        Err(error) => return Err(error),
    }
    if !has_work {
        state.log_decision();
        return match state.overdue_gap() {
            Some(gap) => Err(anyhow!("{gap}").context(StillUnreadable)),
            None => Ok(Round::Over(Outcome::of(state.look_again))),
        };
    }

    let outcome = carry_out(run, ports, case, state, plan).await?;
    Ok(if purpose == Purpose::ResolveFirst { Round::StartOver } else { Round::Over(outcome) })
}

fn make_plan(run: &Run<'_>, ports: &impl Ports, case: &Case, state: &SubjectState) -> Plan {
    let (now, destinations) = (ports.now(), run.destinations(ports));
    let audience = state.audience(run, now);
    let mut plan = Plan::new(&state.condition, &audience, &case.outbox, &destinations, now);
    if plan.purpose != Purpose::CurrentAlert
        && let Some(resolved) = &mut plan.outgoing
    {
        // The end of an incident goes to the team that was alerted, even if the stack's tag has changed since.
        resolved.audience.team.clone_from(&case.memory.team);
    }
    plan
}

/// Continues the rollback, clears the pages and delivers the alert, where the plan says so. Then releases the case.
async fn carry_out(
    run: &Run<'_>,
    ports: &impl Ports,
    mut case: Stored<Case>,
    mut state: SubjectState,
    mut plan: Plan,
) -> Result<Outcome> {
    if state.continue_token().is_some() {
        state = act::continue_rollback(run, ports, state).await;
        plan = make_plan(run, ports, &case, &state);
        // If the call was refused, the ledger must have that hold before anyone hears of it.
        let record_answer = |case: &mut Case| {
            if case.is_held_by(run.lease()) {
                case.memory = state.memory.clone();
            }
            case.outbox.prepare(&plan);
        };
        case.amend(ports, record_answer).await?;
    }
    if plan.purpose == Purpose::CurrentAlert {
        state.log_decision();
    }
    let cleared = if plan.clears_pages { clear_pages(run, ports, &mut case, &state).await } else { Ok(()) };
    let delivered = match plan.outgoing {
        Some(outgoing) if outgoing.has_work() => Some(deliver(run, ports, &case.outbox, &mut state, outgoing).await),
        _ => None,
    };

    // Release.
    let receipt = delivered.as_ref().map(|delivered| &delivered.receipt);
    if plan.purpose != Purpose::CurrentAlert && receipt.is_some_and(|receipt| receipt.handled().is_empty()) {
        // No topic took the `resolved` report. Its retry backs off, and whatever is to follow it has to wait.
        state.look_again = None;
    }
    case.amend(ports, |case| case.release(run.lease(), receipt, state.look_again, ports.now())).await?;
    if let Some(delivered) = delivered {
        delivered.finish(ports).await?;
    }
    cleared.map(|()| Outcome::of(state.look_again))
}

async fn save(ports: &impl Ports, mut case: Stored<Case>, change: impl FnOnce(&mut Case)) -> Result<Round> {
    let is_saved = case.try_change(ports, change).await?;
    Ok(if is_saved { Round::Over(Outcome::of(case.due())) } else { Round::StartOver })
}

/// Every subject backs off in the same way while it cannot be read.
async fn read_again_later(
    ports: &impl Ports,
    case: Stored<Case>,
    mut memory: Memory,
    error: CallError,
) -> Result<Round> {
    log_failed_look_up("the stack", &error);
    let now = ports.now();
    let reread = Reread::after(memory.note_unreadable(now), error.is_transient(), now);
    let record = |case: &mut Case| {
        case.record_look(memory, Some(reread.at), now);
        // The case is due anyway, and the end of a mute must not make every sweep retry it.
        case.outbox.awaits_unmute = false;
    };
    match save(ports, case, record).await? {
        Round::Over(_) if reread.is_overdue => Err(anyhow!(error).context(StillUnreadable)),
        round => Ok(round),
    }
}
