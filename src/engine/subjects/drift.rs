//! What a drift detection found. Each set of drifted properties is reported once.

use super::{Details, Observation, SubjectState, read_pauses};
use crate::alerts::Condition;
use crate::assess::{Alert, IncidentId, Kind, Memory};
use crate::engine::ledger::Case;
use crate::engine::{Run, describe};
use crate::model::{Drift, Stack, StackId, Status, drift_fingerprint};
use crate::ports::{CallError, CallResult, ErrorKind, Ports, with_timeout};

#[derive(Clone, Debug)]
pub struct DriftSubject {
    pub stack: StackId,
    /// `None` in a sweep.
    pub event_says_in_sync: Option<bool>,
}

pub struct Drifted {
    pub stack: Stack,
    pub root: Stack,
    pub drifts: Vec<Drift>,
}

impl DriftSubject {
    pub(super) async fn observe(&self, run: &Run<'_>, ports: &impl Ports, case: &Case) -> Observation {
        if self.event_says_in_sync == Some(true) && *case == Case::default() {
            // The stack never had drift, so there is nothing to read or to forget.
            return Observation::ResetCase;
        }
        let drifted = match with_timeout(run.read_budget(), self.read(run, ports)).await {
            Ok(Some(drifted)) => drifted,
            Ok(None) => return Observation::ResetCase,
            Err(error) => return Observation::Unreadable { memory: case.memory.clone().into(), error },
        };
        let team = drifted.root.described().and_then(|root| run.policy.team_of(&root.tags));
        let incident = IncidentId::of(&self.stack, None);
        Observation::Found(Box::new(SubjectState {
            root: drifted.root.id().clone(),
            pauses: read_pauses(ports).await.unwrap_or_default(),
            condition: Condition {
                alert: Some(Alert::new(Kind::Drift, drift_fingerprint(&drifted.drifts), incident)),
                is_broken: true,
                ..Condition::default()
            },
            memory: Memory { team, root: drifted.stack.nested_in().cloned(), ..Memory::default() },
            look_again: None,
            details: Details::Drift(Box::new(drifted)),
        }))
    }

    /// Returns `None` if there is nothing to report.
    async fn read(&self, run: &Run<'_>, stacks: &impl Ports) -> CallResult<Option<Drifted>> {
        let Some(stack) = describe(stacks, &self.stack).await? else {
            // One wrong answer must not lose an alert, so the events have to agree that there is no such stack.
            return match stacks.events(&self.stack, None).await {
                Err(error) if error.is_about_a_missing_stack() => Ok(None),
                Err(error) => Err(error),
                Ok(_) => Err(CallError::new(ErrorKind::Unanswered, "it has events, but no description")),
            };
        };
        if stack.state.status == Status::DeleteComplete || run.policy.ignores(stack.root.as_ref().unwrap_or(&stack.id))
        {
            return Ok(None);
        }
        let drifts = stacks.drifts(&stack.id).await?;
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
}
