//! Every two minutes: makes up for lost events, ends waits, finds hangs and sends digests.
//!
//! A quiet sweep lists each region and scans the ledger, and reads no stack.

mod digests;
mod reminders;
mod select;
mod snapshot;

use std::cell::Cell;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use select::Task;
use snapshot::Snapshot;
use tokio::time::{Instant, sleep_until};

use crate::engine::reconcile::{Run, reconcile, reconcile_drift};
use crate::journal::Entry;
use crate::model::{Stack, Status};
use crate::ports::{Account, within};
use crate::text::counted;

/// Half of the ten reads a second that a region allows. The rest belongs to the team's deployments.
const BETWEEN_STACKS: Duration = Duration::from_millis(200);
const STACKS_AT_ONCE: usize = 4;
/// No stack is begun with less than this left.
const TO_FINISH: Duration = Duration::from_secs(22);
/// Kept back from the stacks for the digest.
const TO_DIGEST: Duration = Duration::from_secs(8);

/// A region or a stack that fails does not stop the others, but the sweep then ends in an error.
pub async fn sweep(run: &Run<'_, impl Account>, regions: &[String]) -> Result<()> {
    let account = run.account;
    // The ledger first: a case is then never newer than the listing that it is compared with.
    let mut snapshot = Snapshot::read(account).await?;
    let mut errors = std::mem::take(&mut snapshot.damaged);
    let statuses = Status::watched();
    // One slow region must not use up the others' time.
    let to_list = run.budget(TO_FINISH + TO_DIGEST) / 2;
    let mut listed: Vec<Stack> = Vec::new();
    for (region, listing) in regions
        .iter()
        .zip(join_all(regions.iter().map(|region| within(to_list, account.list(region, &statuses)))).await)
    {
        match listing {
            Ok(stacks) => {
                listed
                    .extend(stacks.into_iter().filter(|stack| stack.root.is_none() && !run.policy.ignores(&stack.id)));
            }
            Err(error) => errors.push(anyhow!(error).context(format!("cannot list the stacks in {region}"))),
        }
    }

    let by_region = select::tasks(&listed, &snapshot.cases, account.now());
    let wanted: usize = by_region.values().map(Vec::len).sum();
    let stacks_run = run.leaving(TO_DIGEST);
    let results: Vec<Result<()>> = join_all(by_region.values().map(|tasks| work_through(&stacks_run, tasks)))
        .await
        .into_iter()
        .flatten()
        .collect();
    let (examined, postponed) = (results.len(), wanted - results.len());
    errors.extend(results.into_iter().filter_map(Result::err));

    let digests = async {
        let snapshot = if examined > 0 { Snapshot::read(account).await? } else { snapshot };
        digests::attend(run, snapshot, &listed, postponed > 0).await
    };
    errors.extend(digests.await.err());
    for error in &errors {
        account.record(&Entry::error(error));
    }
    account.record(&Entry::Sweep { listed: listed.len(), examined, postponed, failed: errors.len() });
    let failed = errors.len();
    errors
        .into_iter()
        .next()
        .map_or(Ok(()), |first| Err(first.context(format!("the sweep had {}, the first", counted(failed, "error")))))
}

/// One region's tasks, in order and paced, for as long as time allows.
async fn work_through(run: &Run<'_, impl Account>, tasks: &[Task]) -> Vec<Result<()>> {
    let next_start = Cell::new(Instant::now());
    let work = async |task: &Task| {
        let start = next_start.get().max(Instant::now());
        next_start.set(start + BETWEEN_STACKS.mul_f64(0.8 + 0.4 * fastrand::f64()));
        sleep_until(start).await;
        match task {
            Task::Failures(sighting) => reconcile(run, sighting).await,
            Task::Drift(stack) => reconcile_drift(run, stack, false).await,
        }
    };
    let in_time = tasks.iter().take_while(|_| !run.budget(TO_FINISH).is_zero());
    stream::iter(in_time).map(work).buffer_unordered(STACKS_AT_ONCE).collect().await
}
