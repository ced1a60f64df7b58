//! The legal next steps for a status and a cause, as commands.

#[cfg(test)]
mod causes_page;
mod moves;
mod recipe;
mod step;
#[cfg(test)]
mod tests;
mod variables;

use std::collections::HashSet;
use std::sync::LazyLock;

pub use moves::{for_drift, retainable, skippable};
use serde::Deserialize;
pub use step::Step;
pub use variables::Variables;

use crate::catalogue::{Cause, Recipe, When};
use crate::diagnosis::{Diagnosis, Failure};
use crate::model::{Stack, Status};

/// More different fixes than this bury the command that ends the incident.
const MAX_FIXED: usize = 3;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ByResource {
    failed: Vec<Recipe>,
    waiting: Vec<Recipe>,
}

static BY_RESOURCE: LazyLock<ByResource> =
    LazyLock::new(|| toml::from_str(include_str!("resources.toml")).expect("resources.toml is compiled in and tested"));

/// For a stack that has failed, or whose deployment has although its rollback was rescued.
pub fn for_failure(stack: &Stack, diagnosis: &Diagnosis) -> Vec<Step> {
    let blockers = diagnosis.blockers.iter().filter(|_| stack.status().is_blocked());
    // Until a rollback ends, a fix to the template cannot be deployed and would only distract.
    let root = diagnosis
        .root()
        .filter(|_| !matches!(stack.status(), Status::UpdateRollbackFailed | Status::ImportRollbackFailed));
    let mut to_fix: Vec<&Failure> = blockers.chain(root).collect();
    to_fix.sort_by_key(|failure| failure.cause.is_transient());
    let mut kinds = HashSet::new();
    to_fix.retain(|failure| kinds.insert((failure.cause, &failure.resource.resource_type, &failure.resource.status)));
    let fixes = to_fix.into_iter().take(MAX_FIXED).flat_map(|failure| fixes(stack, failure));
    arrange(fixes.chain(moves::after_failure(stack, diagnosis)))
}

fn fixes(stack: &Stack, failure: &Failure) -> Vec<Step> {
    let variables = Variables::of_failure(stack, failure);
    let when = When::of(&failure.resource.status, stack.status() == Status::UpdateRollbackFailed);
    [&BY_RESOURCE.failed, &failure.cause.entry().fixes]
        .into_iter()
        .flat_map(|recipes| recipe::steps(recipes, &variables, when))
        .collect()
}

/// For a reason by itself. What only a stack could tell is left in capitals, for the reader to fill in.
pub fn for_reason(cause: Cause, mut variables: Variables, resource_type: Option<&str>) -> Vec<Step> {
    variables.set_type(resource_type.unwrap_or("TYPE"));
    for (name, stand_in) in [
        ("id", "the resource"),
        ("physical_id", "PHYSICAL_ID"),
        ("stack", "STACK"),
        ("stack_arn", "STACK"),
        ("region", "REGION"),
        ("began", "START_TIME"),
        ("ended", "END_TIME"),
    ] {
        variables.set(name, stand_in);
    }
    variables.set("failed_events", moves::FAILED_EVENTS);
    arrange(recipe::steps(&cause.entry().fixes, &variables, When::Deploy))
}

pub fn for_hang(stack: &Stack, diagnosis: &Diagnosis) -> Vec<Step> {
    let mut types = HashSet::new();
    let waiting =
        diagnosis.wait.iter().flat_map(|wait| &wait.on).filter(|resource| types.insert(&resource.resource_type));
    let by_resource = waiting.take(MAX_FIXED).flat_map(|resource| {
        let when = When::of(&resource.status, stack.status().is_rolling_back());
        recipe::steps(&BY_RESOURCE.waiting, &Variables::of_resource(stack, resource), when)
    });
    arrange(by_resource.chain(moves::while_stuck(stack, diagnosis)))
}

pub fn while_recovering(stack: &Stack) -> Vec<Step> {
    vec![moves::watch(stack)]
}

/// Least harmful first, and nothing twice.
fn arrange(steps: impl IntoIterator<Item = Step>) -> Vec<Step> {
    let mut seen = HashSet::new();
    let mut steps: Vec<Step> = steps
        .into_iter()
        .filter(|step| seen.insert(step.command.clone().unwrap_or_else(|| step.text.clone())))
        .collect();
    steps.sort_by_key(|step| step.risk);
    steps
}
