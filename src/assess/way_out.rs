//! Which move a report leads with, and why.

use serde::Serialize;

use super::readiness::BlockerState;
use super::{Assessment, Decision, Fix, Inputs, MAX_ATTEMPTS, Situation, owner_of};
use crate::catalogue::{Cause, OneWay, judge};
use crate::diagnosis::Failure;
use crate::model::{Status, Time};
use crate::services::{Probe, Readiness};
use crate::text::Masked;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum WayOut {
    /// cfn-medic will continue it, and nobody needs to act.
    Wait,
    /// A plain continue should work, now or after a stated time, and a person must make it.
    Continue,
    /// Something must be repaired first.
    Fix,
    /// Nothing can be repaired.
    Skip,
    /// Another service must repair it.
    Owner,
}

/// What one blocker of a failed update rollback needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Only another try, after this time if AWS stated one.
    Retry(Option<Time>),
    /// Its service has not shown it ready.
    Settling,
    /// An ECS service that wants tasks and runs none.
    Reviving,
    /// It looks transient, but has failed every retry.
    Explaining,
    Repair,
    Skip(&'static OneWay),
}

/// Why CloudFormation refused our own call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It would refuse anyone, as the stack's service role cannot be assumed.
    Role,
    /// The function lacks the right, and a person may have it.
    OurPermissions,
    Other,
}

impl Refusal {
    pub fn of(words: &Masked) -> Self {
        match judge(&words.to_string().into(), None).cause {
            Cause::RoleNotAssumable => Self::Role,
            Cause::PermissionDenied | Cause::CredentialsExpired => Self::OurPermissions,
            _ => Self::Other,
        }
    }
}

/// One for each blocker, in their order.
pub fn needs(assessment: &Assessment, inputs: &Inputs) -> Vec<Need> {
    if inputs.stack.status() != Status::UpdateRollbackFailed {
        return Vec::new();
    }
    let has_been_retried = assessment.attempts.ours + assessment.attempts.by_others >= MAX_ATTEMPTS;
    let need = |blocker: &Failure| {
        let is_down = Probe::of(blocker).is_some_and(|probe| inputs.probes.get(&probe) == Some(&Readiness::Down));
        match (blocker.is_transient(), blocker.one_way(), blocker.stated_time()) {
            (true, ..) if is_down => Need::Reviving,
            (true, ..) if !BlockerState::of(blocker, inputs, &assessment.memory).allows_retry() => Need::Settling,
            (true, _, None) if has_been_retried => Need::Explaining,
            (false, Some(one_way), _) => Need::Skip(one_way),
            (false, None, None) => Need::Repair,
            (_, _, time) => Need::Retry(time),
        }
    };
    inputs.diagnosis.blockers.iter().map(need).collect()
}

impl WayOut {
    pub(super) fn of(assessment: &Assessment, inputs: &Inputs) -> Option<Self> {
        let is_failed_rollback = inputs.stack.status() == Status::UpdateRollbackFailed;
        match assessment.situation {
            Situation::Failed(_) | Situation::Stuck { .. } if owner_of(inputs.stack.id()).is_some() => {
                Some(Self::Owner)
            }
            // None of the usual moves can be made on a nested stack.
            Situation::Failed(_) if inputs.stack.nested_in().is_some() => None,
            Situation::Failed(Decision::Hold(_)) if is_failed_rollback => Some(Self::of_held(assessment, inputs)),
            Situation::Failed(_) if assessment.is_outage() => Some(Self::Fix),
            Situation::Failed(_) if is_failed_rollback => Some(Self::Wait),
            Situation::Running { our_attempt: Some(_), .. } => Some(Self::Wait),
            Situation::Failed(_)
            | Situation::Stuck { .. }
            | Situation::Running { .. }
            | Situation::Healthy
            | Situation::Recovered => None,
        }
    }

    fn of_held(assessment: &Assessment, inputs: &Inputs) -> Self {
        let needs = &assessment.needs;
        let is_unexplained = needs.is_empty() || !inputs.diagnosis.gaps.is_empty();
        let would_be_refused = matches!(assessment.refusal(), Some(Refusal::Role | Refusal::Other));
        let only_time_is_watched = assessment
            .watch
            .as_ref()
            .is_some_and(|watch| watch.fixes.iter().all(|fix| matches!(fix, Fix::TimePassed(_))));
        if is_unexplained
            || would_be_refused
            || !needs.iter().all(|need| matches!(need, Need::Retry(_) | Need::Skip(_)))
        {
            Self::Fix
        } else if assessment.needs_a_skip() {
            Self::Skip
        } else if only_time_is_watched {
            Self::Wait
        } else {
            Self::Continue
        }
    }
}
