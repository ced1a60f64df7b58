//! The function's one action: continuing a root stack's rollback.

use super::run::RESERVE_FOR_ALERT;
use super::subjects::{Details, SubjectState};
use super::{Run, log};
use crate::assess::{Answer, Caller};
use crate::model::StackId;
use crate::ports::{Continued, ErrorKind, Rollbacks, with_timeout};

/// The rate limiter spaces the tries, so they need no delay of their own.
const TRIES: usize = 3;

/// Makes the attempt that the assessment calls for, and assesses the stack again with CloudFormation's answer.
pub async fn continue_rollback(run: &Run<'_>, rollbacks: &impl Rollbacks, state: SubjectState) -> SubjectState {
    let Some(token) = state.continue_token().map(str::to_owned) else { return state };
    let Details::Failed(mut failed) = state.details else { return state };
    let examination = &failed.examination;
    let answer = call(run, rollbacks, examination.stack.id(), &token).await;
    if answer == Answer::Started {
        log::attempt(examination.stack.id(), &examination.diagnosis, &failed.assessment);
    }
    // The first assessment chose to continue, so any hold had already been announced.
    let caller = Caller::Function { memory: &failed.earlier_memory, has_announced_hold: true };
    failed.assessment = examination.assess(caller, run.policy, Some(&answer));
    failed.into_state()
}

async fn call(run: &Run<'_>, rollbacks: &impl Rollbacks, stack: &StackId, token: &str) -> Answer {
    let mut may_have_started = false;
    for _ in 0..TRIES {
        let error =
            match with_timeout(run.budget(RESERVE_FOR_ALERT / 2), rollbacks.continue_rollback(stack, token)).await {
                Ok(Continued::Started) => return Answer::Started,
                // Our own earlier try may be what changed the status.
                Ok(Continued::StatusChanged) if may_have_started => return Answer::Unknown,
                Ok(Continued::StatusChanged) => return Answer::StatusChanged,
                Err(error) => error,
            };
        tracing::warn!("the rollback was not continued: {error}");
        match error.kind {
            ErrorKind::Throttled => {}
            ErrorKind::Unanswered => may_have_started = true,
            ErrorKind::BadCredentials | ErrorKind::Refused => return Answer::Refused(error.detail),
        }
    }
    if may_have_started { Answer::Unknown } else { Answer::Throttled }
}
