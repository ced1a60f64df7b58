//! Works out from the probes' answers whether each blocker is ready for a retry, and when the retry may be made.

use super::{Attempts, Inputs, Memory, Mode, minutes, remediation};
use crate::diagnosis::Failure;
use crate::model::{Status, Time};
use crate::services::iam::Permission;
use crate::services::{Probe, Readiness, cannot_settle, must_settle};

/// Whether a transient blocker is ready for a retry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockerState {
    /// The blocker's service says that the resource is stable.
    Ready,
    /// No probe can show whether the blocker is ready, so the fixed waits apply.
    Timed,
    /// The blocker has not been shown to be stable yet, so no attempt is spent on it.
    Unsettled,
    /// The blocker must be shown to be stable before a retry, but its service cannot be asked.
    Unverifiable,
}

impl BlockerState {
    pub fn of(blocker: &Failure, inputs: &Inputs, memory: &Memory) -> Self {
        let readiness = Probe::of(blocker).map_or(Readiness::CannotTell, |probe| answer(&probe, inputs, memory));
        let must_be_ready = must_settle(blocker).is_some();
        match readiness {
            _ if cannot_settle(blocker) => Self::Timed,
            Readiness::Ready => Self::Ready,
            Readiness::NotYet | Readiness::Down => Self::Unsettled,
            Readiness::NoAnswer if must_be_ready => Self::Unsettled,
            Readiness::CannotTell if must_be_ready => Self::Unverifiable,
            Readiness::NoAnswer | Readiness::CannotTell => Self::Timed,
        }
    }

    pub fn allows_retry(self) -> bool {
        matches!(self, Self::Ready | Self::Timed)
    }
}

/// Returns a probe's answer. Once a probe has answered "not yet", that holds until it answers "ready", because a
/// missing answer must never cause an action.
pub fn answer(probe: &Probe, inputs: &Inputs, memory: &Memory) -> Readiness {
    let unasked = if inputs.policy.gathers_evidence { Readiness::NoAnswer } else { Readiness::CannotTell };
    match inputs.probes.get(probe).copied().unwrap_or(unasked) {
        Readiness::NoAnswer | Readiness::CannotTell if memory.said_not_yet(probe, inputs.diagnosis) => {
            Readiness::NotYet
        }
        answer => answer,
    }
}

/// Returns the earliest time at which this transient blocker allows the next attempt. `None` means at once.
pub fn not_before(blocker: &Failure, state: BlockerState, attempts: Attempts, failed: Time) -> Option<Time> {
    let waits = blocker.judgement.retried_as.and_then(|cause| remediation().wait_minutes.get(&cause));
    let wait = if state == BlockerState::Ready && attempts.ours == 0 {
        0
    } else {
        waits.and_then(|waits| waits.get(attempts.ours).or(waits.last())).copied().unwrap_or_default()
    };
    // A zero wait gives `None`, because `failed` is in the future if our clock is behind CloudFormation's.
    let after_wait = (wait > 0).then(|| failed + minutes(wait));
    after_wait.max(blocker.stated_time())
}

/// Returns the permission that this blocker was denied, if the caller was the stack's own service role.
pub fn denied_to_role(blocker: &Failure, inputs: &Inputs) -> Option<Permission> {
    let role = inputs.stack.role()?;
    Permission::denied_in(blocker, Some(role)).filter(|permission| permission.principal == role)
}

/// Returns the probes that could change the decision and have not been asked yet.
pub fn unasked_probes(inputs: &Inputs) -> Vec<Probe> {
    let &Inputs { stack, diagnosis, policy, .. } = inputs;
    if !policy.gathers_evidence || stack.status() != Status::UpdateRollbackFailed || !diagnosis.gaps.is_empty() {
        return Vec::new();
    }
    let probe = |blocker: &Failure| {
        if blocker.is_transient() {
            Probe::of(blocker)
        } else if policy.after_fix == Mode::Act {
            denied_to_role(blocker, inputs).map(Probe::Permission)
        } else {
            None
        }
    };
    let mut probes: Vec<Probe> = diagnosis.blockers.iter().filter_map(probe).collect();
    probes.sort();
    probes.dedup();
    probes.retain(|probe| !inputs.probes.contains_key(probe));
    probes
}
