//! Builds the steps that repair a failed resource, from the recipes in the catalogue and in `resources.toml`.

use std::collections::HashSet;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::json;

use super::{Step, Variables, recipe};
use crate::catalogue::{Cause, Judgement, Problem, Recipe, Risk, When};
use crate::data;
use crate::diagnosis::{Diagnosis, Failure, HiddenError};
use crate::model::{Stack, Status};
use crate::services::iam::Permission;
use crate::text::{Masked, joined};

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
    if is_down {
        variables.set("no_task_runs", "yes");
    }
    let when = When::of(&failure.resource.status, stack.status() == Status::UpdateRollbackFailed);
    let mut steps = recipe::steps(&BY_RESOURCE.failed, &variables, when);
    steps.extend(for_judgement(&failure.judgement, &variables, when));
    if let Some(step) = other_permissions(stack, failure) {
        steps.push(step);
    }
    steps
}

fn variables_of(stack: &Stack, failure: &Failure) -> Variables {
    let mut variables = Variables::of_failure(stack, failure);
    if failure.hidden_error != HiddenError::NotSought {
        variables.set("error_sought", "yes");
    }
    variables
}

/// Returns the known problem's steps if there are any, and otherwise the cause's steps.
pub fn for_judgement(judgement: &Judgement, variables: &Variables, when: When) -> Vec<Step> {
    let mut of_cause = recipe::steps(&judgement.cause.entry().fixes, variables, when);
    let of_problem = judgement.problem.map(|problem| for_problem(problem, variables, when)).unwrap_or_default();
    if !of_problem.is_empty() {
        // Whatever is wrong with a handler, its log is the place to start.
        of_cause.retain(|step| judgement.cause == Cause::CustomResourceFailed && step.risk == Risk::ReadOnly);
    }
    let mut steps = [recipe::steps(&BY_RESOURCE.hidden, variables, when), of_cause, of_problem].concat();
    if !judgement.certain {
        steps.retain(|step| step.risk != Risk::Destructive);
        // Without this step, the report could open with a move for the stack's status, such as a delete.
        if steps.is_empty() {
            steps.extend(recipe::steps(&BY_RESOURCE.unsure, variables, when));
        }
    }
    steps
}

fn for_problem(problem: &Problem, variables: &Variables, when: When) -> Vec<Step> {
    if problem.has_fixes_only_outside(when) {
        return Vec::new();
    }
    let fix = problem.fix_in(when).and_then(|fix| variables.fill(fix)).map(|fix| Step::new(Risk::Safe, fix));
    let mut steps: Vec<Step> = fix.into_iter().chain(recipe::steps(&problem.steps, variables, when)).collect();
    steps.sort_by_key(|step| step.risk);
    steps
}

/// Returns a step about the other permissions that the caller lacks. Its policy statement has only actions of the same
/// service as the denied action, because the resource for another service's actions is unknown.
fn other_permissions(stack: &Stack, failure: &Failure) -> Option<Step> {
    if failure.other_missing_actions.is_empty() {
        return None;
    }
    let denied = Permission::denied_in(failure, stack.role())?;
    let (same_service, others): (Vec<&Masked>, Vec<&Masked>) =
        failure.other_missing_actions.iter().partition(|action| denied.is_of_same_service(action));
    let mut sentences = vec![format!(
        "For this operation, {} may need more permissions that {} lacks.",
        failure.resource.logical_id, denied.principal
    )];
    if !others.is_empty() {
        sentences.push(format!("Only if it uses those services: {}.", joined(others, ", ")));
    }
    if !same_service.is_empty() {
        let actions = json!([vec![&denied.action], same_service].concat());
        let resource = json!(denied.resource_for_more_actions()?);
        sentences.push(format!(
            r#"To avoid one denial after another, use this statement instead: {{"Effect":"Allow","Action":{actions},"Resource":{resource}}}"#
        ));
    }
    Some(Step::new(Risk::Safe, sentences.join(" ")))
}

/// Returns the steps for a blocker that looks transient but has failed every retry.
pub fn for_retried(stack: &Stack, blocker: &Failure) -> Vec<Step> {
    if matches!(blocker.hidden_error, HiddenError::Found(_)) {
        return for_failure(stack, blocker, false);
    }
    let variables = variables_of(stack, blocker);
    let recipes = [&BY_RESOURCE.hidden, &BY_RESOURCE.retried];
    recipes.into_iter().flat_map(|recipes| recipe::steps(recipes, &variables, When::Rollback)).collect()
}

pub fn for_waiting(stack: &Stack, diagnosis: &Diagnosis) -> Vec<Step> {
    let mut types = HashSet::new();
    let waiting =
        diagnosis.wait.iter().flat_map(|wait| &wait.on).filter(|resource| types.insert(&resource.resource_type));
    let steps = waiting.take(MAX_FIXED).flat_map(|resource| {
        let when = When::of(&resource.status, stack.status().is_rolling_back());
        recipe::steps(&BY_RESOURCE.waiting, &Variables::of_resource(stack, resource), when)
    });
    steps.collect()
}
