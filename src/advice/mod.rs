//! Builds the next steps that the stack's status allows, in the order in which a person would take them.

mod commands;
mod drift;
mod fixes;
mod moves;
#[cfg(test)]
mod pages;
mod recipe;
mod rollback;
mod stack_set;
mod step;
#[cfg(test)]
mod tests;
mod tools;
mod variables;

use std::collections::HashSet;

pub use commands::{DEFAULT_DEPLOYMENT, diagnose_live, pause};
pub use drift::for_drift;
pub use rollback::while_recovering;
pub use stack_set::{for_stack_set, for_unread_stack_set};
pub use step::Step;
pub use variables::Variables;

use crate::assess::{Assessment, Owner, owner_of};
use crate::catalogue::{Judgement, Reason, Risk, When};
use crate::diagnosis::{Diagnosis, Setback};
use crate::model::{Stack, Status};
use crate::text::{Masked, Unmasked};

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
            status != Status::ImportRollbackFailed && !moves::is_caused_by_disabled_rollback(first_failure)
        });
        steps.extend(fixes::for_failures(stack, blockers.iter().chain(first_failure), false));
        steps.extend(moves::after_failure(stack, diagnosis));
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
            steps.extend(moves::after_setback(stack, diagnosis));
        }
        Setback::DeleteCancelled => steps.push(moves::after_cancelled_delete(stack)),
        Setback::NestedStack => steps.push(moves::for_nested_stack(stack)),
        // What the stack will accept next depends on how the operation ends.
        Setback::Unfinished => {}
    }
    defer_to_owner(stack, without_duplicates(steps))
}

/// Returns the steps for a failure reason that comes with no stack. Values that only a stack could give are
/// placeholders in capitals, for the reader to fill in.
pub fn for_reason(judgement: &Judgement, reason: &Unmasked, resource_type: Option<&str>) -> Vec<Step> {
    let mut variables = Variables::of_facts(judgement.facts(&Reason::parse(reason).plain()));
    variables.set_type(resource_type.unwrap_or("TYPE"));
    for (name, placeholder) in [
        ("id", "the resource"),
        ("physical_id", "PHYSICAL_ID"),
        ("stack", "STACK"),
        ("stack_arn", "STACK"),
        ("root", "STACK"),
        ("region", "REGION"),
    ] {
        variables.set(name, placeholder);
    }
    variables.set_unknown_times();
    variables.set("failed_events", commands::FAILED_EVENTS);
    variables.set_trail_region("aws");
    if judgement.hides_error {
        variables.set("hides_error", "yes");
    }
    let mut steps = fixes::for_judgement(judgement, &variables, When::Deploy);
    if let Some(problem) = judgement.problem {
        for (phase, fix) in [("rollback", &problem.rollback), ("delete", &problem.delete)] {
            if let Some(fix) = fix.as_ref().and_then(|fix| variables.fill(fix)) {
                steps.push(Step::new(Risk::Safe, format!("If it blocks a {phase}, do this instead. {fix}")));
            }
        }
    }
    without_duplicates(steps)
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
        steps.retain(|step| step.risk == Risk::ReadOnly);
        let text = format!("This stack belongs to {name}. Repair it there, and not in CloudFormation. {repair}");
        steps.insert(0, Step::new(Risk::Safe, text));
    }
    steps
}

fn without_duplicates(mut steps: Vec<Step>) -> Vec<Step> {
    let mut seen = HashSet::new();
    steps.retain(|step| seen.insert(step.command.clone().unwrap_or_else(|| step.text.clone())));
    steps
}
