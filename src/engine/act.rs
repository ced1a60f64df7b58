//! Carries out an assessment under a lease: continue the rollback, clear a page, tell people, release the case.

use anyhow::Result;

use super::ledger::{Case, Stored};
use super::run::TO_REPORT;
use super::{EVIDENCE_BUDGET, Examination, Outcome, Run, attach_evidence, log, notify, page};
use crate::assess::{Answer, Assessment, Caller, Memory};
use crate::model::StackId;
use crate::ports::{Clock, Continued, ErrorKind, Evidence, Rollbacks, Store, Topics, within};
use crate::report::{Report, Voice, Writer};

/// The rate limiter spaces them.
const TRIES: usize = 3;

/// `case` has been claimed with `assessment`, which was made from the memory `before`.
pub async fn carry_out(
    run: &Run<'_>,
    ports: &(impl Rollbacks + Evidence + Store + Topics + Clock),
    mut case: Stored<Case>,
    examination: &mut Examination,
    before: &Memory,
    assessment: Assessment,
) -> Result<Outcome> {
    let id = examination.stack.id().clone();
    let assessment = match &assessment.continue_with {
        None => assessment,
        Some(token) => {
            let answer = continue_rollback(run, ports, &id, token).await;
            if answer == Answer::Started {
                log::attempt(&id, &examination.diagnosis, assessment.attempts.ours + 1);
            }
            let answered = examination.assess(Caller::Function(before), run.policy, Some(&answer));
            // A hold has to be in the ledger before anyone hears of it.
            let record = |case: &mut Case| {
                case.record_answer(run.lease(), answered.memory.clone());
                if let Some(notice) = &answered.notice {
                    case.expect(notice, &notify::owed(run, ports, case, notice));
                }
            };
            case.amend(ports, record).await?;
            answered
        }
    };
    log::decision(&examination.stack, &examination.diagnosis, &assessment);
    let cleared =
        if assessment.is_resolved { page::clear(run, ports, &mut case, &examination.stack).await } else { Ok(()) };
    let Some(notice) = &assessment.notice else {
        case.amend(ports, |case| case.release(run.lease(), None, assessment.look_again, ports.now())).await?;
        return cleared.map(|()| Outcome::of(assessment.look_again));
    };
    let write = async |with_evidence| report(run, ports, examination, &assessment, with_evidence).await;
    let outcome = notify::deliver(run, ports, case, &id, notice, assessment.look_again, write).await?;
    cleared.map(|()| outcome)
}

async fn continue_rollback(run: &Run<'_>, rollbacks: &impl Rollbacks, stack: &StackId, token: &str) -> Answer {
    let mut may_have_started = false;
    for _ in 0..TRIES {
        let error = match within(run.budget(TO_REPORT / 2), rollbacks.continue_rollback(stack, token)).await {
            Ok(Continued::Started) => return Answer::Started,
            // Our own earlier try may be what changed it.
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

/// Evidence is gathered only for a report that people are about to read.
pub async fn report(
    run: &Run<'_>,
    evidence: &impl Evidence,
    examination: &mut Examination,
    assessment: &Assessment,
    with_evidence: bool,
) -> Report {
    let Examination { stack, diagnosis, time, .. } = examination;
    if with_evidence && run.policy.gathers_evidence {
        let budget = EVIDENCE_BUDGET.min(run.budget(TO_REPORT / 2));
        attach_evidence(evidence, stack, diagnosis, *time, budget, run.policy.log_detail).await;
    }
    Writer { stack, diagnosis, policy: run.policy, voice: Voice::Did, now: *time }.report(assessment)
}
