use serde::Serialize;

use super::{MAX_ATTEMPTS, remediation};
use crate::diagnosis::Diagnosis;
use crate::services::{MustSettle, must_settle};

/// A reason not to act. Once a person has been told of one, it is final for that failed state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Hold {
    IncompleteHistory,
    NoSafeAction,
    NotTransient,
    ManagedElsewhere,
    NotifyOnly,
    NoServiceRole,
    SomeoneElseActing,
    AttemptsExhausted,
    Stale,
    ServiceUnsteady,
    CallRefused,
}

impl Hold {
    /// Completes "cfn-medic changed nothing: ...".
    pub fn explain(self, diagnosis: &Diagnosis) -> String {
        let rules = remediation();
        match self {
            Self::IncompleteHistory if diagnosis.gaps.is_empty() => "it could not read the whole incident at first, and alerted you without the cause. You may be mid-repair by now".into(),
            Self::IncompleteHistory => "it could not read the whole incident, and does not act on part of one".into(),
            Self::NoSafeAction => "it only continues failed update rollbacks, and the next move here is yours to choose".into(),
            Self::NotTransient => match diagnosis.blockers.iter().find(|blocker| !blocker.cause.is_transient()) {
                Some(lasting) => lasting.cause.entry().futile.clone(),
                None if !diagnosis.gaps.is_empty() => "when it last read the stack, nothing showed that trying again would help".into(),
                None => "no resource says why the rollback failed, so nothing shows that trying again would help".into(),
            },
            Self::ManagedElsewhere => "this stack is cfn-medic's own, or belongs to another service, which is the best place to repair it".into(),
            Self::NotifyOnly => "the cause looks transient, but the mode, a name pattern or the cfn-medic tag says only to report".into(),
            Self::NoServiceRole => "the cause looks transient, but the stack has no service role, so the rollback would run with cfn-medic's own rights. \
                                    Deploy with --role-arn, or set Roleless to act, to have it continued next time"
                .into(),
            Self::SomeoneElseActing => "someone else has already continued this rollback, and may still be working on it".into(),
            Self::AttemptsExhausted => format!("all {MAX_ATTEMPTS} attempts to continue the rollback failed, so the cause is not passing by itself"),
            Self::Stale => format!("the rollback failed over {} minutes ago, and someone may be mid-repair", rules.stale_minutes),
            Self::ServiceUnsteady => match diagnosis.blockers.iter().find_map(must_settle) {
                Some(MustSettle { no_sign, why, .. }) => format!("{no_sign} within {} minutes, and {why}", rules.service_steady_minutes),
                None => format!("a blocker did not settle within {} minutes", rules.service_steady_minutes),
            },
            Self::CallRefused => "CloudFormation refused its call to continue the rollback".into(),
        }
    }
}
