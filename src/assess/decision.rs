//! Continue, wait or hold, for a root stack that has failed.

use chrono::TimeDelta;
use serde::Serialize;

use super::readiness::{Gate, not_before};
use super::{Attempts, Facts, Hold, MAX_ATTEMPTS, Memory, Mode, Move, minutes, remediation};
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

pub fn decide(facts: &Facts, memory: &Memory, attempts: Attempts) -> Decision {
    let failed = match (holds(facts, memory, attempts).first(), &facts.diagnosis.reached) {
        (Some(&hold), _) => return Decision::Hold(hold),
        (None, None) => return Decision::Hold(Hold::IncompleteHistory),
        (None, Some(reached)) => reached.time,
    };
    let attempt = attempts.ours + 1;
    let gates = || facts.diagnosis.blockers.iter().map(|blocker| (blocker, Gate::of(blocker, facts, memory)));
    if gates().any(|(_, gate)| !gate.is_open()) {
        return Decision::AwaitSettling { attempt, give_up: failed + minutes(remediation().service_steady_minutes) };
    }
    match gates().filter_map(|(blocker, gate)| not_before(blocker, gate, attempts, failed)).max() {
        Some(until) if facts.now < until => Decision::Wait { attempt, until },
        // There may be a pause.
        _ if facts.pauses.is_none() => Decision::Wait { attempt, until: facts.now },
        _ => Decision::Continue { attempt },
    }
}

/// Every hold that applies, in the order in which they are reported.
pub fn holds(facts: &Facts, memory: &Memory, attempts: Attempts) -> Vec<Hold> {
    let &Facts { stack, diagnosis, policy, now, .. } = facts;
    let rules = remediation();
    let (tags, has_role) = match stack {
        Stack::Described(stack) => (&stack.tags[..], stack.role.is_some()),
        // Saved events show neither. Nothing is done on this guess, and the report says that it is one.
        Stack::Saved(_) => (&[][..], true),
        Stack::Listed(_) | Stack::Mentioned(_) | Stack::Logged(_) => return vec![Hold::IncompleteHistory],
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
    let is_unsteady = |blocker: &Failure| match Gate::of(blocker, facts, memory) {
        Gate::Blind => true,
        Gate::Unsettled => has_had_its_time,
        Gate::Ready | Gate::Timed => has_had_its_time && must_settle(blocker).is_some(),
    };
    let holds = [
        (Hold::NoSafeAction, !Move::Continue.is_allowed_in(stack.status())),
        (Hold::NotTransient, !all_transient),
        (Hold::ManagedElsewhere, policy.is_managed_elsewhere(stack.id())),
        (Hold::NotifyOnly, policy.is_notify_only(stack.id(), tags)),
        (Hold::Paused, facts.was_paused_since(reached.time)),
        (Hold::NoServiceRole, !has_role && policy.roleless == Mode::Notify),
        (Hold::SomeoneElseActing, attempts.by_others > 0),
        (Hold::AttemptsExhausted, attempts.ours >= MAX_ATTEMPTS),
        (Hold::Stale, now > stale_at),
        (Hold::ServiceUnsteady, blockers.iter().filter(|blocker| blocker.is_transient()).any(is_unsteady)),
    ];
    holds.into_iter().filter(|&(_, applies)| applies).map(|(hold, _)| hold).collect()
}
