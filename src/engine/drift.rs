//! Reports what a drift detection found, once for each set of drifted properties.

use anyhow::{Context, Result};

use super::ledger::{Case, Stored, Subject};
use super::run::{Round, in_rounds};
use super::{Outcome, Run, describe, notify, read_pauses};
use crate::assess::{Audience, Incident, Kind, Memory, Notice, muted_until};
use crate::diagnosis::Diagnosis;
use crate::model::{Drift, Stack, StackId, Status, drift_identity};
use crate::ports::{Clock, Stacks, Store, Topics};
use crate::report::{Voice, Writer};

struct Drifted {
    stack: Stack,
    root: Stack,
    drifts: Vec<Drift>,
}

/// `in_sync` is what the event said. It spares the reads for a stack that never had drift to forget.
pub async fn reconcile_drift(
    run: &Run<'_>,
    ports: &(impl Stacks + Store + Topics + Clock),
    stack: &StackId,
    in_sync: bool,
) -> Result<Outcome> {
    let outcome =
        in_rounds(stack, async |_| round(run, ports, stack, in_sync).await).await.context("cannot report drift")?;
    if outcome.is_none() && run.is_for_an_event() {
        Stored::change(ports, &Subject::Drift(stack.clone()).key(), |case: &mut Case| case.miss_event(ports.now()))
            .await?;
    }
    Ok(outcome.unwrap_or(Outcome::LookAgain))
}

async fn round(
    run: &Run<'_>,
    ports: &(impl Stacks + Store + Topics + Clock),
    id: &StackId,
    in_sync: bool,
) -> Result<Round> {
    let mut case = Stored::<Case>::load(ports, &Subject::Drift(id.clone()).key()).await?;
    let is_empty = *case == Case::default();
    if in_sync && is_empty {
        return Ok(Round::Over(Outcome::Done));
    }
    if case.is_leased(ports.now()) {
        return Ok(Round::StartOver);
    }
    let Some(Drifted { stack, root, drifts }) = read(run, ports, id).await? else {
        let is_saved = is_empty || case.try_change(ports, Case::forget_drift).await?;
        return Ok(if is_saved { Round::Over(Outcome::Done) } else { Round::StartOver });
    };
    let (now, diagnosis) = (ports.now(), &Diagnosis::default());
    let mute_ends = muted_until(&read_pauses(ports).await.unwrap_or_default(), root.id(), now);
    let team = root.described().and_then(|root| run.policy.team_of(&root.tags));
    let memory = Memory { team: team.clone(), ..Memory::default() };
    let audience = Audience { team, is_quiet: run.policy.is_quiet(root.id()), is_muted: mute_ends.is_some() };
    let notice = Notice::new(Kind::Drift, drift_identity(&drifts), Incident::of(id, diagnosis), audience);
    if notify::owed(run, ports, &case, &notice).is_empty() {
        let is_saved = case.try_change(ports, |case| case.settle(memory, mute_ends, ports.now())).await?;
        return Ok(if is_saved { Round::Over(Outcome::of(mute_ends)) } else { Round::StartOver });
    }
    if !case.try_change(ports, |case| case.claim(memory, run.lease(), ports.now())).await? {
        return Ok(Round::StartOver);
    }
    let writer = Writer { stack: &stack, diagnosis, policy: run.policy, voice: Voice::Did, now };
    notify::deliver(run, ports, case, id, &notice, mute_ends, async |_| writer.drift(&root, &drifts))
        .await
        .map(Round::Over)
}

/// `None` if there is nothing to report.
async fn read(run: &Run<'_>, stacks: &impl Stacks, id: &StackId) -> Result<Option<Drifted>> {
    let Some(stack) = describe(stacks, id).await? else { return Ok(None) };
    if stack.state.status == Status::DeleteComplete || run.policy.ignores(stack.root.as_ref().unwrap_or(id)) {
        return Ok(None);
    }
    let drifts = stacks.drifts(id).await?;
    if drifts.is_empty() {
        return Ok(None);
    }
    let root = match &stack.root {
        Some(root) => describe(stacks, root).await?,
        None => None,
    };
    let root = Stack::Described(root.unwrap_or_else(|| stack.clone()));
    Ok(Some(Drifted { stack: Stack::Described(stack), root, drifts }))
}
