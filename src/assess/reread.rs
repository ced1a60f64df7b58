//! When to read again what could not be read, and whether to say anything meanwhile.

use chrono::TimeDelta;

use super::{Caller, Inputs, Memory, minutes, remediation};
use crate::model::{Gap, Stack, Time};

const MAX_BACKOFF: TimeDelta = TimeDelta::minutes(15);
/// A refusal can last for good, as for a nested stack whose events have expired.
const MAX_BACKOFF_AFTER_REFUSAL: TimeDelta = TimeDelta::days(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reread {
    pub at: Time,
    /// It has been unreadable for longer than AWS's passing faults last.
    pub is_overdue: bool,
}

impl Reread {
    pub(super) fn of(inputs: &Inputs, memory: &Memory) -> Option<Self> {
        let is_transient = inputs.diagnosis.gaps.iter().any(Gap::is_transient);
        Some(Self::after(memory.unreadable_since?, is_transient, inputs.now))
    }

    pub fn after(unreadable_since: Time, is_transient: bool, now: Time) -> Self {
        let is_overdue = now - unreadable_since >= minutes(remediation().reread_minutes);
        let at = match (is_overdue, is_transient) {
            (false, _) => now,
            (true, true) => back_off(unreadable_since, now),
            (true, false) => now + ((now - unreadable_since) / 4).min(MAX_BACKOFF_AFTER_REFUSAL),
        };
        Self { at, is_overdue }
    }
}

/// When to try again something that keeps failing: the longer it has failed, the later.
pub fn back_off(failing_since: Time, now: Time) -> Time {
    now + ((now - failing_since) / 4).min(MAX_BACKOFF)
}

/// Whether to do and say nothing until the incident has been read again.
pub fn must_come_first(inputs: &Inputs, memory: &Memory) -> bool {
    let (Some(reread), Caller::Function { .. } | Caller::FunctionWithoutLedger) =
        (Reread::of(inputs, memory), inputs.caller)
    else {
        return false;
    };
    let status = inputs.stack.status();
    let is_transient = inputs.diagnosis.gaps.iter().all(Gap::is_transient);
    // It would be called stuck with no evidence, and its end brings an event.
    let is_running_unseen = status.is_running() && (is_transient || matches!(inputs.stack, Stack::Announced(_)));
    // A bare alert would tell people less than they know, about a stack that is healthy.
    let is_known_to_be_healthy =
        status.is_clean_rollback() && memory.seen.as_ref().is_some_and(|seen| seen.was_fully_read);
    (is_transient && !reread.is_overdue) || is_running_unseen || is_known_to_be_healthy
}
