//! Tells when a stack's events have not caught up with its status, so that nothing is decided on half a story.

use chrono::TimeDelta;

use super::failures::{StackNode, Visited};
use crate::model::{Event, Stack, StackId, Status, Time};

/// How long after an operation began its first event may still be on the way.
const RECENT: TimeDelta = TimeDelta::minutes(10);
/// How long a nested stack's events may stay behind its parent's.
const CHILD_CATCHES_UP: TimeDelta = TimeDelta::minutes(3);
/// A stack's times and its events' times come from different clocks.
const SKEW: TimeDelta = TimeDelta::seconds(5);

/// The first stack whose events are behind.
pub fn lagging(stack: &Stack, root: &StackNode, now: Time) -> Option<StackId> {
    let history = root.history;
    let predates =
        |began: Time| now - began < RECENT && history.latest().is_some_and(|event| event.time < began - SKEW);
    if history.status() != Some(stack.status()) || stack.state().began.is_some_and(predates) {
        return Some(stack.id().clone());
    }
    // Only this status leads to an action, so only it is worth holding an alert back for.
    if stack.status() != Status::UpdateRollbackFailed {
        return None;
    }
    let has_operation_ids = history.latest().is_some_and(|event| event.operation.is_some());
    let operation = stack.state().operation;
    if has_operation_ids && operation.is_some() && history.events.iter().all(|event| event.operation != operation) {
        return Some(stack.id().clone());
    }
    lagging_child(root, now, &Visited::default())
}

fn lagging_child<'a>(parent: &StackNode<'a>, now: Time, visited: &Visited<'a>) -> Option<StackId> {
    parent.history.failed_attempt().iter().find_map(|failed| {
        let child = parent.enter(&failed.logical_id, &failed.failed_child()?, visited)?;
        if is_behind(&child, failed, now) { Some(child.id.clone()) } else { lagging_child(&child, now, visited) }
    })
}

/// A child that began the attempt must show how it ended. `failed` is its resource's event in the parent.
fn is_behind(child: &StackNode, failed: &Event, now: Time) -> bool {
    if let Some(status) = child.history.status()
        && child.took_part_in_last_attempt()
    {
        return status.is_running() && !status.is_cleanup();
    }
    // Either the attempt never reached it or its events are late, and only time can tell which.
    let should_show_something = failed.blames_child() || !child.history.events.is_empty();
    should_show_something && failed.time > now - CHILD_CATCHES_UP
}
