//! The end of a sweep: one digest of everything that people are owed.

use std::time::Duration;

use anyhow::Result;
use chrono::TimeDelta;

use super::reminders::Broken;
use super::snapshot::{Snapshot, amend_all};
use crate::engine::ledger::{Case, Owed, Stored};
use crate::engine::reconcile::{Run, publish};
use crate::model::Stack;
use crate::ports::Account;
use crate::report::{Folded, Mention, Topic, digest};

/// How long old failures wait for the rest of a first sweep, so that they arrive as one digest.
const BACKLOG_WAIT: TimeDelta = TimeDelta::hours(1);
/// Chat throttles, and email suspends, above ten messages a second.
const BETWEEN_PARTS: Duration = Duration::from_millis(1100);
const TO_MARK: Duration = Duration::from_secs(4);

/// `unfinished` means that the sweep left stacks for next time.
pub async fn attend(
    run: &Run<'_, impl Account>,
    mut snapshot: Snapshot,
    listed: &[Stack],
    unfinished: bool,
) -> Result<()> {
    let account = run.account;
    let now = account.now();
    let broken = Broken::among(listed, now);
    broken.renew(run, &mut snapshot).await?;

    let remind = broken.is_reminder_due(&snapshot);
    let can_wait = |owed: &Owed| unfinished && owed.why == Folded::Old && now - owed.since < BACKLOG_WAIT;
    let is_owed = snapshot.cases.values().filter_map(|case| case.value.owed.as_ref()).any(|owed| !can_wait(owed));
    let is_leased = snapshot.digests.value.lease.is_some_and(|until| now < until);
    if is_leased || !(remind || is_owed) {
        return Ok(());
    }
    snapshot.digests.value.lease = Some(run.lease());
    if !snapshot.digests.save(account).await? {
        return Ok(());
    }

    if remind {
        broken.queue_reminder(run, &mut snapshot).await?;
    }
    let result = send_owed(run, snapshot.cases.values_mut().collect()).await;
    snapshot.digests.amend(account, |digests| digests.lease = None).await.and(result)
}

async fn send_owed(run: &Run<'_, impl Account>, cases: Vec<&mut Stored<Case>>) -> Result<()> {
    let (cases, owing): (Vec<_>, Vec<(Owed, Mention)>) = cases
        .into_iter()
        .filter_map(|case| case.value.owed.clone().zip(case.value.mention.clone()).map(|owing| (case, owing)))
        .unzip();
    let configured = run.account.topics();
    // A topic that has since been switched off is owed nothing.
    let mut left: Vec<Vec<Topic>> = owing
        .iter()
        .map(|(owed, _)| owed.topics.iter().copied().filter(|topic| configured.contains(topic)).collect())
        .collect();
    let mut result = Ok(());
    for topic in configured {
        let positions: Vec<usize> = (0..owing.len()).filter(|&position| left[position].contains(&topic)).collect();
        let members: Vec<_> = positions.iter().map(|&position| (owing[position].0.why, &owing[position].1)).collect();
        for (nth, (message, named)) in digest(topic, &members).into_iter().enumerate() {
            if nth > 0 {
                if run.budget(TO_MARK) < BETWEEN_PARTS {
                    break;
                }
                tokio::time::sleep(BETWEEN_PARTS).await;
            }
            if let (_, Err(error)) = publish(run, &[topic], |_| message.clone()).await {
                result = Err(error);
                break;
            }
            for member in named {
                left[positions[member]].retain(|&owed| owed != topic);
            }
        }
    }
    let changed = cases
        .into_iter()
        .zip(owing.into_iter().map(|(owed, _)| owed).zip(left))
        .filter(|(_, (owed, left))| owed.topics != *left);
    let settle = |(sent, left): &(Owed, Vec<Topic>), case: &mut Case| {
        // If a newer report has been queued meanwhile, that one is still owed.
        if case.owed.as_ref() == Some(sent) {
            case.owed = (!left.is_empty()).then(|| Owed { topics: left.clone(), ..sent.clone() });
        }
    };
    amend_all(run, changed, settle).await.and(result)
}
