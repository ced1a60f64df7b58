//! Publishes a report under a lease, and marks each topic that took it. A crash in between
//! repeats the report, which is better than losing it.

use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::join_all;

use super::ledger::{Case, Delivery, Stored, admit};
use super::{Outcome, Run, log};
use crate::assess::Notice;
use crate::model::{StackId, Time};
use crate::ports::{Clock, Store, Topics, within};
use crate::report::{DigestLine, DigestReason, Message, Report, Topic};

/// Kept back from publishing, to mark what was sent.
const TO_MARK: Duration = Duration::from_secs(2);

/// Sends the report to each topic that lacks it, or queues it for a digest, and releases the case.
/// `write` is told whether people will read it.
pub async fn deliver(
    run: &Run<'_>,
    ports: &(impl Store + Topics + Clock),
    mut case: Stored<Case>,
    stack: &StackId,
    notice: &Notice,
    look_again: Option<Time>,
    write: impl AsyncFnOnce(bool) -> Report,
) -> Result<Outcome> {
    let untold = case.untold(notice, &ports.topics());
    if untold.is_empty() {
        case.amend(ports, |case| case.release(run.lease(), None, look_again, ports.now())).await?;
        return Ok(Outcome::of(look_again));
    }
    let admitted = if notice.is_old {
        Vec::new()
    } else {
        admit(ports, stack, notice, &untold).await.unwrap_or_else(|error| {
            // With no count of recent mail, sending could suspend the subscription. The digest names the stack.
            log::setback(&error);
            Vec::new()
        })
    };
    let (direct, queued): (Vec<Topic>, Vec<Topic>) =
        untold.iter().partition(|topic| !topic.is_read_by_people() || admitted.contains(topic));
    let report = write(!admitted.is_empty()).await;
    let (sent, result) = publish(run, ports, &direct, |topic| report.message(topic)).await;

    let reached_anyone = !sent.is_empty() || !queued.is_empty();
    if reached_anyone && !case.has_told_anyone(notice) {
        // A recovery is counted under the cause that had blocked the rollback.
        let counted_as = report.cleared.first().map(|finding| finding.cause).or(report.cause);
        log::outcome(stack, notice.kind, counted_as, !queued.is_empty());
    }
    let delivery = Delivery {
        notice,
        line: DigestLine::of(stack, &report),
        sent,
        queued,
        why_queued: if notice.is_old { DigestReason::Old } else { DigestReason::Storm },
        some_failed: result.is_err(),
    };
    case.amend(ports, |case| case.release(run.lease(), Some(&delivery), look_again, ports.now())).await?;
    result.map(|()| Outcome::of(look_again))
}

/// The topics that took their message, and the first error. One topic's failure does not hold up another.
pub async fn publish(
    run: &Run<'_>,
    sns: &impl Topics,
    topics: &[Topic],
    message: impl Fn(Topic) -> Message,
) -> (Vec<Topic>, Result<()>) {
    let results =
        join_all(topics.iter().map(|&topic| within(run.budget(TO_MARK), sns.publish(topic, message(topic))))).await;
    let sent = topics.iter().zip(&results).filter(|(_, result)| result.is_ok()).map(|(&topic, _)| topic).collect();
    (sent, results.into_iter().collect::<Result<(), _>>().context("the report could not be published"))
}
