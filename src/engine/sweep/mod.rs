//! The sweep runs every two minutes. It makes up for lost events, ends waits, finds operations that hang or are
//! doomed, and sends digests.
//!
//! With nothing to do, it lists each region and scans the ledger, and reads no stack.

mod digests;
mod listing;
mod reminders;
mod select;
mod survey;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use listing::Listing;
use survey::{Survey, SweepContext};

use super::ledger::Pauses;
use super::{Outcome, Run, Subject, log, reconcile};
use crate::alerts::SubjectId;
use crate::ports::Ports;
use crate::report::TopicSet;
use crate::text::{Masked, counted};

/// This many keep the rate limiters busy. More would only lengthen the time between reading a stack and acting on it.
const SUBJECTS_AT_ONCE: usize = 4;
/// No subject is begun with less time than this left.
const RESERVE_FOR_SUBJECT: Duration = Duration::from_secs(22);
const RESERVE_FOR_DIGESTS: Duration = Duration::from_secs(8);

/// A region or a subject that fails does not stop the others, but the sweep then ends in an error.
pub async fn sweep(run: &Run<'_>, ports: &impl Ports, regions: &[String]) -> Result<()> {
    // One slow region must not use up the others' time.
    let listing_budget = run.budget(RESERVE_FOR_SUBJECT + RESERVE_FOR_DIGESTS) / 2;
    let (listing, mut errors) = Listing::read(ports, regions, run.policy, listing_budget).await;
    // If the pauses cannot be read, people may hear of a muted stack. That is better than missing an alert.
    let pauses = Pauses::read(ports).await.unwrap_or_else(|error| {
        errors.push(error);
        Vec::new()
    });
    let context = SweepContext { listing: &listing, pauses: &pauses, policy: run.policy };
    let Survey { selection, digest_work, unreadable_items } = Survey::read(ports, context).await?;
    errors.extend(unreadable_items);

    let by_region = selection.by_region();
    let results = join_all(by_region.values().map(|subjects| reconcile_each(run, ports, subjects))).await;
    let results: Vec<Result<Outcome>> = results.into_iter().flatten().collect();
    let examined = results.len();
    let postponed = by_region.values().map(Vec::len).sum::<usize>() - examined;
    let to_look_at_again = results.iter().filter(|result| matches!(result, Ok(Outcome::LookAgain))).count();
    errors.extend(results.into_iter().filter_map(Result::err));

    let has_backlog = postponed > 0;
    let send_digests = async {
        // Each look may have queued something, so the ledger is scanned again after any.
        let mut work = if examined > 0 { Survey::read(ports, context).await?.digest_work } else { digest_work };
        let alone = work.queues.alone_in_storm(has_backlog);
        if !alone.is_empty() && has_time_for_a_subject(run) {
            send_in_place_of_digests(run, ports, alone, &listing).await;
            work = Survey::read(ports, context).await?.digest_work;
        }
        digests::send_due(run, ports, work, context, has_backlog).await
    };
    if let Err(error) = send_digests.await {
        errors.push(error);
    }
    for error in &errors {
        tracing::error!("{}", Masked::error(error));
    }
    let failed = errors.len();
    tracing::info!(event = "sweep", listed = listing.stacks().count(), examined, postponed, to_look_at_again, failed);
    match errors.into_iter().next() {
        Some(first) => Err(first.context(format!("the sweep had {}, the first", counted(failed, "error")))),
        None => Ok(()),
    }
}

fn has_time_for_a_subject(run: &Run<'_>) -> bool {
    !run.budget(RESERVE_FOR_SUBJECT + RESERVE_FOR_DIGESTS).is_zero()
}

/// Works through one region's subjects in order, for as long as time allows.
async fn reconcile_each(run: &Run<'_>, ports: &impl Ports, subjects: &[Subject]) -> Vec<Result<Outcome>> {
    let region_run = &run.part_of_sweep(RESERVE_FOR_DIGESTS, TopicSet::new());
    let in_time = subjects.iter().take_while(|_| has_time_for_a_subject(run));
    let work = |subject| reconcile(region_run, ports, subject);
    stream::iter(in_time).map(work).buffer_unordered(SUBJECTS_AT_ONCE).collect().await
}

/// Sends the full alert where a storm's digest would have only one line. If that cannot be done, as for a stack that
/// has moved on, the line stays in the digest.
async fn send_in_place_of_digests(
    run: &Run<'_>,
    ports: &impl Ports,
    alone: BTreeMap<SubjectId, TopicSet>,
    listing: &Listing,
) {
    let send = async |(id, topics): (SubjectId, TopicSet)| {
        let run = &run.part_of_sweep(RESERVE_FOR_DIGESTS, topics);
        reconcile(run, ports, &listing.subject(&id)).await.inspect_err(log::warning).ok();
    };
    let in_time = alone.into_iter().take_while(|_| has_time_for_a_subject(run));
    stream::iter(in_time).for_each_concurrent(SUBJECTS_AT_ONCE, send).await;
}
