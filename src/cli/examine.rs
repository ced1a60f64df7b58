//! The report that the function would send.

use std::time::Duration;

use super::Found;
use crate::assess::{Assessment, Kind, Policy};
use crate::engine::{Examination, Reading};
use crate::report::{Report, Voice, Writer};

/// A person can wait longer than a Lambda function, and can press Ctrl-C.
pub const READING: Reading = Reading { budget: Duration::from_mins(10), turn: None };

pub struct Examined {
    pub examination: Examination,
    pub assessment: Assessment,
    pub report: Report,
}

impl Examined {
    pub fn new(examination: Examination, assessment: Assessment, policy: &Policy) -> Self {
        let Examination { stack, diagnosis, time, .. } = &examination;
        let mut report = Writer { stack, diagnosis, policy, voice: Voice::Would, now: *time }.report(&assessment);
        if policy.ignores(stack.id()) {
            report.notes.push(
                "MEDIC_IGNORE names this stack, so the function would neither report nor continue it.".to_owned(),
            );
        }
        Self { examination, assessment, report }
    }

    pub fn found(&self) -> Found {
        Found::problem_if(!matches!(self.report.kind, Kind::Healthy | Kind::Running))
    }
}
