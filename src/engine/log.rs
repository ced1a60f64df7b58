//! The lines that programs read. Their `event` names, fields and metrics are part of each release's promise.

use std::fmt::Display;

use tracing::{info, warn};

use crate::assess::{Assessment, Kind};
use crate::catalogue::Cause;
use crate::diagnosis::Diagnosis;
use crate::model::{Stack, StackId};
use crate::ports::CallError;
use crate::text::Masked;

/// Once for each look at a stack with an incident.
pub fn decision(stack: &Stack, diagnosis: &Diagnosis, assessment: &Assessment) {
    info!(
        event = "decision",
        stack = stack.id().arn(),
        status = %stack.status(),
        action = %assessment.action(),
        hold = assessment.held().map(|held| display(held.hold)),
        cause = diagnosis.leading().map(|failure| display(failure.cause())),
    );
}

/// CloudFormation accepted a continue.
pub fn attempt(stack: &StackId, attempt: usize, cause: Option<Cause>) {
    info!(event = "attempt", metric = "Attempts", stack = stack.arn(), attempt, cause = cause.map(display));
}

/// A report went out for the first time.
pub fn outcome(stack: &StackId, kind: Kind, cause: Option<Cause>, in_digest: bool) {
    let metric = match kind {
        Kind::Recovered => Some("Recovered"),
        Kind::NeedsHuman => Some("NeedsHuman"),
        Kind::Stuck => Some("Stuck"),
        Kind::Drift | Kind::Recovering | Kind::Digest | Kind::Running | Kind::Healthy => None,
    };
    info!(event = "outcome", metric, stack = stack.arn(), %kind, cause = cause.map(display), folded = in_digest);
}

/// Something failed that the run can do without.
pub fn setback(error: &anyhow::Error) {
    warn!("{}", Masked::error(error));
}

pub fn log_failed_look_up(what: impl Display, error: &CallError) {
    warn!("could not look up {what}: {error}");
}
