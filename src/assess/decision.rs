//! Continue, wait or hold, for a root stack that has failed.

use chrono::TimeDelta;
use serde::Serialize;

use super::readiness::{BlockerState, not_before};
use super::{Attempts, Hold, Inputs, MAX_ATTEMPTS, Memory, Mode, Move, minutes, remediation};
use crate::diagnosis::Failure;
use crate::model::{Stack, Time};
use crate::services::must_settle;

/// Time for a few sweeps between the end of a wait and the failure going stale.
const LAST_SWEEPS: TimeDelta = TimeDelta::minutes(10);

/// `attempt` counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Continue {
        attempt: usize,
    },
    Wait {
        attempt: usize,
        until: Time,
    },
    /// A blocker's own service has yet to show it ready.
    AwaitSettling {
        attempt: usize,
        give_up: Time,
    },
    Hold(Hold),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    ContinueRollback,
    Wait,
    Alert,
    None,
}

impl Decision {
    pub fn action(self) -> Action {
        match self {
            Self::Continue { .. } => Action::ContinueRollback,
            Self::Wait { .. } | Self::AwaitSettling { .. } => Action::Wait,
            Self::Hold(_) => Action::Alert,
        }
    }
}

pub fn decide(inputs: &Inputs, memory: &Memory, attempts: Attempts) -> Decision {
    let failed = match (holds(inputs, memory, attempts).first(), &inputs.diagnosis.reached) {
        (Some(&hold), _) => return Decision::Hold(hold),
        (None, None) => return Decision::Hold(Hold::IncompleteHistory),
        (None, Some(reached)) => reached.time,
    };
    let attempt = attempts.ours + 1;
    let states =
        || inputs.diagnosis.blockers.iter().map(|blocker| (blocker, BlockerState::of(blocker, inputs, memory)));
    if states().any(|(_, state)| !state.allows_retry()) {
        return Decision::AwaitSettling { attempt, give_up: failed + minutes(remediation().service_steady_minutes) };
    }
    match states().filter_map(|(blocker, state)| not_before(blocker, state, attempts, failed)).max() {
        Some(until) if inputs.now < until => Decision::Wait { attempt, until },
        // There may be a pause.
        _ if inputs.pauses.is_none() => Decision::Wait { attempt, until: inputs.now },
        _ => Decision::Continue { attempt },
    }
}

/// Every hold that applies, in the order in which they are reported.
pub fn holds(inputs: &Inputs, memory: &Memory, attempts: Attempts) -> Vec<Hold> {
    let &Inputs { stack, diagnosis, policy, now, .. } = inputs;
    let rules = remediation();
    let (tags, has_role) = match stack {
        Stack::Described(stack) => (&stack.tags[..], stack.role.is_some()),
        // Saved events show neither. Nothing is done on this guess, and the report says that it is one.
        Stack::Saved(_) => (&[][..], true),
        Stack::Listed(_) | Stack::Announced(_) | Stack::Logged(_) => return vec![Hold::IncompleteHistory],
    };
    let (Some(reached), []) = (&diagnosis.reached, &diagnosis.gaps[..]) else {
        return vec![Hold::IncompleteHistory];
    };
    let blockers = &diagnosis.blockers;
    let stale_at = reached.time + minutes(rules.stale_minutes);
    // A retry that could come only once the failure is stale would never come.
    let passes_in_time = |blocker: &Failure| {
        blocker.is_transient() && blocker.stated_time().is_none_or(|time| time + LAST_SWEEPS < stale_at)
    };
    let all_transient = !blockers.is_empty() && blockers.iter().all(passes_in_time);
    let has_had_its_time = now >= reached.time + minutes(rules.service_steady_minutes);
    let is_unsteady = |blocker: &Failure| match BlockerState::of(blocker, inputs, memory) {
        BlockerState::Unverifiable => true,
        BlockerState::Unsettled => has_had_its_time,
        BlockerState::Ready | BlockerState::Timed => has_had_its_time && must_settle(blocker).is_some(),
    };
    let holds = [
        (Hold::NoSafeAction, !Move::Continue.is_allowed_in(stack.status()) || stack.nested_in().is_some()),
        (Hold::NotTransient, !all_transient),
        (Hold::ManagedElsewhere, policy.is_managed_elsewhere(stack.id())),
        (Hold::NotifyOnly, policy.is_notify_only(stack.id(), tags)),
        (Hold::Paused, inputs.was_paused_since(reached.time)),
        (Hold::NoServiceRole, !has_role && policy.roleless == Mode::Notify),
        (Hold::SomeoneElseActing, attempts.by_others > 0),
        (Hold::AttemptsExhausted, attempts.ours >= MAX_ATTEMPTS),
        (Hold::Stale, now > stale_at),
        (Hold::RecordLost, memory.was_lost),
        (Hold::ServiceUnsteady, blockers.iter().filter(|blocker| blocker.is_transient()).any(is_unsteady)),
    ];
    holds.into_iter().filter(|&(_, applies)| applies).map(|(hold, _)| hold).collect()
}
