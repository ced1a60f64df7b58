//! Every two minutes: makes up for lost events, ends waits, finds hangs and sends digests.
//!
//! A quiet sweep lists each region and scans the ledger, and reads no stack.

mod digests;
mod listing;
mod reminders;
mod select;
mod survey;

use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use listing::Listing;
use select::Task;
use survey::Survey;

use super::{Outcome, Run, reconcile, reconcile_drift};
use crate::ports::{Clock, Events, Evidence, Probes, Rollbacks, Stacks, Store, Topics};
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
    P: Stacks + Events + Probes + Evidence + Rollbacks + Store + Topics + Clock,
{
    // One slow region must not use up the others' time.
    let (listing, mut errors) = Listing::read(ports, regions, run.policy, run.budget(TO_FINISH + TO_DIGEST) / 2).await;
    let Survey { selection, chores, damaged } = Survey::read(ports, &listing).await?;
    errors.extend(damaged);

    let by_region = selection.by_region();
    let results: Vec<Result<Outcome>> =
        join_all(by_region.values().map(|tasks| work_through(run, ports, tasks))).await.into_iter().flatten().collect();
    let examined = results.len();
    let postponed = by_region.values().map(Vec::len).sum::<usize>() - examined;
    let to_look_at_again = results.iter().filter(|result| matches!(result, Ok(Outcome::LookAgain))).count();
    errors.extend(results.into_iter().filter_map(Result::err));

    let finish = async {
        let chores = if examined > 0 { Survey::read(ports, &listing).await?.chores } else { chores };
        digests::attend(run, ports, chores, &listing, postponed > 0).await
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

/// One region's tasks, in order, for as long as time allows.
async fn work_through<P>(run: &Run<'_>, ports: &P, tasks: &[Task]) -> Vec<Result<Outcome>>
where
    P: Stacks + Events + Probes + Evidence + Rollbacks + Store + Topics + Clock,
{
    let run = &run.leaving(TO_DIGEST);
    let work = async |task: &Task| match task {
        Task::Failures(trigger) => reconcile(run, ports, trigger).await,
        Task::Drift(stack) => reconcile_drift(run, ports, stack, false).await,
    };
    let in_time = tasks.iter().take_while(|_| !run.budget(TO_FINISH).is_zero());
    stream::iter(in_time).map(work).buffer_unordered(STACKS_AT_ONCE).collect().await
}
