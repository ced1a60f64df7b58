//! Every two minutes: makes up for lost events, ends waits, finds hangs and sends digests.
//!
//! A quiet sweep lists each region and scans the ledger, and reads no stack.

mod digests;
mod listing;
mod queues;
mod reminders;
mod select;
mod survey;

use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use listing::Listing;
use select::Task;
use survey::{Survey, View};

use super::ledger::{Pauses, Subject};
use super::{Outcome, Run, log, reconcile, reconcile_drift, reconcile_stack_set};
use crate::ports::{Clock, Events, Evidence, Probes, Rollbacks, StackSets, Stacks, Store, Topics};
use crate::report::Topic;
use crate::text::{Masked, counted};

/// Enough to keep the rate limiters busy. More would only lengthen the time between a read and its call.
const STACKS_AT_ONCE: usize = 4;
/// No stack is begun with less than this left.
const TO_FINISH: Duration = Duration::from_secs(22);
/// Kept back from the stacks for the digest.
const TO_DIGEST: Duration = Duration::from_secs(8);

/// A region or a stack that fails does not stop the others, but the sweep then ends in an error.
pub async fn sweep<P>(run: &Run<'_>, ports: &P, regions: &[String]) -> Result<()>
where
    P: Stacks + StackSets + Events + Probes + Evidence + Rollbacks + Store + Topics + Clock,
{
    // One slow region must not use up the others' time.
    let (listing, mut errors) = Listing::read(ports, regions, run.policy, run.budget(TO_FINISH + TO_DIGEST) / 2).await;
    // With none, people hear of a muted stack, which is the lesser harm. Each look reads them again before it acts.
    let pauses = Pauses::read(ports).await.unwrap_or_else(|error| {
        errors.push(error);
        Vec::new()
    });
    let view = View { listing: &listing, pauses: &pauses, policy: run.policy };
    let Survey { selection, chores, damaged } = Survey::read(ports, view).await?;
    errors.extend(damaged);

    let by_region = selection.by_region();
    let results: Vec<Result<Outcome>> =
        join_all(by_region.values().map(|tasks| work_through(run, ports, tasks))).await.into_iter().flatten().collect();
    let examined = results.len();
    let postponed = by_region.values().map(Vec::len).sum::<usize>() - examined;
    let to_look_at_again = results.iter().filter(|result| matches!(result, Ok(Outcome::LookAgain))).count();
    errors.extend(results.into_iter().filter_map(Result::err));

    let finish = async {
        let mut chores = if examined > 0 { Survey::read(ports, view).await?.chores } else { chores };
        let lone = chores.queues.lone_in_storm(postponed > 0);
        if !lone.is_empty() && !run.budget(TO_FINISH + TO_DIGEST).is_zero() {
            send_in_full(run, ports, lone, &listing).await;
            chores = Survey::read(ports, view).await?.chores;
        }
        digests::attend(run, ports, chores, view, postponed > 0).await
    };
    errors.extend(finish.await.err());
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

/// A storm's digest of one is sent as that report. Whatever cannot be, as for a stack that has moved on, stays in the digest.
async fn send_in_full<P>(run: &Run<'_>, ports: &P, lone: Vec<(Subject, Vec<Topic>)>, listing: &Listing)
where
    P: Stacks + StackSets + Events + Probes + Evidence + Rollbacks + Store + Topics + Clock,
{
    let send = async |(subject, topics): (Subject, Vec<Topic>)| {
        let run = &run.leaving(TO_DIGEST).sending_in_place_of_digest(topics);
        let result = match &subject {
            Subject::Failures(id) => reconcile(run, ports, &listing.trigger(id)).await,
            Subject::Drift(id) => reconcile_drift(run, ports, id, false).await,
            Subject::Operation(id) => reconcile_stack_set(run, ports, id).await,
        };
        result.inspect_err(log::warning).ok();
    };
    let in_time = lone.into_iter().take_while(|_| !run.budget(TO_FINISH + TO_DIGEST).is_zero());
    stream::iter(in_time).for_each_concurrent(STACKS_AT_ONCE, send).await;
}

/// One region's tasks, in order, for as long as time allows.
async fn work_through<P>(run: &Run<'_>, ports: &P, tasks: &[Task]) -> Vec<Result<Outcome>>
where
    P: Stacks + StackSets + Events + Probes + Evidence + Rollbacks + Store + Topics + Clock,
{
    let run = &run.leaving(TO_DIGEST);
    let work = async |task: &Task| match task {
        Task::Failures(trigger) => reconcile(run, ports, trigger).await,
        Task::Drift(stack) => reconcile_drift(run, ports, stack, false).await,
        Task::Operation(id) => reconcile_stack_set(run, ports, id).await,
    };
    let in_time = tasks.iter().take_while(|_| !run.budget(TO_FINISH).is_zero());
    stream::iter(in_time).map(work).buffer_unordered(STACKS_AT_ONCE).collect().await
}
