//! Runs drift detection. It needs permission to read every resource, so only the command line runs it.

use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep};

use super::family::{Member, family};
use super::{Code, Concern};
use crate::aws::{Aws, Detection, Operator};
use crate::cli::live::progress::progress;
use crate::model::StackId;
use crate::text::Masked;

pub const BLIND_SPOT: &str =
    "Drift detection does not check resources that were skipped in a rollback, or types that it does not support.";
/// AWS allows two requests a second for each of the drift calls.
const STACKS_AT_ONCE: usize = 2;
const POLL: Duration = Duration::from_secs(2);
const DETECTION_TIMEOUT: Duration = Duration::from_mins(30);

/// Runs drift detection on the root stack and on each nested stack, because CloudFormation does not descend into nested
/// stacks. Returns a finding for each stack that could not be checked in full.
pub async fn detect_drift(aws: &Aws, root: &StackId) -> Result<Vec<Concern>> {
    let stacks = family(aws, root).await?;
    let bar = progress("Detecting drift", stacks.len());
    let detect = async |stack: &Member| {
        bar.set_message(stack.id.to_string());
        let unchecked = detect_one(&Operator(aws), &stack.id).await;
        bar.inc(1);
        let text = match unchecked {
            Ok(None) => return Ok(None),
            Ok(Some(why)) => format!("Drift detection could not check every resource: {why}"),
            Err(error) if stack.id != *root => format!("Drift detection did not run: {error:#}"),
            Err(error) => return Err(error),
        };
        Ok(Some(Concern::new(Code::NotChecked, stack, None, &text)))
    };
    let results: Vec<Result<Option<Concern>>> =
        stream::iter(&stacks).map(detect).buffered(STACKS_AT_ONCE).collect().await;
    bar.finish_and_clear();
    results.into_iter().filter_map(Result::transpose).collect()
}

/// Runs one detection to its end. If it could not check every resource, this returns the reason.
async fn detect_one(operator: &Operator<'_>, stack: &StackId) -> Result<Option<Masked>> {
    let id = operator.detect_drift(stack).await?;
    let started = Instant::now();
    while started.elapsed() < DETECTION_TIMEOUT {
        match operator.detection(stack, &id).await {
            Ok(Detection::Complete) => return Ok(None),
            Ok(Detection::Partial(why)) => return Ok(Some(why)),
            Err(error) if !error.is_transient() => return Err(error.into()),
            Ok(Detection::Running) | Err(_) => sleep(POLL).await,
        }
    }
    bail!("drift detection of {stack} has not ended after 30 minutes.")
}
