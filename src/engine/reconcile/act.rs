//! Carries out a plan: claim the case, continue the rollback, tell, release.

use anyhow::{Result, anyhow};

use super::plan::{News, Plan};
use super::tell::{self, Telling};
use super::{Run, TO_REPORT};
use crate::assess::{Attempt, Decision, Hold, MAX_ATTEMPTS, token};
use crate::diagnosis::Diagnosis;
use crate::engine::investigate;
use crate::engine::ledger::{Case, Held, Stored};
use crate::journal::Entry;
use crate::model::Stack;
use crate::ports::{Account, Continued, within};
use crate::report::{Action, Report, Voice, Writer};

/// Records the plan before any of it is done, with a lease if there is work. False after a lost race.
///
/// An attempt and a hold are written to the same item, so a state is never both acted on and handed over.
pub async fn claim(run: &Run<'_, impl Account>, stored: &mut Stored<Case>, stack: &Stack, plan: &Plan) -> Result<bool> {
    let has_work = plan.attempt.is_some() || !plan.is_silent(&stored.value, &run.account.topics());
    let before = stored.value.clone();
    let case = &mut stored.value;
    case.seen = Some(stack.fingerprint());
    case.lease = has_work.then(|| run.lease());
    case.due = case.lease.or(plan.due);
    case.troubled = plan.troubled;
    case.held = plan.held.clone().or(case.held.take());
    if let Some(attempt) = &plan.attempt {
        case.attempts.retain(|earlier| earlier.answers != attempt.answers);
        case.attempts.insert(0, attempt.clone());
        case.attempts.truncate(MAX_ATTEMPTS);
    }
    if *case == before && case.due.is_none() {
        return Ok(true);
    }
    case.examined = Some(run.account.now());
    stored.save(run.account).await
}

pub async fn carry_out(
    run: &Run<'_, impl Account>,
    mut case: Stored<Case>,
    stack: &Stack,
    diagnosis: &mut Diagnosis,
    mut plan: Plan,
) -> Result<()> {
    let mut result = plan.reread.as_ref().map_or(Ok(()), |gap| Err(anyhow!("it will be read again: {gap}")));
    if let Some(attempt) = plan.attempt.clone() {
        result = continue_rollback(run, stack, diagnosis, &mut plan, attempt).await;
        if plan.held.is_some() {
            // The refused attempt is struck out, or a person's next continue could pass for it.
            let refused = |case: &mut Case| {
                case.held.clone_from(&plan.held);
                case.attempts.retain(|noted| Some(noted) != plan.attempt.as_ref());
            };
            case.amend(run.account, refused).await?;
        }
    }
    record_decision(run, stack, diagnosis, &plan);
    if case.value.lease.is_none() {
        return result;
    }
    let topics = plan.untold(&case.value, &run.account.topics());
    let Some(news) = plan.news.filter(|_| !topics.is_empty()) else {
        return case.amend(run.account, |case| (case.lease, case.due) = (None, plan.due)).await.and(result);
    };
    let telling = Telling {
        stack: &stack.id,
        kind: news.kind(),
        key: plan.key(),
        topics,
        critical: plan.is_critical(stack),
        is_old: plan.is_old,
        due: plan.due,
    };
    let write = async |in_full| report(run, stack, diagnosis, &plan, news, in_full).await;
    tell::deliver(run, case, telling, write).await.and(result)
}

/// Makes the call, and amends the plan by how it went.
async fn continue_rollback(
    run: &Run<'_, impl Account>,
    stack: &Stack,
    diagnosis: &Diagnosis,
    plan: &mut Plan,
    note: Attempt,
) -> Result<()> {
    let attempt = plan.attempts.ours + 1;
    match within(run.budget(TO_REPORT / 2), run.account.continue_rollback(&stack.id, &token(&note.answers))).await {
        Ok(Continued::Started) => {
            run.account.record(&Entry::Attempt {
                stack: stack.id.clone(),
                attempt,
                cause: diagnosis.leading().map(|failure| failure.cause),
            });
        }
        // The next look shows whose doing it was.
        Ok(Continued::StatusChanged) => plan.news = None,
        Err(error) if error.is_passing() => {
            plan.news = Some(News::Failed(Decision::Wait { attempt, until: note.at }));
            return Err(anyhow!(error).context("the rollback could not be continued yet"));
        }
        Err(error) => {
            let hold = Hold::CallRefused;
            plan.held = Some(Held {
                hold,
                event: Some(note.answers),
                state: stack.fingerprint(),
                at: note.at,
                refusal: Some(error.detail.to_string()),
            });
            (plan.news, plan.due) = (Some(News::Failed(Decision::Hold(hold))), None);
        }
    }
    Ok(())
}

pub fn record_decision(run: &Run<'_, impl Account>, stack: &Stack, diagnosis: &Diagnosis, plan: &Plan) {
    let action = match plan.news {
        Some(News::Failed(Decision::Continue { .. })) if plan.attempt.is_some() => Action::ContinueRollback,
        Some(News::Failed(Decision::Wait { .. } | Decision::AwaitService { .. })) => Action::Wait,
        Some(News::Failed(Decision::Hold(_)) | News::Stuck { .. }) => Action::Alert,
        Some(News::Failed(Decision::Continue { .. }) | News::Recovered) | None => Action::None,
    };
    let (hold, cause) = (plan.held.as_ref().map(|held| held.hold), diagnosis.leading().map(|failure| failure.cause));
    run.account.record(&Entry::Decision { stack: stack.id.clone(), status: stack.status, action, hold, cause });
}

/// Evidence is gathered only `in_full`: for a report that people are about to read.
pub async fn report(
    run: &Run<'_, impl Account>,
    stack: &Stack,
    diagnosis: &mut Diagnosis,
    plan: &Plan,
    news: News,
    in_full: bool,
) -> Report {
    let now = run.account.now();
    if in_full && run.policy.gathers_evidence {
        investigate::attach(run.account, diagnosis, now, investigate::BUDGET.min(run.budget(TO_REPORT / 2))).await;
    }
    let writer = Writer { stack, diagnosis, attempts: plan.attempts, voice: Voice::Did, now };
    let mut report = match news {
        News::Failed(decision) => writer.failed(decision),
        News::Recovered => writer.recovered(),
        News::Stuck { since } => writer.stuck(since),
    };
    report.notes.extend(plan.held.as_ref().and_then(|held| held.refusal.clone()));
    report
}
