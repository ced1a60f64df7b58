//! How to repair what failed, from the catalogue.

use std::collections::HashSet;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::json;

use super::{Step, Variables, recipe};
use crate::catalogue::{Recipe, Risk, When};
use crate::diagnosis::{Diagnosis, Failure};
use crate::model::{Stack, Status};
use crate::services::iam::Right;
use crate::text::{Masked, joined};

/// More different fixes than this bury the command that ends the incident.
const MAX_FIXED: usize = 3;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ByResource {
    pub failed: Vec<Recipe>,
    pub retried: Vec<Recipe>,
    pub waiting: Vec<Recipe>,
}

pub static BY_RESOURCE: LazyLock<ByResource> =
    LazyLock::new(|| toml::from_str(include_str!("resources.toml")).expect("resources.toml is compiled in and tested"));

/// For the first few that differ, lasting causes first. `is_outage` means that a service among them runs no task.
pub fn for_failures<'a>(stack: &Stack, failures: impl IntoIterator<Item = &'a Failure>, is_outage: bool) -> Vec<Step> {
    let mut to_fix: Vec<&Failure> = failures.into_iter().collect();
    to_fix.sort_by_key(|failure| failure.is_transient());
    // With several services, the one that is down may not be the one that a step would name.
    let is_the_one_down = is_outage && to_fix.iter().filter(|failure| failure.is_transient()).count() == 1;
    let mut kinds = HashSet::new();
    to_fix.retain(|failure| kinds.insert((failure.cause, &failure.resource.resource_type, &failure.resource.status)));
    to_fix.into_iter().take(MAX_FIXED).flat_map(|failure| for_failure(stack, failure, is_the_one_down)).collect()
}

fn for_failure(stack: &Stack, failure: &Failure, is_down: bool) -> Vec<Step> {
    let mut variables = Variables::of_failure(stack, failure);
    if is_down {
        variables.set("no_task_runs", "yes");
    }
    let when = When::of(&failure.resource.status, stack.status() == Status::UpdateRollbackFailed);
    let recipes = [&BY_RESOURCE.failed, &failure.cause.entry().fixes];
    let mut steps: Vec<Step> =
        recipes.into_iter().flat_map(|recipes| recipe::steps(recipes, &variables, when)).collect();
    steps.extend(other_rights(stack, failure));
    steps
}

/// The statement has only the same service's actions. Another's would need a resource that we cannot know.
fn other_rights(stack: &Stack, failure: &Failure) -> Option<Step> {
    if failure.also_lacks.is_empty() {
        return None;
    }
    let denied = Right::denied_in(failure, stack.role())?;
    let (same_service, others): (Vec<&Masked>, Vec<&Masked>) =
        failure.also_lacks.iter().partition(|action| denied.is_of_same_service(action));
    let mut sentences = vec![format!(
        "For this operation, {} may need more that {} lacks.",
        failure.resource.logical_id, denied.principal
    )];
    if !others.is_empty() {
        sentences.push(format!("Only if it uses those services: {}.", joined(others, ", ")));
    }
    if !same_service.is_empty() {
        let actions = json!([vec![&denied.action], same_service].concat());
        let resource = json!(denied.resource.as_deref().unwrap_or("*"));
        sentences.push(format!(
            r#"To avoid one denial after another, use this statement instead: {{"Effect":"Allow","Action":{actions},"Resource":{resource}}}"#
        ));
    }
    Some(Step::new(Risk::Safe, sentences.join(" ")))
}

/// For a blocker that looks transient and has failed every retry.
pub fn for_retried(stack: &Stack, blocker: &Failure) -> Vec<Step> {
    recipe::steps(&BY_RESOURCE.retried, &Variables::of_failure(stack, blocker), When::Rollback)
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
