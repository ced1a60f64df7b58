//! The read-only half of `reconcile`: the report that the function would send.

use std::time::Duration;

use anyhow::Result;

use super::Found;
use super::session::Session;
use crate::assess::{Attempts, Decision, Policy, Situation, decide};
use crate::diagnosis::{Diagnosis, diagnose};
use crate::engine::{gather, investigate, services_are_steady};
use crate::model::{Gap, Stack, Time, Tree};
use crate::ports::{Clock, Sources, Stacks};
use crate::report::{Kind, Report, Voice, Writer};

/// A person can wait longer than a Lambda function, and can press Ctrl-C.
const READING: Duration = Duration::from_mins(10);
const REREADS: usize = 2;

pub struct Examination {
    pub stack: Stack,
    pub tree: Tree,
    pub diagnosis: Diagnosis,
    pub report: Report,
}

impl Examination {
    pub async fn of(
        account: &(impl Stacks + Sources),
        policy: &Policy,
        stack: Stack,
        now: Time,
        with_evidence: bool,
    ) -> Self {
        let (tree, mut diagnosis) = if stack.has_incident() {
            let tree = gather(account, &stack, READING).await;
            let diagnosis = diagnose(&stack, &tree, now);
            (tree, diagnosis)
        } else {
            Default::default()
        };
        if with_evidence && policy.gathers_evidence {
            investigate::attach(account, &mut diagnosis, now, 3 * investigate::BUDGET).await;
        }
        let attempts = Attempts::count(&diagnosis.continues, &[]);
        let writer = Writer { stack: &stack, diagnosis: &diagnosis, attempts, voice: Voice::Would, now };
        let mut report = match Situation::of(&stack, &diagnosis, now) {
            Situation::Healthy => writer.healthy(),
            Situation::Running { .. } if stack.status.is_running() => writer.running(),
            Situation::Stuck { since } => writer.stuck(since),
            Situation::Recovered => writer.recovered(),
            Situation::Running { .. } | Situation::Failed { .. } => {
                let decision = decide(&stack, &diagnosis, attempts, policy, now);
                let steady = matches!(decision, Decision::AwaitService { .. })
                    && policy.gathers_evidence
                    && services_are_steady(account, &diagnosis.blockers).await;
                writer.failed(if steady { decision.with_steady_services() } else { decision })
            }
        };
        if policy.ignores(&stack.id) {
            report.notes.push(
                "MEDIC_IGNORE names this stack, so the function would neither report nor continue it.".to_owned(),
            );
        }
        Self { stack, tree, diagnosis, report }
    }

    /// Reads again if the stack changed, or its events lagged, while it was being read.
    pub async fn live(session: &Session, mut stack: Stack, with_evidence: bool) -> Result<Self> {
        for _ in 0..REREADS {
            let examination = Self::of(&session.aws, &session.policy, stack, session.aws.now(), with_evidence).await;
            if !examination.diagnosis.gaps.iter().any(Gap::is_passing) {
                return Ok(examination);
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
            stack = session.reread(&examination.stack.id).await?;
        }
        Ok(Self::of(&session.aws, &session.policy, stack, session.aws.now(), with_evidence).await)
    }

    pub fn found(&self) -> Found {
        Found::problem_if(!matches!(self.report.kind, Kind::Healthy | Kind::Running))
    }
}
