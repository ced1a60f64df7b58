//! The log lines that programs read. Their `event` names, fields and metrics must stay the same between releases.

use std::fmt::Display;

use tracing::field::display;
use tracing::{info, warn};

use crate::assess::{Assessment, Kind};
use crate::diagnosis::Diagnosis;
use crate::model::{Stack, StackId};
use crate::ports::CallError;
use crate::report::{Report, Rescuer};
use crate::text::Masked;

/// Logs the decision. This is called once for each look at a stack that has an incident.
pub fn decision(stack: &Stack, diagnosis: &Diagnosis, assessment: &Assessment) {
    info!(
        event = "decision",
        stack = stack.id().arn(),
        status = %stack.status(),
        action = %assessment.action(),
        hold = assessment.held().map(|held| display(held.hold)),
        cause = diagnosis.leading_cause().map(display),
    );
}

/// Logs that CloudFormation accepted a continue.
pub fn attempt(stack: &StackId, diagnosis: &Diagnosis, assessment: &Assessment) {
    let (incident, attempt) = (&assessment.incident.0, assessment.attempts.ours + 1);
    let cause = diagnosis.leading_failure().map(|failure| display(failure.cause()));
    info!(event = "attempt", metric = "Attempts", stack = stack.arn(), incident, attempt, cause);
}

/// Logs that a report was sent for the first time.
pub fn outcome(report: &Report, in_digest: bool) {
    let Report { kind, incident, recovered_by, .. } = report;
    let metric = match kind {
        Kind::Recovered => Some("Recovered"),
        Kind::NeedsHuman => Some("NeedsHuman"),
        Kind::Stuck => Some("Stuck"),
        Kind::Drift
        | Kind::StackSet
        | Kind::Recovering
        | Kind::Resolved
        | Kind::Digest
        | Kind::Running
        | Kind::Healthy => None,
    };
    // A recovery is counted under the cause that had blocked the rollback.
    let cause = report.cleared.first().map(|finding| finding.cause).or(report.cause).map(display);
    let (stack, status, by) = (report.stack.id.arn(), report.stack.status, recovered_by.map(display));
    info!(event = "outcome", metric, stack, incident, %kind, %status, cause, recovered_by = by, folded = in_digest);
    if *recovered_by == Some(Rescuer::CfnMedic) {
        info!(event = "rescue", metric = "RecoveredByMedic", stack, incident, cause);
    }
}

/// Logs an error that does not stop the run.
pub fn warning(error: &anyhow::Error) {
    warn!("{}", Masked::error(error));
}

pub fn log_failed_look_up(what: impl Display, error: &CallError) {
    warn!("could not look up {what}: {error}");
}
