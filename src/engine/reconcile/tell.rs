//! Publishes a report under a lease, and marks each topic that took it. A crash in between
//! repeats the report, which is better than losing it.

use std::time::Duration;

use anyhow::{Context, Result};
use chrono::TimeDelta;
use futures_util::future::join_all;

use super::Run;
use crate::catalogue::Cause;
use crate::engine::ledger::{Case, Owed, Stored, admit, withdraw};
use crate::journal::Entry;
use crate::model::{StackId, Time};
use crate::ports::{Account, within};
use crate::report::{Folded, Kind, Mention, Message, Report, Topic};

/// Kept back from publishing, to mark what was sent.
const TO_MARK: Duration = Duration::from_secs(2);
/// A topic that stays broken must not have every stack read again every two minutes.
const MAX_BACKOFF: TimeDelta = TimeDelta::minutes(15);

pub struct Telling<'a> {
    pub stack: &'a StackId,
    pub kind: Kind,
    pub key: String,
    pub topics: Vec<Topic>,
    pub critical: bool,
    pub is_old: bool,
    /// When to look again, if every topic takes the report.
    pub due: Option<Time>,
}

/// Sends the report, or queues it for a digest, and releases the case. `write` is told whether people will read it.
pub async fn deliver(
    run: &Run<'_, impl Account>,
    mut case: Stored<Case>,
    telling: Telling<'_>,
    write: impl AsyncFnOnce(bool) -> Report,
) -> Result<()> {
    let Telling { stack, kind, key, topics, .. } = &telling;
    let account = run.account;
    let any_person = |topics: &[Topic]| topics.iter().any(|topic| topic.is_read_by_people());
    let name = format!("{} {kind} {key}", stack.arn());
    let folded = match any_person(topics) {
        true if telling.is_old => Some(Folded::Old),
        // If the pace cannot be read, the ledger is failing and a digest may never come.
        true if !admit(account, &name, telling.critical).await.unwrap_or(true) => Some(Folded::Storm),
        _ => None,
    };
    let (queued, direct): (Vec<Topic>, Vec<Topic>) =
        topics.iter().partition(|topic| folded.is_some() && topic.is_read_by_people());
    let report = write(folded.is_none()).await;
    let (sent, result) = publish(run, &direct, |topic| report.message(topic)).await;
    if any_person(&direct) && !any_person(&sent) {
        // At worst the place stays taken until the window moves on.
        withdraw(account, &name).await.ok();
    }

    let (told, now) = ([sent, queued.clone()].concat(), account.now());
    let is_first = case.value.told(*kind, key).is_empty();
    if is_first && !told.is_empty() {
        let (stack, kind, folded) = ((*stack).clone(), *kind, folded.is_some());
        account.record(&Entry::Outcome { stack, kind, cause: outcome_cause(&report), folded });
    }
    let failing_for = case.value.mentioned.filter(|_| !is_first).map_or(TimeDelta::zero(), |first| now - first);
    let retry = result.is_err().then(|| now + (failing_for / 4).min(MAX_BACKOFF));
    let release = |case: &mut Case| {
        case.mark_told(*kind, key, &told);
        if is_first || folded.is_some() {
            // A newer report replaces whatever an older one still owed.
            (case.mention, case.mentioned) = (Some(Mention::of(stack, &report)), Some(now));
            case.owed = folded.map(|why| Owed { why, topics: queued.clone(), since: now });
        }
        (case.lease, case.due) = (None, telling.due.into_iter().chain(retry).min());
    };
    case.amend(account, release).await.and(result)
}

/// A recovery is counted under the cause that had blocked the rollback.
fn outcome_cause(report: &Report) -> Option<Cause> {
    report.cleared.first().map(|finding| finding.cause).or(report.cause)
}

/// The topics that took their message, and the first error. One topic's failure does not hold up another.
pub async fn publish(
    run: &Run<'_, impl Account>,
    topics: &[Topic],
    message: impl Fn(Topic) -> Message,
) -> (Vec<Topic>, Result<()>) {
    let results =
        join_all(topics.iter().map(|&topic| within(run.budget(TO_MARK), run.account.publish(topic, message(topic)))))
            .await;
    let sent = topics.iter().zip(&results).filter(|(_, result)| result.is_ok()).map(|(&topic, _)| topic).collect();
    (sent, results.into_iter().collect::<Result<(), _>>().context("the report could not be published"))
}
