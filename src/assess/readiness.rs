//! What the probes' answers mean for each blocker, and when it may be tried again.

use super::{Attempts, Inputs, Memory, Mode, minutes, remediation};
use crate::diagnosis::Failure;
use crate::model::{Status, Time};
use crate::services::iam::Permission;
use crate::services::{Probe, Readiness, cannot_settle, must_settle};

/// Where a transient blocker stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockerState {
    Ready,
    /// Nothing is known against it, so the timed waits apply.
    Timed,
    /// No attempt is spent on it.
    Unsettled,
    /// It must be shown ready, and cannot be.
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

/// Once a probe has said not yet, only its ready undoes that. A missing answer must never cause an action.
pub fn answer(probe: &Probe, inputs: &Inputs, memory: &Memory) -> Readiness {
    let unasked = if inputs.policy.gathers_evidence { Readiness::NoAnswer } else { Readiness::CannotTell };
    match inputs.probes.get(probe).copied().unwrap_or(unasked) {
        Readiness::NoAnswer | Readiness::CannotTell if memory.said_not_yet(probe, inputs.diagnosis) => {
            Readiness::NotYet
        }
        answer => answer,
    }
}

/// When the next attempt may be made, as far as this transient blocker goes. `None` is at once.
pub fn not_before(blocker: &Failure, state: BlockerState, attempts: Attempts, failed: Time) -> Option<Time> {
    let waits = blocker.judgement.retried_as.and_then(|cause| remediation().wait_minutes.get(&cause));
    let wait = match (state, attempts.ours) {
        (BlockerState::Ready, 0) => 0,
        (_, made) => waits.and_then(|waits| waits.get(made).or(waits.last())).copied().unwrap_or_default(),
    };
    // With no wait to serve, a clock that runs behind CloudFormation's must not invent one.
    let after_wait = (wait > 0).then(|| failed + minutes(wait));
    after_wait.max(blocker.stated_time())
}

/// The right that this blocker was denied, if the stack's own service role was the caller.
pub fn denied_to_role(blocker: &Failure, inputs: &Inputs) -> Option<Permission> {
    let role = inputs.stack.role()?;
    Permission::denied_in(blocker, Some(role)).filter(|right| right.principal == role)
}

/// The probes that could change the decision, and have not been asked.
pub fn unasked(inputs: &Inputs) -> Vec<Probe> {
    let &Inputs { stack, diagnosis, policy, .. } = inputs;
    if !policy.gathers_evidence || stack.status() != Status::UpdateRollbackFailed || !diagnosis.gaps.is_empty() {
        return Vec::new();
    }
    let probe = |blocker: &Failure| match policy.after_fix {
        _ if blocker.is_transient() => Probe::of(blocker),
        Mode::Act => denied_to_role(blocker, inputs).map(Probe::Permission),
        Mode::Notify => None,
    };
    let mut probes: Vec<Probe> = diagnosis.blockers.iter().filter_map(probe).collect();
    probes.sort();
    probes.dedup();
    probes.retain(|probe| !inputs.probes.contains_key(probe));
    probes
}
