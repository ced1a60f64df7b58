//! Classifies a stack as healthy, running, stuck, recovered or failed.

use chrono::TimeDelta;

use super::decision::decide;
use super::{Attempts, Caller, Decision, Inputs, Memory, Policy, remediation, watch};
use crate::diagnosis::{Diagnosis, Resource};
use crate::model::{State, Status, Time};

/// Past this age, a clean rollback counts as healthy, and any other failure is no longer urgent.
pub const OLD_AFTER: TimeDelta = TimeDelta::days(1);
/// Early validation logs `CREATE_FAILED` shortly before it rolls back. That status is taken as final only after this
/// long.
pub const ROLLBACK_STARTS_WITHIN: TimeDelta = TimeDelta::minutes(2);

/// Nothing can show that an operation is doomed before it has run for this long.
const EARLIEST_DOOM: TimeDelta = TimeDelta::minutes(1);

/// The overall condition of a root stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Situation {
    Healthy,
    /// An operation is running. `our_attempt` is set if it is a rollback that cfn-medic continued.
    Running {
        look_again: Time,
        our_attempt: Option<usize>,
    },
    /// An operation has hung, or is doomed.
    Stuck {
        since: Time,
    },
    Recovered,
    Failed(Decision),
}

impl Situation {
    pub(super) fn of(inputs: &Inputs, memory: &Memory, attempts: Attempts) -> Self {
        let &Inputs { stack, diagnosis, now, .. } = inputs;
        let status = stack.status();
        if status.is_running() {
            return Self::of_running(inputs, attempts);
        }
        let is_old = diagnosis.since(stack).is_some_and(|since| now - since > OLD_AFTER);
        if !stack.has_incident() || (status.is_clean_rollback() && is_old) {
            return Self::Healthy;
        }
        if status == Status::UpdateRollbackComplete && !diagnosis.continues.is_empty() {
            return Self::Recovered;
        }
        if let Some(until) = rollback_may_start_until(inputs)
            && now < until
        {
            return Self::Running { look_again: until, our_attempt: None };
        }
        match memory.hold_on(stack, diagnosis) {
            Some(held) if watch::has_seen_every_fix(held, inputs, memory, attempts) => {
                Self::Failed(Decision::Continue { attempt: attempts.ours + 1 })
            }
            Some(held) => Self::Failed(Decision::Hold(held.hold)),
            None => Self::Failed(decide(inputs, memory, attempts)),
        }
    }

    fn of_running(inputs: &Inputs, attempts: Attempts) -> Self {
        let &Inputs { stack, diagnosis, policy, now, .. } = inputs;
        if let Some((resource, _)) = diagnosis.doomed() {
            return Self::Stuck { since: resource.began.known().unwrap_or(now) };
        }
        let since =
            diagnosis.wait.as_ref().and_then(|wait| wait.quiet_since.known()).or(diagnosis.since(stack)).unwrap_or(now);
        let stuck_at = since + remediation().hangs.stuck_after(may_be_slow(diagnosis));
        if now >= stuck_at {
            return Self::Stuck { since };
        }
        // If a run was killed just after it continued the rollback, this run must still send the alert about that.
        let is_ours =
            stack.status() == Status::UpdateRollbackInProgress && attempts.ours > 0 && attempts.by_others == 0;
        // Signs of doom can show at any time, and no event announces them.
        let look_again = if policy.gathers_evidence { now } else { stuck_at };
        Self::Running { look_again, our_attempt: is_ours.then_some(attempts.ours) }
    }
}

fn rollback_may_start_until(inputs: &Inputs) -> Option<Time> {
    let stack = inputs.stack.described()?;
    if !stack.may_roll_back_by_itself() || matches!(inputs.caller, Caller::CommandLine) {
        return None;
    }
    Some(inputs.diagnosis.reached.as_ref()?.time + ROLLBACK_STARTS_WITHIN)
}

/// True if the stack may be waiting on a slow type of resource. A resource that could not be read may be one.
fn may_be_slow(diagnosis: &Diagnosis) -> bool {
    let is_slow = |resource: &Resource| remediation().hangs.is_slow(&resource.resource_type);
    !diagnosis.gaps.is_empty() || diagnosis.wait.as_ref().is_none_or(|wait| wait.on.iter().any(is_slow))
}

/// True if a listing alone shows that the stack is fine, so that it need not be read.
pub fn is_evidently_fine(state: &State, policy: &Policy, now: Time) -> bool {
    is_too_young_to_judge(state, policy, now)
        || (state.status.is_clean_rollback() && state.is_older_than(OLD_AFTER, now))
}

/// True if an operation is running, and can be neither doomed nor hung yet. Only evidence can show doom.
pub fn is_too_young_to_judge(state: &State, policy: &Policy, now: Time) -> bool {
    let min_age = if policy.gathers_evidence { EARLIEST_DOOM } else { remediation().hangs.stuck_after(false) };
    state.status.is_running() && state.began.is_some_and(|began| now - began < min_age)
}
