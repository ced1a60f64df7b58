//! Decides when to read an unreadable stack again, and whether to postpone its alert until then.

use chrono::TimeDelta;

use super::{Caller, Inputs, Memory, minutes, remediation};
use crate::model::{Gap, Stack, Time};

const MAX_BACKOFF: TimeDelta = TimeDelta::minutes(15);
/// A refusal can be permanent, as it is for a nested stack whose events have expired, so it backs off further.
const MAX_BACKOFF_AFTER_REFUSAL: TimeDelta = TimeDelta::days(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reread {
    pub at: Time,
    /// True if the stack has been unreadable for longer than a transient AWS fault lasts.
    pub is_overdue: bool,
}

impl Reread {
    pub(super) fn of(inputs: &Inputs, memory: &Memory) -> Option<Self> {
        let is_transient = inputs.diagnosis.gaps.iter().any(Gap::is_transient);
        Some(Self::after(memory.unreadable_since?, is_transient, inputs.now))
    }

    pub fn after(unreadable_since: Time, is_transient: bool, now: Time) -> Self {
        let is_overdue = now - unreadable_since >= minutes(remediation().reread_minutes);
        let at = if !is_overdue {
            now
        } else if is_transient {
            back_off(unreadable_since, now)
        } else {
            now + ((now - unreadable_since) / 4).min(MAX_BACKOFF_AFTER_REFUSAL)
        };
        Self { at, is_overdue }
    }
}

/// Returns when to retry something that keeps failing. The longer it has been failing, the longer the wait.
pub fn back_off(failing_since: Time, now: Time) -> Time {
    now + ((now - failing_since) / 4).min(MAX_BACKOFF)
}

/// True if there is to be no action and no alert until the incident has been read again.
pub fn should_postpone(inputs: &Inputs, memory: &Memory) -> bool {
    if matches!(inputs.caller, Caller::CommandLine) {
        return false;
    }
    let Some(reread) = Reread::of(inputs, memory) else { return false };
    let status = inputs.stack.status();
    let is_transient = inputs.diagnosis.gaps.iter().all(Gap::is_transient);
    // An alert could only call this stack stuck without evidence, and an event will come when its operation ends.
    let is_running_unseen = status.is_running() && (is_transient || matches!(inputs.stack, Stack::Announced(_)));
    // The stack is healthy and was read in full earlier, so a partial alert would tell people nothing new.
    let is_known_to_be_healthy =
        status.is_clean_rollback() && memory.seen.as_ref().is_some_and(|seen| seen.was_fully_read);
    (is_transient && !reread.is_overdue) || is_running_unseen || is_known_to_be_healthy
}
