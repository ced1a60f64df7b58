//! Reads and assesses a stack, without changing anything. Both the function and the command line use this.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::Instant;

use super::gather::{gather, unreadable};
use super::{EVIDENCE_BUDGET, ReadLimits, log_failed_look_up};
use crate::assess::{Answer, Assessment, Caller, Inputs, Pause, Policy, assess};
use crate::diagnosis::{Diagnosis, diagnose};
use crate::model::{DescribedStack, Gap, History, Stack, StackId, Status, Time, Tree};
use crate::ports::{CallError, CallResult, Clock, ErrorKind, Events, Probes, Stacks, with_timeout};
use crate::services::{Probe, Readiness};

/// If reading the events takes longer than this, a person may have continued the rollback meanwhile, and it may have
/// failed again.
const LONG_READ: Duration = Duration::from_secs(5);

/// Describes a stack. A status that this release does not know says nothing about the stack, so it counts as no answer.
pub async fn describe(stacks: &impl Stacks, id: &StackId) -> CallResult<Option<DescribedStack>> {
    match stacks.describe(id).await? {
        Some(stack) if stack.state.status == Status::Unrecognized => {
            Err(CallError::new(ErrorKind::Unanswered, "DescribeStacks gave a status that this release does not know"))
        }
        found => Ok(found),
    }
}

/// What is known of one stack at one time.
pub struct Examination {
    pub stack: Stack,
    pub tree: Tree,
    pub diagnosis: Diagnosis,
    pub probes: BTreeMap<Probe, Readiness>,
    /// The operator's pauses, or `None` if they could not be read.
    pub pauses: Option<Vec<Pause>>,
    pub time: Time,
}

impl Examination {
    pub async fn live(account: &(impl Stacks + Events + Clock), stack: Stack, reading: ReadLimits<'_>) -> Self {
        let started = Instant::now();
        let tree = if stack.has_incident() { gather(account, &stack, reading).await } else { Tree::default() };
        let mut examination = Self::of(stack, tree, account.now());
        if examination.stack.status() == Status::UpdateRollbackFailed
            && examination.diagnosis.gaps.is_empty()
            && let Err(gap) = examination.confirm(account, started.elapsed() > LONG_READ).await
        {
            examination.diagnosis.gaps.push(gap);
        }
        examination
    }

    /// Describes stacks to check two things that events cannot show: that the root stack did not change during a slow
    /// read, and that no nested stack's events are lagging.
    async fn confirm(&self, stacks: &impl Stacks, was_slow: bool) -> Result<(), Gap> {
        let state_of = async |id: &StackId| match with_timeout(LONG_READ, describe(stacks, id)).await {
            Ok(Some(stack)) => Ok(stack.state),
            Ok(None) => Err(Gap::Lagging(id.clone())),
            Err(error) => Err(unreadable(id, error)),
        };
        if was_slow && state_of(self.stack.id()).await?.has_changed_from(&self.stack.state()) {
            return Err(Gap::Lagging(self.stack.id().clone()));
        }
        // A nested stack's events may show no failure only because they lag behind its status.
        let transient = self.diagnosis.blockers.iter().filter(|blocker| blocker.is_transient());
        for child in transient.filter_map(|blocker| blocker.resource.nested_stack()) {
            let status = state_of(&child).await?.status;
            let in_events = self.tree.histories.get(&child).and_then(History::status);
            if (status.is_rolling_back() || status.is_blocked()) && in_events != Some(status) {
                return Err(Gap::Lagging(child));
            }
        }
        Ok(())
    }

    /// Examines events that can no longer change, as of `time`. A deleted stack's events are read too, because only
    /// they show whether it had failed.
    pub async fn saved(events: &impl Events, stack: Stack, reading: ReadLimits<'_>, time: Time) -> Self {
        let may_have_failed = stack.has_incident() || stack.status() == Status::DeleteComplete;
        let tree = if may_have_failed { gather(events, &stack, reading).await } else { Tree::default() };
        Self::of(stack, tree, time)
    }

    /// Returns the examination of a stack that could not be described. Its events are not read, because they would
    /// prove nothing without its status.
    pub fn unread(stack: Stack, error: CallError, time: Time) -> Self {
        let tree = Tree { gaps: vec![unreadable(stack.id(), error)], ..Tree::default() };
        Self::of(stack, tree, time)
    }

    pub fn of(stack: Stack, tree: Tree, time: Time) -> Self {
        Self {
            diagnosis: diagnose(&stack, &tree, time),
            stack,
            tree,
            probes: BTreeMap::new(),
            pauses: Some(Vec::new()),
            time,
        }
    }

    pub fn assess(&self, caller: Caller, policy: &Policy, answer: Option<&Answer>) -> Assessment {
        let Self { stack, diagnosis, probes, pauses, time, .. } = self;
        assess(&Inputs { stack, diagnosis, probes, answer, pauses: pauses.as_deref(), caller, policy, now: *time })
    }

    /// Asks the probes whose answers could change the decision, and then assesses the stack with those answers.
    pub async fn probe_and_assess(&mut self, probes: &impl Probes, caller: Caller<'_>, policy: &Policy) -> Assessment {
        let first = self.assess(caller, policy, None);
        if first.probes_wanted.is_empty() {
            return first;
        }
        let ask = async |probe: Probe| {
            let readiness = with_timeout(EVIDENCE_BUDGET, probes.readiness(&probe)).await.unwrap_or_else(|error| {
                log_failed_look_up("whether a blocker is ready", &error);
                if error.is_transient() { Readiness::NoAnswer } else { Readiness::CannotTell }
            });
            (probe, readiness)
        };
        self.probes.extend(join_all(first.probes_wanted.into_iter().map(ask)).await);
        self.assess(caller, policy, None)
    }
}
