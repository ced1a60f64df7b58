//! Continue, wait or hold: a pure function of the diagnosis, the policy and the time.

mod attempts;
mod hold;
mod policy;
mod situation;
#[cfg(test)]
mod tests;

pub use attempts::{Attempt, Attempts, token};
pub use hold::Hold;
pub use policy::{MAX_ATTEMPTS, Mode, Policy, minutes, remediation};
pub use situation::{OLD, Situation, is_evidently_fine, is_too_young_to_hang};

use crate::diagnosis::Diagnosis;
use crate::model::{Stack, Status, Time};
use crate::services::is_unsteady_service;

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
    /// The wait is over, but ECS has yet to show a blocking service steady.
    AwaitService {
        attempt: usize,
        give_up: Time,
    },
    Hold(Hold),
}

impl Decision {
    /// The decision once ECS has shown every blocking service steady.
    pub fn with_steady_services(self) -> Self {
        match self {
            Self::AwaitService { attempt, .. } => Self::Continue { attempt },
            Self::Continue { .. } | Self::Wait { .. } | Self::Hold(_) => self,
        }
    }
}

/// Decides about a failed root stack. The holds are tried in the order in which they are reported.
pub fn decide(stack: &Stack, diagnosis: &Diagnosis, attempts: Attempts, policy: &Policy, now: Time) -> Decision {
    let rules = remediation();
    let Some(failed) = diagnosis.reached.as_ref().filter(|_| diagnosis.gaps.is_empty()).map(|moment| moment.time)
    else {
        return Decision::Hold(Hold::IncompleteHistory);
    };
    let blockers = &diagnosis.blockers;
    let waits: Option<Vec<_>> = blockers
        .iter()
        .map(|blocker| rules.wait_minutes.get(&blocker.cause).filter(|_| blocker.cause.is_transient()))
        .collect();
    let waits = waits.unwrap_or_default();
    let awaits_service = blockers.iter().any(is_unsteady_service);
    let give_up = failed + minutes(rules.service_steady_minutes);
    let holds = [
        (Hold::NoSafeAction, stack.status != Status::UpdateRollbackFailed),
        (Hold::NotTransient, waits.is_empty()),
        (Hold::ManagedElsewhere, policy.is_managed_elsewhere(&stack.id)),
        (Hold::NotifyOnly, policy.is_notify_only(stack)),
        (Hold::NoServiceRole, stack.role.is_none() && policy.roleless == Mode::Notify),
        (Hold::SomeoneElseActing, attempts.by_others > 0),
        (Hold::AttemptsExhausted, attempts.ours >= MAX_ATTEMPTS),
        (Hold::Stale, now > failed + minutes(rules.stale_minutes)),
        (Hold::ServiceUnsteady, awaits_service && now >= give_up),
    ];
    if let Some((hold, _)) = holds.into_iter().find(|&(_, applies)| applies) {
        return Decision::Hold(hold);
    }
    let attempt = attempts.ours + 1;
    let wait = waits.iter().map(|per_attempt| per_attempt[attempts.ours]).max().unwrap_or_default();
    let until = failed + minutes(wait);
    // With no wait to serve, a clock that runs behind CloudFormation's must not invent one.
    if wait > 0 && now < until {
        Decision::Wait { attempt, until }
    } else if awaits_service {
        Decision::AwaitService { attempt, give_up }
    } else {
        Decision::Continue { attempt }
    }
}
