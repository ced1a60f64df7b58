use chrono::TimeDelta;

use super::remediation;
use crate::diagnosis::{Diagnosis, Resource};
use crate::model::{Stack, Status, Time};

/// Past this age a clean rollback is healthy, and any other failure is no longer news.
pub const OLD: TimeDelta = TimeDelta::days(1);
/// Early validation logs `CREATE_FAILED` on its way to a rollback.
const ROLLBACK_STARTS_WITHIN: TimeDelta = TimeDelta::minutes(2);

/// How a root stack stands, before any question of acting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Situation {
    Healthy,
    Running {
        look_again: Time,
    },
    Stuck {
        since: Time,
    },
    Recovered,
    /// `since` is unknown when nothing but an event could be read.
    Failed {
        since: Option<Time>,
    },
}

impl Situation {
    pub fn of(stack: &Stack, diagnosis: &Diagnosis, now: Time) -> Self {
        let since = diagnosis.since(stack);
        if stack.status.is_running() {
            let since = diagnosis.wait.as_ref().map(|wait| wait.quiet_since).or(since).unwrap_or(now);
            let stuck_at = since + remediation().hangs.allowance(may_be_slow(diagnosis));
            return if now < stuck_at { Self::Running { look_again: stuck_at } } else { Self::Stuck { since } };
        }
        if !stack.has_incident() || (stack.status.is_clean_rollback() && since.is_some_and(|since| now - since > OLD)) {
            return Self::Healthy;
        }
        if stack.status == Status::UpdateRollbackComplete && !diagnosis.continues.is_empty() {
            return Self::Recovered;
        }
        let may_roll_back =
            matches!(stack.status, Status::CreateFailed | Status::UpdateFailed) && !stack.rollback_disabled;
        match diagnosis.reached.as_ref().map(|moment| moment.time + ROLLBACK_STARTS_WITHIN) {
            Some(look_again) if may_roll_back && now < look_again => Self::Running { look_again },
            _ => Self::Failed { since },
        }
    }
}

/// What could not be read may be slow.
fn may_be_slow(diagnosis: &Diagnosis) -> bool {
    let is_slow = |resource: &Resource| remediation().hangs.is_slow(&resource.resource_type);
    !diagnosis.gaps.is_empty() || diagnosis.wait.as_ref().is_none_or(|wait| wait.on.iter().any(is_slow))
}

/// Whether a listing alone shows that the stack is fine, so that it need not be read.
pub fn is_evidently_fine(stack: &Stack, now: Time) -> bool {
    is_too_young_to_hang(stack, now) || (stack.status.is_clean_rollback() && stack.is_older_than(OLD, now))
}

pub fn is_too_young_to_hang(stack: &Stack, now: Time) -> bool {
    stack.status.is_running() && stack.began.is_some_and(|began| now - began < remediation().hangs.allowance(false))
}
