//! Builds the steps that repair a failed resource, from the recipes in the catalogue and in `resources.toml`.

use std::collections::HashSet;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::json;

use super::import::import;
use super::{Step, Variables, recipe};
use crate::catalogue::{Cause, Judgement, Recipe, Risk, When};
use crate::data;
use crate::diagnosis::{Diagnosis, Failure, HiddenError};
use crate::model::{Stack, Status};
use crate::services::iam::Permission;

/// The most failures that get their own fix in one report. More would bury the command that ends the incident.
pub const MAX_FIXED: usize = 3;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ByResource {
    pub failed: Vec<Recipe>,
    pub hidden: Vec<Recipe>,
    pub unsure: Vec<Recipe>,
    pub retried: Vec<Recipe>,
    pub waiting: Vec<Recipe>,
    pub doomed: Vec<Recipe>,
}

pub static BY_RESOURCE: LazyLock<ByResource> = LazyLock::new(|| data::parsed!("src/advice/resources.toml"));

/// Returns the fixes for the first few distinct failures, with lasting causes first. `is_outage` means that one of the
/// failed resources is an ECS service with no running task.
pub fn for_failures<'a>(stack: &Stack, failures: impl IntoIterator<Item = &'a Failure>, is_outage: bool) -> Vec<Step> {
    let mut to_fix: Vec<&Failure> = failures.into_iter().collect();
    to_fix.sort_by_key(|failure| failure.is_transient());
    // If several failures are transient, a step could name another service than the one that is down.
    let is_the_one_down = is_outage && to_fix.iter().filter(|failure| failure.is_transient()).count() == 1;
    let mut kinds = HashSet::new();
    to_fix.retain(|failure| {
        let problem = failure.judgement.problem.map(|problem| &problem.id);
        kinds.insert((failure.cause(), problem, &failure.resource.resource_type, &failure.resource.status))
    });
    to_fix.into_iter().take(MAX_FIXED).flat_map(|failure| for_failure(stack, failure, is_the_one_down)).collect()
}

fn for_failure(stack: &Stack, failure: &Failure, is_down: bool) -> Vec<Step> {
    let failure = &failure.with_hidden_error();
    let mut variables = variables_of(stack, failure);
    variables.set_flag("no_task_runs", is_down);
    let when = When::of(&failure.resource.status, stack.status() == Status::UpdateRollbackFailed);
    let mut steps = recipe::steps(&BY_RESOURCE.failed, &variables, when);
    let taken = failure.facts().remove("taken").filter(|_| variables.get("name_is_id").is_some());
    let to_import = when_to_import(&failure.judgement, &variables, when)
        .and_then(|condition| import(stack, &failure.resource, taken.as_ref(), &condition));
    steps.extend(for_judgement(&failure.judgement, &variables, when, to_import));
    if let Some(step) = other_permissions(stack, failure) {
        steps.push(step);
    }
    steps
}

fn variables_of(stack: &Stack, failure: &Failure) -> Variables {
    let mut variables = Variables::of_failure(stack, failure);
    variables.set_flag("error_sought", failure.looked_up().hidden_error != HiddenError::NotSought);
    variables
}

/// Returns the words that say when importing the resource that has a taken name is the fix. Returns `None` if an import
/// cannot work, because a stack owns that resource or the failed resource already exists.
pub fn when_to_import(judgement: &Judgement, variables: &Variables, when: When) -> Option<String> {
    let has_own_fix = judgement.problem.is_some_and(|problem| !problem.steps.is_empty() && !problem.with_cause_steps);
    let is_ruled_out = ["owner", "exists"].iter().any(|name| variables.get(name).is_some());
    if judgement.cause != Cause::AlreadyExists || when != When::Deploy || has_own_fix || is_ruled_out {
        return None;
    }
    variables.fill(match (variables.get("no_owner"), variables.get("name_is_global")) {
        (Some(_), None) => "No stack owns ${taken}. If it is meant to be ${id},",
        (Some(_), Some(_)) => {
            "No stack in this region owns ${taken}. If it is in this account, belongs to no stack in another region and is \
             meant to be ${id},"
        }
        (None, _) => "If the existing ${taken} is yours, is in no stack and is meant to be ${id},",
    })
}

/// Returns the known problem's steps if there are any, and otherwise the cause's steps. Destructive steps come last.
/// `import` is the step that imports a resource whose name is taken.
pub fn for_judgement(judgement: &Judgement, variables: &Variables, when: When, import: Option<Step>) -> Vec<Step> {
    let mut of_cause = recipe::steps(&judgement.cause.entry().fixes, variables, when);
    let mut of_problem = Vec::new();
    // Steps that a problem adds to its cause's only help to find a taken name's owner, so a known owner replaces them.
    let is_owner_known = ["owner", "replaces_itself"].iter().any(|name| variables.get(name).is_some());
    if let Some(problem) = judgement.problem.filter(|problem| !(problem.with_cause_steps && is_owner_known)) {
        of_problem = recipe::steps(&problem.steps, variables, when);
        if !of_problem.is_empty() && !problem.with_cause_steps {
            // Whatever is wrong with a handler, its log has the whole error.
            of_cause.retain(|step| judgement.cause == Cause::CustomResourceFailed && step.risk() == Risk::ReadOnly);
        }
    }
    let mut steps = after_any_fix(of_problem, import);
    steps.extend(of_cause);
    let mut steps = after_any_fix(steps, recipe::steps(&BY_RESOURCE.hidden, variables, when));
    steps.sort_by_key(|step| step.risk() == Risk::Destructive);
    if !judgement.certain {
        steps.retain(|step| step.risk() != Risk::Destructive);
    }
    // Without this step, the report could open with a move for the stack's status, such as a delete.
    if steps.is_empty() && judgement.retried_as.is_none() {
        steps.extend(recipe::steps(&BY_RESOURCE.unsure, variables, when));
    }
    steps
}

/// Adds `more` after the steps if they have a safe fix to try, and otherwise before them.
fn after_any_fix(mut steps: Vec<Step>, more: impl IntoIterator<Item = Step>) -> Vec<Step> {
    let position = if steps.iter().any(|step| step.risk() == Risk::Safe) { steps.len() } else { 0 };
    steps.splice(position..position, more);
    steps
}

/// Returns a step with a statement that also allows the other actions that the caller lacks on the same resource.
fn other_permissions(stack: &Stack, failure: &Failure) -> Option<Step> {
    let others = &failure.looked_up().other_missing_actions;
    if others.is_empty() {
        return None;
    }
    let denied = Permission::denied_in(failure, stack.role())?;
    let actions = json!([&denied.action].into_iter().chain(others).collect::<Vec<_>>());
    let resource = json!(denied.resource_for_more_actions()?);
    let statement = format!(r#"{{"Effect":"Allow","Action":{actions},"Resource":{resource}}}"#);
    Some(Step::safe(format!(
        "The caller also lacks other actions that {} may need. This statement avoids one denial after another, except \
         for an action that cannot be limited to an ARN: {statement}",
        failure.resource.logical_id
    )))
}

/// Returns the steps for a blocker that looks transient but has failed every retry.
pub fn for_retried(stack: &Stack, blocker: &Failure) -> Vec<Step> {
    if matches!(blocker.looked_up().hidden_error, HiddenError::Found(_)) {
        return for_failure(stack, blocker, false);
    }
    let variables = variables_of(stack, blocker);
    let recipes = [&BY_RESOURCE.hidden, &BY_RESOURCE.retried];
    recipes.into_iter().flat_map(|recipes| recipe::steps(recipes, &variables, When::Rollback)).collect()
}

pub fn for_waiting(stack: &Stack, diagnosis: &Diagnosis) -> Vec<Step> {
    let mut types = HashSet::new();
    let waiting = diagnosis.waiting_on().iter().filter(|resource| types.insert(&resource.resource_type));
    let steps = waiting.take(MAX_FIXED).flat_map(|resource| {
        let when = When::of(&resource.status, stack.status().is_rolling_back());
        recipe::steps(&BY_RESOURCE.waiting, &Variables::of_resource(stack, resource), when)
    });
    steps.collect()
}
