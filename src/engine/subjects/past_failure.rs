//! Finds a failed rollback that a stack has since left, so that a page which was sent without the ledger gets its OK.

use std::cell::Cell;

use chrono::TimeDelta;

use crate::alerts::PastFailure;
use crate::assess::{IncidentId, Memory};
use crate::engine::past_statuses::past_statuses;
use crate::engine::{Examination, Run, log_failed_look_up};
use crate::model::{AnnouncedStack, Event, StackId, Status, Time};
use crate::ports::{Clock, Events, with_timeout};
use crate::report::Labels;

/// An EventBridge event's time, and that of the stack event which it announces, differ by less than this.
const ANNOUNCED_WITHIN: TimeDelta = TimeDelta::seconds(2);
/// A healthy stack's case expires after three days, and with it the record that a page was cleared.
const MAX_AGE: TimeDelta = TimeDelta::days(3);

/// True for the events that announce the end of a failed rollback.
pub fn may_end_a_failure(event: &AnnouncedStack) -> bool {
    matches!(event.status, Status::UpdateRollbackComplete | Status::DeleteComplete)
}

/// Assumes a past failure if the case was damaged, because the lost record may have had an open page.
pub fn if_case_was_lost(stack: &StackId, memory: &Memory) -> Option<PastFailure> {
    let labels = || Labels::of_failed_rollback(IncidentId::of(stack, None), memory.team.clone());
    memory.was_lost.then(|| PastFailure { time: None, labels: labels() })
}

/// Looks in the stack's current incident, which costs no call.
pub fn in_examination(examination: &Examination, memory: &Memory) -> Option<PastFailure> {
    if examination.stack.nested_in().is_some() {
        return None;
    }
    let (stack, now) = (examination.stack.id(), examination.time);
    let statuses =
        examination.tree.histories.get(stack)?.events.iter().rev().filter(|event| event.stack_status.is_some());
    let mut failure = among(&statuses.collect::<Vec<_>>(), stack, memory, now)?;
    failure.labels.cause = examination.diagnosis.leading_failure().map(|leading| leading.cause().to_string());
    Some(failure)
}

/// Looks in the events that led up to `event`, for a stack that has moved on since.
pub async fn before_event(
    run: &Run<'_>,
    ports: &(impl Events + Clock),
    event: &AnnouncedStack,
    memory: &Memory,
) -> Option<PastFailure> {
    let (now, has_passed_the_event) = (ports.now(), Cell::new(false));
    let announced_by = event.time.unwrap_or(now) + ANNOUNCED_WITHIN;
    // Reading stops at the last time that the stack was healthy before the event.
    let is_too_old = |past: &Event| {
        let was_healthy_before =
            has_passed_the_event.get() && past.stack_status.is_some_and(|it| !it.refuses_deployment());
        if past.stack_status == Some(event.status) && past.time <= announced_by {
            has_passed_the_event.set(true);
        }
        was_healthy_before || past.time < now - MAX_AGE
    };
    let statuses = with_timeout(run.read_budget(), past_statuses(ports, &event.id, is_too_old)).await;
    let statuses = statuses.inspect_err(|error| log_failed_look_up("whether a page is still open", error)).ok()?;
    among(&statuses.iter().collect::<Vec<_>>(), &event.id, memory, now)
}

/// `statuses` are the stack's own events, newest first.
fn among(statuses: &[&Event], stack: &StackId, memory: &Memory, now: Time) -> Option<PastFailure> {
    let position = statuses.iter().position(|event| event.stack_status.is_some_and(Status::is_critical))?;
    let (failure, time) = (statuses[position], statuses[position].time.known()?);
    let is_current = position == 0;
    // A failure that cfn-medic continued was transient, and those are almost never paged. An OK after every such
    // rescue would only be noise.
    let was_continued_by_us = memory.attempts.iter().any(|attempt| attempt.answers == failure.id);
    if is_current || was_continued_by_us || now - time > MAX_AGE {
        return None;
    }
    let opening = statuses[position..].iter().find(|event| event.opening().is_some() && event.is_user_initiated());
    let incident = IncidentId::of(stack, opening.map(|event| event.id.as_str()));
    Some(PastFailure { time: Some(time), labels: Labels::of_failed_rollback(incident, memory.team.clone()) })
}
