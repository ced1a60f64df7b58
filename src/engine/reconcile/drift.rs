//! Reports what a drift detection found, once for each set of drifted properties.

use anyhow::{Context, Result};

use super::tell::{Telling, deliver};
use super::{RACED, Round, Run, in_rounds};
use crate::assess::Attempts;
use crate::diagnosis::Diagnosis;
use crate::engine::ledger::{Case, Stored, Subject};
use crate::model::{Drift, Stack, StackId, Status, drift_identity};
use crate::ports::Account;
use crate::report::{Kind, Voice, Writer};

/// `in_sync` is what the event said. It spares the reads for a stack that never had drift to forget.
pub async fn reconcile_drift(run: &Run<'_, impl Account>, stack: &StackId, in_sync: bool) -> Result<()> {
    in_rounds(stack, async |_| round(run, stack, in_sync).await).await.context("cannot report drift")
}

async fn round(run: &Run<'_, impl Account>, id: &StackId, in_sync: bool) -> Result<Round> {
    let account = run.account;
    let mut case = Stored::<Case>::load(account, &Subject::Drift(id.clone()).key()).await?;
    if in_sync && case.value == Case::default() {
        return Ok(Round::Done);
    }
    if case.value.is_leased(account.now()) {
        return Ok(RACED);
    }
    let Some((stack, root, drifts)) = read(run, id).await? else {
        // Once it is back in line, the same drift would be news again.
        case.value = Case::default();
        return Ok(if !case.exists() || case.save(account).await? { Round::Done } else { RACED });
    };
    let key = drift_identity(&drifts);
    let mut topics = account.topics();
    topics.retain(|topic| !case.value.told(Kind::Drift, &key).contains(topic));
    // Saved even with nothing to tell, which renews the item.
    case.value.lease = (!topics.is_empty()).then(|| run.lease());
    case.value.due = case.value.lease;
    if !case.save(account).await? {
        return Ok(RACED);
    }
    if !topics.is_empty() {
        let writer = Writer {
            stack: &stack,
            diagnosis: &Diagnosis::default(),
            attempts: Attempts::default(),
            voice: Voice::Did,
            now: account.now(),
        };
        let telling = Telling { stack: id, kind: Kind::Drift, key, topics, critical: false, is_old: false, due: None };
        deliver(run, case, telling, async |_| writer.drift(&root, &drifts)).await?;
    }
    Ok(Round::Done)
}

/// The stack, its root and its drift. `None` if there is nothing to report.
async fn read(run: &Run<'_, impl Account>, id: &StackId) -> Result<Option<(Stack, Stack, Vec<Drift>)>> {
    let stack = run.account.describe(id).await?;
    let Some(stack) = stack.filter(|stack| {
        stack.status != Status::DeleteComplete && !run.policy.ignores(stack.root.as_ref().unwrap_or(id))
    }) else {
        return Ok(None);
    };
    let drifts = run.account.drifts(id).await?;
    if drifts.is_empty() {
        return Ok(None);
    }
    let root = match &stack.root {
        Some(root) => run.account.describe(root).await?,
        None => None,
    };
    Ok(Some((stack.clone(), root.unwrap_or(stack), drifts)))
}
