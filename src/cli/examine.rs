//! Builds the command line's report on a stack. That is the report that the function would send, or one on a failure
//! that only the command line can see.

use std::time::Duration;

use anyhow::{Result, bail};

use super::Found;
use crate::assess::{Assessment, Caller, Kind, Policy, Situation};
use crate::diagnosis::{Resource, Setback, diagnose_change_set};
use crate::engine::{Examination, ReadLimits};
use crate::model::{Event, Gap, History, Stack, StackId, Status, Tree};
use crate::report::{Report, Voice, Writer};

/// The command line reads for longer than the Lambda function may, because a person can wait, or press Ctrl-C.
pub const READ_LIMITS: ReadLimits = ReadLimits { budget: Duration::from_mins(10), tree_lock: None };

pub struct Examined {
    pub examination: Examination,
    pub assessment: Assessment,
    pub report: Report,
    /// One sentence for each thing that could not be checked, and so may hide a failure.
    pub unchecked: Vec<String>,
}

impl Examined {
    pub fn new(examination: Examination, assessment: Assessment, policy: &Policy) -> Self {
        let mut report = writer(&examination, policy).report(&assessment);
        if policy.ignores(examination.stack.id()) {
            report.notes.push(
                "MEDIC_IGNORE names this stack, so the function would neither report nor continue it.".to_owned(),
            );
        }
        let unchecked = examination.diagnosis.gaps.iter().take(1).map(Gap::to_string).collect();
        Self { examination, assessment, report, unchecked }
    }

    /// Assesses the stack without asking any service whether a blocker is ready.
    pub fn without_probes(examination: Examination, policy: &Policy) -> Self {
        let assessment = examination.assess(Caller::CommandLine, policy, None);
        let has_deleted_itself = has_deleted_itself(&examination);
        let examined = Self::new(examination, assessment, policy);
        if has_deleted_itself { examined.with_setback(Setback::DeletedItself, policy) } else { examined }
    }

    pub fn as_healthy(examination: Examination, policy: &Policy) -> Self {
        let assessment = examination.assess(Caller::CommandLine, policy, None);
        Self::new(examination, Assessment { situation: Situation::Healthy, way_out: None, ..assessment }, policy)
    }

    /// Reports on a change set that failed. `owner` is the stack that has the errors, which may be a nested stack.
    pub fn refused(stack: Stack, owner: &StackId, errors: Vec<Event>, policy: &Policy) -> Self {
        let time = errors.last().and_then(|error| error.time.known()).unwrap_or_else(chrono::Utc::now);
        let diagnosis = diagnose_change_set(owner, errors);
        let examination = Examination { diagnosis, ..Examination::of(stack, Tree::default(), time) };
        Self::without_probes(examination, policy).with_setback(Setback::Refused, policy)
    }

    pub fn with_setback(self, setback: Setback, policy: &Policy) -> Self {
        Self { report: writer(&self.examination, policy).setback(setback), ..self }
    }

    /// Rewrites the report for a nested stack in saved events, which do not show that a stack is nested.
    pub fn into_nested(self, policy: &Policy) -> Self {
        match self.assessment.situation {
            Situation::Failed(_) => self.with_setback(Setback::NestedStack, policy),
            Situation::Healthy | Situation::Running { .. } | Situation::Stuck { .. } | Situation::Recovered => self,
        }
    }

    /// Rewrites the report on a cancelled update, so that it gives the doom as the cause, and not the cancel.
    pub fn blame_cancel_on(&mut self, doomed: &Resource, policy: &Policy) {
        if self.report.setback.is_none() && self.examination.diagnosis.blame_cancel_on(doomed) {
            let notes = std::mem::take(&mut self.report.notes);
            self.report = Report { notes, ..writer(&self.examination, policy).report(&self.assessment) };
        }
    }

    /// Fails if no failure was found but some check could not be made, because "healthy" would then be a guess.
    pub fn if_conclusive(self) -> Result<Self> {
        if self.found() == Found::Nothing && !self.unchecked.is_empty() {
            bail!("could not tell whether {} has failed. {}", self.examination.stack.id(), self.unchecked.join(" "));
        }
        Ok(self)
    }

    /// Says whether the report shows a problem. A deployment that is being undone counts as one, however its rollback
    /// ends.
    pub fn found(&self) -> Found {
        let status = self.examination.stack.status();
        Found::problem_if(match self.report.kind {
            Kind::Healthy => false,
            Kind::Running => {
                status.is_rolling_back()
                    || self.examination.diagnosis.has_failed_while_running(&self.examination.stack)
                    || status == Status::UpdateRollbackCleanup
                    || began_as_a_create(&self.examination) && status == Status::DeleteInProgress
            }
            _ => true,
        })
    }
}

pub fn writer<'a>(examination: &'a Examination, policy: &'a Policy) -> Writer<'a> {
    let Examination { stack, diagnosis, time, .. } = examination;
    Writer { stack, diagnosis, policy, voice: Voice::Would, now: *time }
}

fn has_deleted_itself(examination: &Examination) -> bool {
    examination.stack.status() == Status::DeleteComplete && began_as_a_create(examination)
}

fn began_as_a_create(Examination { stack, tree, .. }: &Examination) -> bool {
    let opening = tree.histories.get(stack.id()).and_then(History::opening);
    opening.is_some_and(|event| event.stack_status == Some(Status::CreateInProgress))
}
