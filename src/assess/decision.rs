//! Continue, wait or hold, for a root stack that has failed.

use serde::Serialize;

use super::{Attempts, Facts, Hold, MAX_ATTEMPTS, Mode, minutes, remediation};
use crate::diagnosis::Failure;
use crate::model::{Stack, Status, Time};
use crate::services::{Readiness, Target, must_settle};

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
    /// The wait is over, but a blocker's own service has yet to show it ready.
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

/// The holds are tried in the order in which they are reported.
pub fn decide(facts: &Facts, attempts: Attempts) -> Decision {
    let &Facts { stack, diagnosis, policy, now, .. } = facts;
    let rules = remediation();
    let (tags, has_role) = match stack {
        Stack::Described(stack) => (&stack.tags[..], stack.role.is_some()),
        // Saved events show neither. Nothing is done on this guess, and the report says that it is one.
        Stack::Saved(_) => (&[][..], true),
        Stack::Listed(_) | Stack::Mentioned(_) => return Decision::Hold(Hold::IncompleteHistory),
    };
    let (Some(reached), []) = (&diagnosis.reached, &diagnosis.gaps[..]) else {
        return Decision::Hold(Hold::IncompleteHistory);
    };
    let blockers = &diagnosis.blockers;
    let all_transient = !blockers.is_empty() && blockers.iter().all(|blocker| blocker.cause.is_transient());
    let give_up = reached.time + minutes(rules.service_steady_minutes);
    let holds = [
        (Hold::NoSafeAction, stack.status() != Status::UpdateRollbackFailed),
        (Hold::NotTransient, !all_transient),
        (Hold::ManagedElsewhere, policy.is_managed_elsewhere(stack.id())),
        (Hold::NotifyOnly, policy.is_notify_only(stack.id(), tags)),
        (Hold::NoServiceRole, !has_role && policy.roleless == Mode::Notify),
        (Hold::SomeoneElseActing, attempts.by_others > 0),
        (Hold::AttemptsExhausted, attempts.ours >= MAX_ATTEMPTS),
        (Hold::Stale, now > reached.time + minutes(rules.stale_minutes)),
        (Hold::ServiceUnsteady, to_settle(facts).next().is_some() && now >= give_up),
    ];
    if let Some((hold, _)) = holds.into_iter().find(|&(_, applies)| applies) {
        return Decision::Hold(hold);
    }
    let attempt = attempts.ours + 1;
    let waits = blockers.iter().filter_map(|blocker| rules.wait_minutes.get(&blocker.cause));
    let wait = waits.map(|per_attempt| per_attempt[attempts.ours]).max().unwrap_or_default();
    let until = reached.time + minutes(wait);
    let is_ready =
        |target: Option<Target>| target.and_then(|target| facts.probes.get(&target)) == Some(&Readiness::Ready);
    // With no wait to serve, a clock that runs behind CloudFormation's must not invent one.
    if wait > 0 && now < until {
        Decision::Wait { attempt, until }
    } else if to_settle(facts).all(is_ready) {
        Decision::Continue { attempt }
    } else {
        Decision::AwaitSettling { attempt, give_up }
    }
}

/// The blockers that must settle and whose service may be asked, but has not been.
pub fn unasked(facts: &Facts) -> Vec<Target> {
    if !facts.policy.gathers_evidence {
        return Vec::new();
    }
    to_settle(facts).flatten().filter(|target| !facts.probes.contains_key(target)).collect()
}

/// One for each blocker that must settle. `None` where its events do not say which resource it is.
fn to_settle(facts: &Facts) -> impl Iterator<Item = Option<Target>> {
    let blockers = facts.diagnosis.blockers.iter().filter(|blocker| must_settle(blocker).is_some());
    blockers.map(|blocker: &Failure| Target::of(&blocker.resource, &blocker.reason))
}
