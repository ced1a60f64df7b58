//! Tells when a stack's events have not caught up with its status, so that nothing is decided on half a story.

use chrono::TimeDelta;

use super::failures::{Place, Visited};
use crate::model::{Stack, StackId, Status, Time};

/// How long after an operation began its first event may still be on the way.
const RECENT: TimeDelta = TimeDelta::minutes(10);
/// A stack's times and its events' times come from different clocks.
const SKEW: TimeDelta = TimeDelta::seconds(5);

/// The first stack whose events are behind.
pub fn lagging(stack: &Stack, root: &Place, now: Time) -> Option<StackId> {
    let history = root.history;
    let predates =
        |began: Time| now - began < RECENT && history.latest().is_some_and(|event| event.time + SKEW < began);
    if history.status() != Some(stack.status) || stack.began.is_some_and(predates) {
        return Some(stack.id.clone());
    }
    // Only this status leads to an action, so only it is worth holding an alert back for.
    if stack.status != Status::UpdateRollbackFailed {
        return None;
    }
    let has_operation_ids = history.latest().is_some_and(|event| event.operation.is_some());
    if has_operation_ids
        && stack.operation.is_some()
        && history.events.iter().all(|event| event.operation != stack.operation)
    {
        return Some(stack.id.clone());
    }
    let continued = history.continues().last().map(|(_, start)| start.time);
    lagging_child(root, continued, &Visited::default())
}

/// A child that blocked the rollback must show how it ended, and after the last continue.
fn lagging_child<'a>(parent: &Place<'a>, continued: Option<Time>, visited: &Visited<'a>) -> Option<StackId> {
    parent.history.failed_attempt().iter().find_map(|event| {
        let child = parent.enter(&event.logical_id, &event.pointer()?, visited)?;
        let ended = child.history.status().is_some_and(|status| !status.is_running() || status.is_cleanup());
        let current = child.history.latest().is_some_and(|latest| Some(latest.time) >= continued);
        if ended && current { lagging_child(&child, continued, visited) } else { Some(child.id.clone()) }
    })
}
