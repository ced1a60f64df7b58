//! Carries out the routes of one alert, and clears pages. The rules themselves are in `alerts::route`.
//!
//! An alert is recorded only after it has been sent. A crash in between repeats it, which is better than losing it.

use anyhow::{Context, Result};

use super::ledger::{Case, MAX_RACES, Stored, rate_limit_key, repeats_key};
use super::past_statuses::past_statuses;
use super::run::RESERVE_FOR_ALERT;
use super::subjects::SubjectState;
use super::{Run, log, log_failed_look_up, publish};
use crate::alerts::{OpenPage, Outbox, Outgoing, RateLimit, Receipt, Repeats};
use crate::assess::Alert;
use crate::model::{Event, StackId, Status, Team};
use crate::ports::{Clock, Ports, Store, with_timeout};
use crate::report::{Delivery, DigestLine, DigestReason, Readers, TopicSet};

/// An alert that has been delivered as far as it could be. Its receipt goes into the case, and `finish` does the rest.
pub struct Delivered {
    pub receipt: Receipt,
    /// `None` if the alert can have no repeats, or their item could not be read.
    repeats: Option<Stored<Repeats>>,
    is_repeat: bool,
    published: Result<()>,
}

pub async fn deliver(
    run: &Run<'_>,
    ports: &impl Ports,
    outbox: &Outbox,
    state: &mut SubjectState,
    mut outgoing: Outgoing,
) -> Delivered {
    let (stack, alert, team) = (state.stack().clone(), outgoing.alert.clone(), outgoing.audience.team.clone());
    let repeats = load_repeats(ports, &stack, &outgoing).await;
    let same_failure = match &repeats {
        Some(repeats) if outbox.next_could_be_a_repeat() => find_repeat(run, ports, &stack, repeats, &alert).await,
        _ => TopicSet::new(),
    };
    outgoing.note_same_failure(&same_failure);
    let slots_for = async |topics: &TopicSet, team: Option<&Team>| {
        // With no count of recent mail, sending could get the subscription suspended. The sweep's digest is safe.
        take_slots(ports, topics, team, &stack, &alert).await.inspect_err(log::warning).unwrap_or_default()
    };
    outgoing.note_slots(&slots_for(&outgoing.needing_a_slot(), team.as_ref()).await);

    let to_send = outgoing.to_send();
    let is_read_now = to_send.iter().any(|topic| topic.readers() != Readers::Programs);
    let mut report = state.report(run, ports, &outgoing, is_read_now).await;
    if let Some((count, since)) = repeats.as_ref().and_then(|repeats| repeats.dropped(&alert)) {
        report.add_repeat_count(count, since);
    }
    if outgoing.replaces_a_digest() {
        report.set_delivery(Delivery::Delayed);
    }
    let digest_reason = outgoing.digest_reason();
    let default_slots = async |refused: &TopicSet| {
        if digest_reason == DigestReason::Storm { slots_for(refused, None).await } else { TopicSet::new() }
    };
    let published = publish::report(run, ports, &report, &to_send, default_slots).await;

    let receipt = Receipt {
        alert,
        line: DigestLine::of(&report),
        sent: published.sent,
        queued: &outgoing.to_digest() | &published.over_default_limit,
        digest_reason,
        dropped: outgoing.to_drop(),
        pages: published.pages,
        some_failed: published.result.is_err(),
    };
    if !receipt.handled().is_empty() && !outbox.has_handled_any_topic(&receipt.alert) {
        log::outcome(&report, !receipt.queued.is_empty());
    }
    Delivered { receipt, repeats, is_repeat: !same_failure.is_empty(), published: published.result }
}

impl Delivered {
    /// Updates the count of repeats, and returns the error of any topic that failed. The count is recorded last.
    /// Otherwise an alert that was never sent could make the next one look like a repeat.
    pub async fn finish(self, ledger: &(impl Store + Clock)) -> Result<()> {
        let Receipt { alert, sent, queued, .. } = &self.receipt;
        let reached: TopicSet = sent.union(queued).copied().filter(|topic| topic.is_read_by_people()).collect();
        let saved = match self.repeats {
            Some(mut repeats) if self.is_repeat => repeats.amend(ledger, |it| it.record_repeat(alert, &reached)).await,
            Some(mut repeats) if !reached.is_empty() => {
                repeats.amend(ledger, |it| it.record_sent(alert, &reached, ledger.now())).await
            }
            _ => Ok(()),
        };
        saved.inspect_err(log::warning).ok();
        self.published
    }
}

/// If the item cannot be read, the alert is sent as if it were no repeat.
async fn load_repeats(ledger: &impl Store, stack: &StackId, outgoing: &Outgoing) -> Option<Stored<Repeats>> {
    if outgoing.alert.fingerprint.is_none() || outgoing.audience.is_muted {
        return None;
    }
    Stored::load(ledger, &repeats_key(stack)).await.inspect_err(log::warning).ok()
}

/// Returns the topics for which the alert is a repeat. A failure that follows a successful deployment is no repeat, and
/// neither is one whose earlier events cannot be read.
async fn find_repeat(run: &Run<'_>, ports: &impl Ports, stack: &StackId, repeats: &Repeats, alert: &Alert) -> TopicSet {
    let topics = repeats.topics_with_same_failure(alert, ports.now());
    if topics.is_empty() {
        return topics;
    }
    let since_last_failure = past_statuses(ports, stack, |event| event.id == repeats.latest_key());
    // An update that leaves a resource behind ends in UPDATE_COMPLETE, so the alert's own event can look like a success.
    let is_success = |event: &Event| event.id != alert.key && event.stack_status.is_some_and(Status::is_success);
    match with_timeout(run.budget(RESERVE_FOR_ALERT / 2), since_last_failure).await {
        Ok(statuses) if !statuses.iter().any(is_success) => topics,
        Ok(_) => TopicSet::new(),
        Err(error) => {
            log_failed_look_up("whether a deployment has succeeded since the last failure", &error);
            TopicSet::new()
        }
    }
}

/// Returns those of the team's `topics` that had a free slot in their rate limit.
pub async fn take_slots(
    ledger: &(impl Store + Clock),
    topics: &TopicSet,
    team: Option<&Team>,
    stack: &StackId,
    alert: &Alert,
) -> Result<TopicSet> {
    if topics.is_empty() {
        return Ok(TopicSet::new());
    }
    for _ in 0..MAX_RACES {
        let mut stored = Stored::<RateLimit>::load(ledger, &rate_limit_key(team)).await?;
        let mut limit = stored.clone();
        let granted = limit.take_slots(topics, stack, alert, ledger.now());
        if granted.is_empty() || stored.try_change(ledger, |old| *old = limit).await? {
            return Ok(granted);
        }
    }
    Ok(TopicSet::new())
}

/// Sends an OK to every pager that has an ALARM. The case keeps the pages whose OK was refused, for a later run.
pub async fn clear_pages(
    run: &Run<'_>,
    ports: &impl Ports,
    case: &mut Stored<Case>,
    state: &SubjectState,
) -> Result<()> {
    let Some(stack) = state.resolved_stack() else { return Ok(()) };
    let failures = publish::oks(run, ports, stack, &case.outbox.pages.open).await;
    let refused: Vec<OpenPage> = failures.iter().map(|(page, _)| page.clone()).collect();
    case.amend(ports, |case| case.record_oks(run.lease(), &refused, ports.now())).await?;
    // A topic that may never have got the ALARM may not even exist, so its refusal is no fault.
    match failures.into_iter().find(|(page, _)| page.is_confirmed) {
        Some((_, error)) => Err(error).context("a page could not be cleared"),
        None => Ok(()),
    }
}
