//! What is still done when the ledger is down.

use std::time::Duration;

use anyhow::Result;

use super::plan::{Facts, Plan};
use super::{Round, Run, Source, TO_REPORT, act, tell};
use crate::assess::Attempts;
use crate::diagnosis::Diagnosis;
use crate::engine::ledger::Case;
use crate::journal::Entry;
use crate::model::Stack;
use crate::ports::Account;

/// With no ledger to pace a storm, only chance keeps it under ten emails a second.
const MAX_DELAY: Duration = Duration::from_secs(15);

/// Alerts for a held, critical failure that an event brought. Anything else fails with `error`: nothing is
/// continued, and a sweep stays silent, as it would repeat itself every two minutes.
pub async fn alert(
    run: &Run<'_, impl Account>,
    source: Source,
    stack: &Stack,
    diagnosis: &mut Diagnosis,
    error: anyhow::Error,
) -> Result<Round> {
    let attempts = Attempts::count_without_ledger(&diagnosis.continues);
    let plan = Plan::new(&Facts {
        source,
        stack,
        diagnosis,
        attempts,
        case: &Case::default(),
        policy: run.policy,
        now: run.account.now(),
        steady: false,
    });
    let Some(news) = plan.news.filter(|_| plan.is_critical(stack) && source != Source::Sweep) else {
        return Err(error);
    };
    run.account.record(&Entry::error(&error));
    act::record_decision(run, stack, diagnosis, &plan);
    tokio::time::sleep(MAX_DELAY.min(run.budget(TO_REPORT)).mul_f64(fastrand::f64())).await;
    let mut report = act::report(run, stack, diagnosis, &plan, news, true).await;
    report.notes.push("cfn-medic cannot use its ledger, so you may get this alert again.".to_owned());
    let (sent, result) = tell::publish(run, &run.account.topics(), |topic| report.message(topic)).await;
    // An error brings a retry, and with it a repeat. That is worth it only if no person has heard.
    if sent.iter().any(|topic| topic.is_read_by_people()) { Ok(Round::Done) } else { result.map(|()| Round::Done) }
}
