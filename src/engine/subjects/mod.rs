//! The three things that alerts can be about: a stack, its drift, and an operation of a StackSet.
//!
//! Each subject only reads, and says what its alert and its report are. The driver does everything else.

mod drift;
mod nested;
mod past_failure;
mod stack;
mod stack_set;

pub use drift::DriftSubject;
use drift::Drifted;
use stack::FailedStack;
pub use stack::StackSubject;
pub use stack_set::{StackSetSubject, examine_stack_set};

use super::ledger::{Case, Pauses};
use super::{Run, log};
use crate::alerts::{Audience, Condition, Outgoing, SubjectId};
use crate::assess::{Kind, Memory, Pause};
use crate::diagnosis::Diagnosis;
use crate::model::{Gap, Stack, StackId, Time};
use crate::ports::{CallError, Ports, Store};
use crate::report::{Report, Voice, Writer};

#[derive(Clone, Debug)]
pub enum Subject {
    Stack(StackSubject),
    Drift(DriftSubject),
    StackSet(StackSetSubject),
}

/// The result of reading a subject.
pub enum Observation {
    Found(Box<SubjectState>),
    /// The subject has no incident, or is not ours to report, and nobody is waiting to hear about it.
    NothingToReport,
    /// The drift is gone. Its case is emptied, so that the same drift is reported again if it comes back.
    ResetCase,
    /// It could not be read, and what is known of it does not justify an alert. The case is to keep `memory`.
    Unreadable {
        memory: Box<Memory>,
        error: CallError,
    },
    /// Its events are behind its status.
    Lagging,
    /// Other subjects used up the sweep's time.
    OutOfTime,
}

/// A subject that may call for an alert, in the terms that all subjects share.
pub struct SubjectState {
    /// Mutes and the `Quiet` setting go by this stack's name.
    pub root: StackId,
    /// This is empty if the pauses could not be read, so that nothing is muted and no alert is lost.
    pub pauses: Vec<Pause>,
    pub condition: Condition,
    /// What the case is to remember from now on.
    pub memory: Memory,
    pub look_again: Option<Time>,
    pub details: Details,
}

/// What the subject's report is written from.
pub enum Details {
    Failed(Box<FailedStack>),
    Healthy(Box<Stack>),
    Drift(Box<Drifted>),
    StackSet(Box<Report>),
}

impl Subject {
    pub fn id(&self) -> SubjectId {
        match self {
            Self::Stack(stack) => SubjectId::Stack(stack.id().clone()),
            Self::Drift(drift) => SubjectId::Drift(drift.stack.clone()),
            Self::StackSet(set) => SubjectId::StackSet(set.operation.clone()),
        }
    }

    /// False if a sweep chose the subject.
    pub(super) fn is_from_an_event(&self) -> bool {
        match self {
            Self::Stack(stack) => matches!(stack, StackSubject::Event(_)),
            Self::Drift(drift) => drift.event_says_in_sync.is_some(),
            Self::StackSet(set) => set.event_status.is_some(),
        }
    }

    /// False if the subject can be dismissed without loading its case.
    pub(super) async fn needs_a_look(&self, run: &Run<'_>, ports: &impl Ports) -> bool {
        match self {
            Self::Stack(stack) => stack.needs_a_look(run, ports).await,
            Self::Drift(_) | Self::StackSet(_) => true,
        }
    }

    /// In the last round, events that lag are reported as they are.
    pub(super) async fn observe(
        &self,
        run: &Run<'_>,
        ports: &impl Ports,
        case: &Case,
        is_last_round: bool,
    ) -> Observation {
        match self {
            Self::Stack(stack) => stack.observe(run, ports, case, is_last_round).await,
            Self::Drift(drift) => drift.observe(run, ports, case).await,
            Self::StackSet(set) => set.observe(run, ports, case).await,
        }
    }
}

impl SubjectState {
    pub fn audience(&self, run: &Run<'_>, now: Time) -> Audience {
        Audience::of(&self.root, self.memory.team.clone(), run.policy, &self.pauses, now)
    }

    pub fn stack(&self) -> &StackId {
        match &self.details {
            Details::Failed(failed) => failed.examination.stack.id(),
            Details::Healthy(stack) => stack.id(),
            Details::Drift(drifted) => drifted.stack.id(),
            Details::StackSet(report) => &report.stack.id,
        }
    }

    /// Returns the stack, if it accepts deployments again or is deleted.
    pub fn resolved_stack(&self) -> Option<&Stack> {
        match &self.details {
            Details::Failed(failed) if self.condition.is_resolved => Some(&failed.examination.stack),
            Details::Healthy(stack) => Some(stack),
            Details::Failed(_) | Details::Drift(_) | Details::StackSet(_) => None,
        }
    }

    /// Returns the token to continue the rollback with, if that is what the assessment calls for.
    pub fn continue_token(&self) -> Option<&str> {
        self.failed_stack()?.assessment.continue_with.as_deref()
    }

    /// Returns what could not be read, if that has gone on for too long and no alert can say so.
    pub fn overdue_gap(&self) -> Option<&Gap> {
        let FailedStack { examination, assessment, .. } = self.failed_stack()?;
        if assessment.postponed?.is_overdue { examination.diagnosis.gaps.first() } else { None }
    }

    pub fn log_decision(&self) {
        if let Some(FailedStack { examination, assessment, .. }) = self.failed_stack() {
            log::decision(&examination.stack, &examination.diagnosis, assessment);
        }
    }

    /// Evidence costs calls, so it is gathered only for a report that a person is about to read.
    pub async fn report(
        &mut self,
        run: &Run<'_>,
        ports: &impl Ports,
        outgoing: &Outgoing,
        with_evidence: bool,
    ) -> Report {
        let alert = &outgoing.alert;
        let (diagnosis, now) = (&Diagnosis::default(), ports.now());
        let writer = |stack| Writer { stack, diagnosis, policy: run.policy, voice: Voice::Did, now };
        let mut report = match &mut self.details {
            Details::Failed(failed) if alert.kind != Kind::Resolved => failed.report(run, ports, with_evidence).await,
            Details::Failed(failed) => writer(&failed.examination.stack).resolved(&alert.incident),
            Details::Healthy(stack) => writer(stack).resolved(&alert.incident),
            Details::Drift(drifted) => writer(&drifted.stack).drift(&drifted.root, &drifted.drifts),
            Details::StackSet(report) => Report::clone(report),
        };
        report.stack.team.clone_from(&outgoing.audience.team);
        report
    }

    fn failed_stack(&self) -> Option<&FailedStack> {
        if let Details::Failed(failed) = &self.details { Some(failed) } else { None }
    }
}

/// Returns `None` if the pauses cannot be read.
async fn read_pauses(ledger: &impl Store) -> Option<Vec<Pause>> {
    Pauses::read(ledger).await.inspect_err(log::warning).ok()
}
