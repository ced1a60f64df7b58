//! Reports a StackSet's failed operation, once. It only reads.

use anyhow::Result;

use super::ledger::{Case, Stored, Subject};
use super::run::{Round, TO_REPORT, in_rounds};
use super::{Outcome, Run, log_failed_look_up, notify, read_pauses};
use crate::assess::{Audience, Incident, Kind, Memory, Notice, OLD, Reread, muted_until};
use crate::diagnosis::SetDiagnosis;
use crate::model::{OperationId, OperationStatus, StackSet};
use crate::ports::{CallError, Called, Clock, ErrorKind, StackSets, Store, Topics, within};
use crate::report::Report;

/// Of up to 100 failed instances each, at five pages a second.
const MAX_PAGES: usize = 50;

pub async fn examine_stack_set(sets: &impl StackSets, set: StackSet, id: &OperationId) -> Called<SetDiagnosis> {
    let operation = sets.operation(&set, id.id()).await?;
    let (mut failed, mut next) = (Vec::new(), None);
    for _ in 0..MAX_PAGES {
        let page = sets.failed_instances(&set, id.id(), next).await?;
        failed.extend(page.items);
        next = page.next;
        if next.is_none() {
            break;
        }
    }
    Ok(SetDiagnosis::new(set, id.clone(), operation, failed, next.is_none()))
}

/// For an operation that an event has called failed.
pub async fn reconcile_stack_set(
    run: &Run<'_>,
    ports: &(impl StackSets + Store + Topics + Clock),
    id: &OperationId,
) -> Result<Outcome> {
    let outcome = in_rounds(id.set(), async |_| round(run, ports, id).await).await?;
    if outcome.is_none() && run.is_for_an_event() {
        Stored::change(ports, &Subject::Operation(id.clone()).key(), |case: &mut Case| case.miss_event(ports.now()))
            .await?;
    }
    Ok(outcome.unwrap_or(Outcome::LookAgain))
}

async fn round(run: &Run<'_>, ports: &(impl StackSets + Store + Topics + Clock), id: &OperationId) -> Result<Round> {
    let mut case = Stored::<Case>::load(ports, &Subject::Operation(id.clone()).key()).await?;
    if case.is_leased(ports.now()) {
        return Ok(Round::StartOver);
    }
    if run.policy.ignores(id.set()) {
        let is_saved = case.due().is_none() || case.try_change(ports, |case| case.close(ports.now())).await?;
        return Ok(if is_saved { Round::Over(Outcome::Done) } else { Round::StartOver });
    }
    let found = within(run.budget(TO_REPORT), read(ports, id)).await;
    let (now, mut memory) = (ports.now(), case.memory().clone());
    let (report, read_again) = match &found {
        Ok(diagnosis) => {
            memory = Memory { team: run.policy.team_of(&diagnosis.set.tags), ..Memory::default() };
            (Report::of_stack_set(diagnosis, now), None)
        }
        Err(error) => {
            log_failed_look_up("the StackSet", error);
            let since = memory.note_unconfirmed(now);
            let reread = Reread::after(since, error.is_transient(), now);
            if error.is_transient() && !reread.is_overdue {
                let is_saved = case.try_change(ports, |case| case.settle(memory, Some(reread.at), now)).await?;
                return Ok(if is_saved { Round::Over(Outcome::LookAgain) } else { Round::StartOver });
            }
            (Report::of_unread_stack_set(id, &error.detail, now), (now - since < OLD).then_some(reread.at))
        }
    };
    let mute_ends = muted_until(&read_pauses(ports).await.unwrap_or_default(), id.set(), now);
    let audience =
        Audience { team: memory.team.clone(), is_quiet: run.policy.is_quiet(id.set()), is_muted: mute_ends.is_some() };
    let notice = Notice {
        is_partial: found.is_err(),
        ..Notice::new(Kind::StackSet, id.id().to_owned(), Incident::of_operation(id), audience)
    };
    let look_again = read_again.into_iter().chain(mute_ends).min();
    if notify::owed(run, ports, &case, &notice).is_empty() {
        let is_saved = case.try_change(ports, |case| case.settle(memory, look_again, ports.now())).await?;
        return Ok(if is_saved { Round::Over(Outcome::of(look_again)) } else { Round::StartOver });
    }
    if !case.try_change(ports, |case| case.claim(memory, run.lease(), ports.now())).await? {
        return Ok(Round::StartOver);
    }
    notify::deliver(run, ports, case, id.set(), &notice, look_again, async |_| report).await.map(Round::Over)
}

async fn read(sets: &impl StackSets, id: &OperationId) -> Called<SetDiagnosis> {
    let gone = || CallError::new(ErrorKind::Refused, "it has been deleted, or this account cannot see it");
    let set = sets.stack_set(id.set().region(), id.set().unique_name()).await?.ok_or_else(gone)?;
    let diagnosis = examine_stack_set(sets, set, id).await?;
    if diagnosis.operation.status != OperationStatus::Failed {
        return Err(CallError::new(ErrorKind::Unanswered, "StackSets does not show it as failed yet"));
    }
    Ok(diagnosis)
}
