//! Sends a report under a lease, and marks each topic that took it. A crash in between
//! repeats the report, which is better than losing it.

use anyhow::Result;

use super::ledger::{Case, Delivery, Stored, admit};
use super::repeats::Repeat;
use super::{Outcome, Run, log, post};
use crate::assess::Notice;
use crate::model::{StackId, Team, Time};
use crate::ports::{Clock, Store, Topics};
use crate::report::{DigestLine, DigestReason, Report, Topic};

/// Under a mute, only the report of a stack that is broken is kept for later.
pub fn topics_for(notice: &Notice, configured: Vec<Topic>) -> Vec<Topic> {
    let is_kept_back = notice.audience.is_muted && !notice.is_last;
    let is_wanted = |topic: &Topic| match topic {
        Topic::Json => true,
        Topic::Text | Topic::Chat => !is_kept_back,
        Topic::Page => notice.pages() && !is_kept_back,
    };
    configured.into_iter().filter(is_wanted).collect()
}

/// The topics that this run has to send the report to.
pub fn owed(run: &Run<'_>, sns: &impl Topics, case: &Case, notice: &Notice) -> Vec<Topic> {
    let mut owed = case.untold(notice, &topics_for(notice, sns.topics()));
    owed.extend(case.in_storm_digest(notice, run.in_place_of_digest()));
    owed.sort();
    owed.dedup();
    owed
}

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
    let owed = owed(run, ports, &case, notice);
    if owed.is_empty() {
        case.amend(ports, |case| case.release(run.lease(), None, look_again, ports.now())).await?;
        return Ok(Outcome::of(look_again));
    }
    let people: Vec<Topic> = owed.iter().copied().filter(|topic| topic.is_read_by_people()).collect();
    let repeat = Repeat::look_up(ports, stack, notice, &case).await;
    let (alone, others): (Vec<Topic>, Vec<Topic>) =
        people.iter().partition(|topic| run.in_place_of_digest().contains(topic));
    let (passed_over, news): (Vec<Topic>, Vec<Topic>) =
        others.into_iter().partition(|&topic| notice.audience.is_muted || repeat.is_known_to(topic));
    let team = notice.audience.team.as_ref();
    let admitted = [places(ports, stack, notice, team, &news).await, alone.clone()].concat();

    let mut report = write(!admitted.is_empty() || owed.contains(&Topic::Page)).await;
    report.stack.team = team.cloned();
    repeat.add_count(&mut report);
    if !alone.is_empty() {
        report.set_delivery(crate::report::Delivery::Delayed);
    }
    let by_default = async |refused: &[Topic]| places(ports, stack, notice, None, refused).await;
    let direct: Vec<Topic> =
        owed.iter().copied().filter(|topic| !topic.is_read_by_people() || admitted.contains(topic)).collect();
    let posted = post::report(run, ports, &report, &direct, by_default).await;

    let queued: Vec<Topic> =
        news.into_iter().filter(|topic| !admitted.contains(topic)).chain(posted.no_place).collect();
    let delivery = Delivery {
        notice,
        line: DigestLine::of(&report),
        sent: posted.sent,
        why_queued: digest_reason(notice),
        queued,
        passed_over,
        alarms: posted.alarms,
        some_failed: posted.result.is_err(),
    };
    let reached_anyone =
        [&delivery.sent, &delivery.queued, &delivery.passed_over].iter().any(|topics| !topics.is_empty());
    if reached_anyone && !case.has_told_anyone(notice) {
        log::outcome(&report, !delivery.queued.is_empty());
    }
    case.amend(ports, |case| case.release(run.lease(), Some(&delivery), look_again, ports.now())).await?;
    repeat.record(ports, &delivery).await;
    posted.result.map(|()| Outcome::of(look_again))
}

fn digest_reason(notice: &Notice) -> DigestReason {
    match (notice.audience.is_quiet, notice.is_old) {
        (true, _) => DigestReason::Quiet,
        (false, true) => DigestReason::Old,
        (false, false) => DigestReason::Storm,
    }
}

/// Those of the team's topics that may get the report by itself.
async fn places(
    ledger: &(impl Store + Clock),
    stack: &StackId,
    notice: &Notice,
    team: Option<&Team>,
    topics: &[Topic],
) -> Vec<Topic> {
    if digest_reason(notice) != DigestReason::Storm {
        return Vec::new();
    }
    admit(ledger, stack, notice, team, topics).await.unwrap_or_else(|error| {
        // With no count of recent mail, sending could suspend the subscription. The sweep sends it.
        log::warning(&error);
        Vec::new()
    })
}
