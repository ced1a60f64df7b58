//! Finds two failures that a stack's status hides: a delete that CloudFormation cancelled, and a failed deployment
//! whose stack was then deleted. Only the stack's events show them, so the same code serves saved events and a live
//! account.

use super::examine::READ_LIMITS;
use crate::engine::{Examination, MAX_EVENTS};
use crate::model::{Event, EventTime, SavedStack, Stack, StackId, Status, Time, Tree};
use crate::ports::{CallError, CallResult, ErrorKind, Events, ResultPage};

/// Returns the stack's own status changes from the first page of events, newest first.
pub async fn latest_statuses(source: &impl Events, stack: &StackId) -> CallResult<Vec<Event>> {
    let mut events = source.events(stack, None).await?.items;
    events.retain(|event| event.stack_status.is_some());
    Ok(events)
}

/// Examines the stack's latest delete, if CloudFormation cancelled it. That happens when an export is in use, and the
/// stack goes straight back to its earlier status. The stack must be at rest and not deleted.
pub fn cancelled(stack: &Stack, latest_statuses: &[Event], now: Time) -> Option<Examination> {
    let is_delete = |event: &Event| event.stack_status == Some(Status::DeleteInProgress);
    let events = match latest_statuses {
        [ending, delete, ..] if is_delete(delete) && ending.stack_status == Some(stack.status()) => {
            vec![delete.clone(), Event { reason: ending.reason.as_ref().or(stack.reason()).cloned(), ..ending.clone() }]
        }
        // The events lag behind the stack's description, so the reason is taken from the description.
        [delete, ..] if is_delete(delete) => {
            let reason = stack.reason()?.expose().to_owned();
            vec![delete.clone(), Event::of_stack(stack.id(), delete.time, stack.status().name(), Some(reason))]
        }
        _ => return None,
    };
    Some(Examination::of(stack.clone(), Tree::of_one(stack.id(), events), now))
}

/// Examines the last deployment of a stack that is deleted or being deleted, if it failed at `earliest` or later.
pub async fn failure_before(
    source: &impl Events,
    stack: &Stack,
    earliest: Time,
    now: Time,
) -> CallResult<Option<Examination>> {
    let Some((last, deleted)) = last_status_before_delete(source, stack.id()).await? else { return Ok(None) };
    if last.stack_status == Some(Status::ReviewInProgress) && last.time >= earliest {
        let why = "the stack and its change set were deleted before anything was deployed";
        return Err(CallError::new(ErrorKind::Refused, why));
    }
    let Some(status) = last.stack_status.filter(|status| status.is_swept() && last.time >= earliest) else {
        return Ok(None);
    };
    let as_it_was = Stack::Saved(SavedStack { id: stack.id().clone(), status, reason: last.reason });
    let mut examination = Examination::saved(&BeforeDelete { source, deleted }, as_it_was, READ_LIMITS, now).await;
    let diagnosis = &mut examination.diagnosis;
    if status.is_running() && !status.is_rolling_back() && diagnosis.first_failure().is_none() {
        return Ok(None);
    }
    // The stack is gone, so it has no blockers and waits on no resource.
    diagnosis.blockers.clear();
    diagnosis.wait = None;
    Ok(Some(Examination { stack: stack.clone(), ..examination }))
}

/// Returns the stack's last status change before its delete, and the time at which the delete was first requested.
async fn last_status_before_delete(source: &impl Events, stack: &StackId) -> CallResult<Option<(Event, EventTime)>> {
    let (mut found, mut deleted) = (None, None);
    let (mut next, mut events_read) = (None, 0);
    while events_read < MAX_EVENTS {
        let page = source.events(stack, next).await?;
        events_read += page.items.len().max(1);
        for event in page.items.into_iter().filter(|event| event.stack_status.is_some()) {
            let is_of_a_delete = event.status.starts_with("DELETE");
            if event.opening() == Some(Status::DeleteInProgress) {
                deleted = Some(event.time);
            } else if let Some(time) = deleted.take() {
                found = Some((event, time));
            }
            if !is_of_a_delete {
                return Ok(found);
            }
        }
        next = page.next;
        if next.is_none() {
            return Ok(None);
        }
    }
    Err(CallError::new(ErrorKind::Refused, &format!("its delete alone has over {MAX_EVENTS} events")))
}

/// A source of events that leaves out everything from the start of the delete onwards.
struct BeforeDelete<'a, S> {
    source: &'a S,
    deleted: EventTime,
}

impl<S: Events> Events for BeforeDelete<'_, S> {
    async fn events(&self, stack: &StackId, next: Option<String>) -> CallResult<ResultPage<Event>> {
        let mut page = self.source.events(stack, next).await?;
        // Events can share a timestamp. Among those at the time of the delete, the status shows which are part of it.
        page.items.retain(|event| {
            event.time < self.deleted || (event.time == self.deleted && !event.status.starts_with("DELETE"))
        });
        Ok(page)
    }
}
