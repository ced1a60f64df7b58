//! Builds the next steps that the stack's status allows, in the order in which a person would take them.

mod aftermath;
mod commands;
#[cfg(test)]
mod denial_tests;
mod doom;
mod drift;
mod findings;
mod fixes;
mod half_deployed;
mod import;
#[cfg(test)]
mod look_up_tests;
mod moves;
#[cfg(test)]
mod pages;
mod reason;
mod recipe;
mod replacement;
mod rollback;
mod stack_set;
mod step;
#[cfg(test)]
mod tests;
mod tools;
mod variables;

use std::collections::HashSet;

pub use aftermath::{for_abandoned, for_deleted, for_skipped, realign_skipped};
pub use commands::{DEFAULT_DEPLOYMENT, diagnose_live, pause, recover, watch};
pub use doom::for_doom;
pub use drift::for_drift;
pub use reason::for_reason;
pub use rollback::while_recovering;
pub use stack_set::{for_stack_set, for_unread_stack_set};
pub use step::{Step, StepKind};
pub use variables::Variables;

use crate::assess::{Assessment, Owner, owner_of};
use crate::catalogue::Risk;
use crate::diagnosis::{Diagnosis, Failure, Setback};
use crate::model::{Stack, Status};
use crate::text::Masked;

/// Returns the steps for a stack that has failed, or whose deployment failed although its rollback was later completed.
pub fn for_failure(stack: &Stack, diagnosis: &Diagnosis, assessment: &Assessment) -> Vec<Step> {
    let status = stack.status();
    let mut steps = Vec::new();
    if !diagnosis.gaps.is_empty()
        || diagnosis.leading_failure().is_none()
        || (status.is_blocked() && diagnosis.blockers.is_empty())
    {
        steps.push(commands::read_events(stack));
    }
    if status == Status::UpdateRollbackFailed {
        steps.extend(rollback::by_hand(stack, diagnosis, assessment));
    } else {
        let blockers = if status.is_blocked() { &diagnosis.blockers[..] } else { &[] };
        // Until a rollback ends, a fix to the template cannot be deployed and would only distract.
        let first_failure = diagnosis.first_failure().filter(|first_failure| {
            status != Status::ImportRollbackFailed && !half_deployed::is_caused_by_disabled_rollback(first_failure)
        });
        steps.extend(fixes::for_failures(stack, blockers.iter().chain(first_failure), false));
        steps.extend(moves::after_failure(stack, diagnosis, assessment));
    }
    defer_to_owner(stack, without_duplicates(steps))
}

/// Returns the steps for a failure that the stack's status hides.
pub fn for_setback(stack: &Stack, diagnosis: &Diagnosis, setback: Setback) -> Vec<Step> {
    // Until a rollback ends, a fix to the template cannot be deployed and would only distract.
    let is_stuck = setback == Setback::NestedStack && stack.status().is_failed_rollback();
    let mut first_failure = if is_stuck { None } else { diagnosis.first_failure().cloned() };
    if setback == Setback::DeleteCancelled
        && let Some(first_failure) = &mut first_failure
    {
        // The failure's event has the stack's old status, but the advice must be for a delete.
        first_failure.resource.status = Masked::name(Status::DeleteInProgress.name());
    }
    let mut steps = fixes::for_failures(stack, diagnosis.blockers.iter().chain(&first_failure), false);
    if diagnosis.leading_failure().is_none() {
        steps.push(commands::read_events(stack));
    }
    match setback {
        Setback::Refused | Setback::DeletedItself | Setback::ClearedAway => {
            steps.extend(moves::deploy_again(stack, diagnosis));
        }
        Setback::DeleteCancelled => steps.push(moves::after_cancelled_delete(stack)),
        Setback::NestedStack => steps.push(moves::for_nested_stack(stack)),
        // What the stack will accept next depends on how the operation ends.
        Setback::Unfinished => {}
    }
    defer_to_owner(stack, without_duplicates(steps))
}

/// Returns the fixes for a failure whose operation is still running. What the stack will accept next is not known yet.
pub fn while_running(stack: &Stack, diagnosis: &Diagnosis) -> Vec<Step> {
    defer_to_owner(stack, fixes::for_failures(stack, diagnosis.first_failure(), false))
}

/// Returns the fixes for a failure that a change set would end in, which are those that its diagnosis would give.
pub fn for_foreseen(stack: &Stack, failure: &Failure) -> Vec<Step> {
    without_duplicates(fixes::for_failures(stack, [failure], false))
}

pub fn for_hang(stack: &Stack, diagnosis: &Diagnosis) -> Vec<Step> {
    defer_to_owner(
        stack,
        without_duplicates([fixes::for_waiting(stack, diagnosis), moves::while_stuck(stack, diagnosis)].concat()),
    )
}

/// If another service owns the stack, keeps only the read-only steps and refers the reader to that service. A direct
/// change would make the service's own record of the stack wrong.
fn defer_to_owner(stack: &Stack, mut steps: Vec<Step>) -> Vec<Step> {
    if let Some(Owner { name, repair, .. }) = owner_of(stack.id()) {
        steps.retain(|step| step.risk() == Risk::ReadOnly);
        let text = format!("This stack belongs to {name}. Repair it there, and not in CloudFormation. {repair}");
        steps.insert(0, Step::safe(text));
    }
    steps
}

fn without_duplicates(mut steps: Vec<Step>) -> Vec<Step> {
    let mut seen = HashSet::new();
    // Several imports can share one command, so a repair that changes something counts as a duplicate only by its text.
    let key = |step: &Step| match &step.command {
        Some(command) if step.risk() == Risk::ReadOnly || step.kind != StepKind::Repair => command.clone(),
        command => format!("{} {}", step.text, command.as_deref().unwrap_or_default()),
    };
    steps.retain(|step| seen.insert(key(step)));
    steps
}
