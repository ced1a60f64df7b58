//! What is still done for an event when its stack's case cannot be read or written.

use std::time::Duration;

use anyhow::Result;

use super::ledger::admit;
use super::run::TO_REPORT;
use super::{Examination, Outcome, Run, act, log, notify, post};
use crate::assess::Caller;
use crate::ports::{Clock, Evidence, Store, Topics};
use crate::report::Topic;

/// With no ledger to pace a storm, only chance keeps it under ten emails a second.
const MAX_DELAY: Duration = Duration::from_secs(15);

/// Alerts for a held, critical failure. Anything else fails with `error`, and nothing is continued.
pub async fn alert(
    run: &Run<'_>,
    ports: &(impl Evidence + Store + Topics + Clock),
    examination: &mut Examination,
    error: anyhow::Error,
) -> Result<Outcome> {
    let assessment = examination.assess(Caller::FunctionWithoutLedger, run.policy, None);
    let Some(notice) = assessment.notice.as_ref().filter(|notice| notice.is_critical) else {
        return Err(error);
    };
    let stack = examination.stack.id().clone();
    let mut topics = notify::topics_for(notice, ports.topics());
    match admit(ports, &stack, notice, notice.audience.team.as_ref(), &topics).await {
        // Over the limit or muted, with no case to queue it in. The error brings a retry, and then an alarm.
        Ok(admitted) if admitted.is_empty() && !topics.contains(&Topic::Page) => return Err(error),
        Ok(admitted) => topics.retain(|topic| !topic.is_read_by_people() || admitted.contains(topic)),
        // The whole ledger is down.
        Err(_) => tokio::time::sleep(MAX_DELAY.min(run.budget(TO_REPORT)).mul_f64(fastrand::f64())).await,
    }
    log::warning(&error);
    log::decision(&examination.stack, &examination.diagnosis, &assessment);
    let mut report = act::report(run, ports, examination, &assessment, true).await;
    report.set_delivery(crate::report::Delivery::Unrecorded);
    let by_default =
        async |refused: &[Topic]| admit(ports, &stack, notice, None, refused).await.unwrap_or(refused.to_vec());
    let posted = post::report(run, ports, &report, &topics, by_default).await;
    // An error brings a retry, and with it a repeat. That is worth it only if no person has read it.
    if posted.sent.iter().any(|topic| topic.is_read_by_people()) {
        Ok(Outcome::Done)
    } else {
        posted.result.and(Err(error))
    }
}
