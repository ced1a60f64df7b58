//! An operation of a StackSet. It is reported once if it failed, or if any instance did, even within its tolerance.

use super::{Details, Observation, SubjectState, read_pauses};
use crate::alerts::Condition;
use crate::assess::{Alert, IncidentId, Kind, Memory, OLD_AFTER, Reread};
use crate::diagnosis::SetDiagnosis;
use crate::engine::ledger::Case;
use crate::engine::{Run, log_failed_look_up};
use crate::model::{OperationId, OperationStatus, StackSet};
use crate::ports::{CallError, CallResult, ErrorKind, Ports, StackSets, with_timeout};
use crate::report::Report;

/// Each result page has up to 100 failed instances, and five can be read in a second.
const MAX_PAGES: usize = 50;

#[derive(Clone, Debug)]
pub struct StackSetSubject {
    pub operation: OperationId,
    /// `None` in a sweep.
    pub event_status: Option<OperationStatus>,
}

impl StackSetSubject {
    pub(super) async fn observe(&self, run: &Run<'_>, ports: &impl Ports, case: &Case) -> Observation {
        let id = &self.operation;
        if run.policy.ignores(id.set()) {
            return Observation::NothingToReport;
        }
        let (now, mut memory, mut look_again) = (ports.now(), case.memory.clone(), None);
        if let Some(status) = self.event_status {
            memory.may_have_succeeded = status != OperationStatus::Failed;
        }
        let report = match with_timeout(run.read_budget(), read(ports, id, memory.may_have_succeeded)).await {
            Ok(None) => return Observation::NothingToReport,
            Ok(Some(diagnosis)) => {
                memory = Memory { team: run.policy.team_of(&diagnosis.set.tags), ..Memory::default() };
                Report::of_stack_set(&diagnosis, now)
            }
            Err(error) => {
                let since = memory.note_unreadable(now);
                let reread = Reread::after(since, error.is_transient(), now);
                let gives_up = now - since >= OLD_AFTER;
                if memory.may_have_succeeded && gives_up {
                    return Observation::NothingToReport;
                }
                if memory.may_have_succeeded || (error.is_transient() && !reread.is_overdue) {
                    return Observation::Unreadable { memory: memory.into(), error };
                }
                log_failed_look_up("the StackSet", &error);
                memory.was_lost = false;
                if !gives_up {
                    look_again = Some(reread.at);
                }
                Report::of_unread_stack_set(id, &error.detail, now)
            }
        };
        let alert = Alert::new(Kind::StackSet, id.id().to_owned(), IncidentId::of_operation(id));
        Observation::Found(Box::new(SubjectState {
            root: id.set().clone(),
            pauses: read_pauses(ports).await.unwrap_or_default(),
            condition: Condition {
                alert: Some(Alert { is_partial: report.partial, ..alert }),
                is_broken: true,
                ..Condition::default()
            },
            memory,
            look_again,
            details: Details::StackSet(Box::new(report)),
        }))
    }
}

/// Returns `None` if there is nothing to report. `may_have_succeeded` means that no event has called it failed.
async fn read(sets: &impl StackSets, id: &OperationId, may_have_succeeded: bool) -> CallResult<Option<SetDiagnosis>> {
    let set = match sets.stack_set(id.set().region(), id.set().unique_name()).await? {
        Some(set) => set,
        // A StackSet is often deleted right after the operation that deletes its instances.
        None if may_have_succeeded => return Ok(None),
        None => return Err(CallError::new(ErrorKind::Refused, "it has been deleted, or this account cannot see it")),
    };
    let diagnosis = examine_stack_set(sets, set, id).await?;
    let status = diagnosis.operation.status;
    let has_failure = status == OperationStatus::Failed || diagnosis.instance_count() > 0;
    if !status.is_over() || (!has_failure && !may_have_succeeded) {
        return Err(CallError::new(ErrorKind::Unanswered, "StackSets does not show how it ended yet"));
    }
    Ok(has_failure.then_some(diagnosis))
}

pub async fn examine_stack_set(sets: &impl StackSets, set: StackSet, id: &OperationId) -> CallResult<SetDiagnosis> {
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
