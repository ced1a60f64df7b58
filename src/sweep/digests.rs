//! The end of a sweep: queue the weekly reminder, renew what must not expire, and send what is owed.

use std::time::Duration;

use anyhow::Result;
use chrono::TimeDelta;
use futures_util::{StreamExt, stream};

use super::Snapshot;
use crate::decision::OLD;
use crate::history::{Stack, Time};
use crate::ledger::{Case, Owed, Stored, Subject};
use crate::ports::{Account, Topic};
use crate::reconcile::{Run, publish};
use crate::report::{Folded, Mention, Severity, digest};

const WEEK: TimeDelta = TimeDelta::days(7);
/// Two reminders can be missed before a broken stack's item expires and it comes back as news.
const RENEW_WITHIN: TimeDelta = TimeDelta::days(21);
/// How long old failures wait for the rest of a first sweep, so that they arrive as one digest.
const BACKLOG_WAIT: TimeDelta = TimeDelta::hours(1);
/// Chat throttles, and email suspends, above ten messages a second.
const BETWEEN_PARTS: Duration = Duration::from_millis(1100);
const TO_MARK: Duration = Duration::from_secs(4);
const WRITES_AT_ONCE: usize = 8;

/// `unfinished` means that the sweep left stacks for next time.
pub async fn attend(
    run: &Run<'_, impl Account>,
    mut snapshot: Snapshot,
    listed: &[Stack],
    unfinished: bool,
) -> Result<()> {
    let account = run.account;
    let now = account.now();
    let broken: std::collections::HashMap<String, &Stack> = listed
        .iter()
        .filter(|stack| !stack.status.is_clean_rollback())
        .map(|stack| (Subject::Failures(stack.id.clone()).key(), stack))
        .collect();
    let blocked_for = |key: &String, case: &Case| {
        broken.get(key).and_then(|stack| blocked_since(stack, case)).map(|since| now - since)
    };
    let remind = snapshot.digests.value.reminded.is_none_or(|last| now - last >= WEEK)
        && snapshot.cases.iter().any(|(key, case)| blocked_for(key, &case.value) >= Some(WEEK));
    let can_wait = |owed: &Owed| unfinished && owed.why == Folded::Old && now - owed.since < BACKLOG_WAIT;
    let send =
        remind || snapshot.cases.values().filter_map(|case| case.value.owed.as_ref()).any(|owed| !can_wait(owed));

    let expiring = snapshot
        .cases
        .iter_mut()
        .filter(|(key, case)| broken.contains_key(*key) && case.expires < Some(now + RENEW_WITHIN));
    amend_all(run, expiring.map(|(_, case)| (case, ())), |(), _| {}).await?;
    if !send || snapshot.digests.value.lease.is_some_and(|until| now < until) {
        return Ok(());
    }
    snapshot.digests.value.lease = Some(run.lease());
    if !snapshot.digests.save(account).await? {
        return Ok(());
    }

    if remind {
        let people: Vec<Topic> = account.topics().into_iter().filter(|topic| topic.is_read_by_people()).collect();
        let blocked = snapshot.cases.iter_mut().filter(|(key, case)| blocked_for(key, &case.value) >= Some(OLD));
        let queue = |(): &(), case: &mut Case| {
            case.owed.get_or_insert(Owed { why: Folded::Reminder, topics: people.clone(), since: now });
        };
        amend_all(run, blocked.map(|(_, case)| (case, ())), queue).await?;
        snapshot.digests.amend(account, |digests| digests.reminded = Some(now)).await?;
    }
    let result = send_owed(run, snapshot.cases.values_mut().collect()).await;
    snapshot.digests.amend(account, |digests| digests.lease = None).await.and(result)
}

/// When people were told, if the stack still stands as it did then and accepts no deployment.
fn blocked_since(stack: &Stack, case: &Case) -> Option<Time> {
    let was_told = case
        .mention
        .as_ref()
        .is_some_and(|mention| mention.severity > Severity::Info && mention.status == stack.status);
    let is_settled = case.due.is_none() && case.seen == Some(stack.fingerprint());
    case.mentioned.filter(|_| was_told && is_settled && (stack.status.is_blocked() || stack.status.is_running()))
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

async fn amend_all<'a, T>(
    run: &Run<'_, impl Account>,
    cases: impl Iterator<Item = (&'a mut Stored<Case>, T)>,
    change: impl Fn(&T, &mut Case),
) -> Result<()> {
    let change = &change;
    let amend = |(case, with): (&'a mut Stored<Case>, T)| async move {
        case.amend(run.account, |case| change(&with, case)).await
    };
    stream::iter(cases).map(amend).buffer_unordered(WRITES_AT_ONCE).collect::<Vec<_>>().await.into_iter().collect()
}
