//! Builds the steps for what a stack leaves to do once it is out of its failure: the resources that were skipped,
//! retained or abandoned.

use super::fixes::MAX_FIXED;
use super::import::import;
use super::{Step, Variables, recipe};
use crate::diagnosis::{Failure, Missing, Resource, Skipped};
use crate::model::{NESTED_STACK, Stack, is_custom_resource};
use crate::text::{Masked, Unmasked, listed};

/// Returns the steps that make the first few skipped resources and the template agree again.
pub fn for_skipped(stack: &Stack, skipped: &[Skipped]) -> Vec<Step> {
    let step = |skipped: &Skipped| {
        realign_skipped(stack, skipped).with_opening(format!(
            "A rollback skipped {}, so deal with it before the next deployment.",
            skipped.resource.logical_id
        ))
    };
    skipped.iter().take(MAX_FIXED).map(step).collect()
}

pub fn realign_skipped(stack: &Stack, Skipped { resource, blocker }: &Skipped) -> Step {
    blocker.as_ref().map_or_else(|| make_them_agree(resource, &[]), |blocker| realign(stack, blocker))
}

/// Returns the step that says how a blocker differs from its template once it is skipped, and what to do about that.
pub fn realign(stack: &Stack, blocker: &Failure) -> Step {
    if let Some(change) = blocker.one_way()
        && let Some(step) = recipe::fill(&change.realign, &Variables::of_resource(stack, &blocker.resource))
    {
        let properties = match &blocker.changed[..] {
            [] => String::new(),
            paths => format!(" The failed update changed {}.", listed(paths)),
        };
        return step.with_opening(format!("{}{properties}", change.stays));
    }
    if blocker.missing() == Some(Missing::Itself) {
        return for_deleted(&blocker.resource.logical_id);
    }
    make_them_agree(&blocker.resource, &blocker.changed)
}

/// Returns the step for a resource that was deleted outside CloudFormation.
pub fn for_deleted(id: &Masked) -> Step {
    Step::safe(format!(
        "The stack still records {id}, which no longer exists. Create it again with the same name and the same \
         properties, or take it out of the template."
    ))
}

fn make_them_agree(resource: &Resource, changed: &[Masked]) -> Step {
    let difference = match changed {
        [] => "It may differ from the template".to_owned(),
        paths => {
            format!("It may still have the failed update's {}, while the stack records the old values", listed(paths))
        }
    };
    Step::safe(format!(
        "{difference}. Drift detection does not check a skipped resource, so look at {} in its own service. Then set \
         it back there, or put its real settings in the template.",
        real_name(resource)
    ))
}

/// Returns the steps for the resources that a rollback retained. They belong to no stack, but still hold their names.
pub fn for_retained(stack: &Stack, retained: &[Resource]) -> Vec<Step> {
    if retained.is_empty() {
        return Vec::new();
    }
    let condition = |resource: &Resource| {
        format!(
            "The rollback retained {}. If the template gives it a fixed name, the next deployment can fail on that \
             name. To keep using it,",
            real_name(resource)
        )
    };
    let mut steps = imports(stack, retained.iter(), condition);
    steps.push(Step::destructive(
        format!(
            "If you do not need what the rollback retained, delete it in its own service: {}.",
            listed(retained.iter().map(real_name))
        ),
        "Whatever it holds is lost. To have a rollback do that next time, use the DeletionPolicy RetainExceptOnCreate.",
    ));
    steps
}

/// Returns the steps for the resources that a cleanup failed to delete, and that the stack no longer tracks.
pub fn for_abandoned(stack: &Stack, abandoned: &[Failure]) -> Vec<Step> {
    let still_there = abandoned.iter().filter(|failure| failure.missing() != Some(Missing::Itself));
    let (custom, left): (Vec<&Resource>, Vec<&Resource>) =
        still_there.map(|failure| &failure.resource).partition(|resource| is_custom_resource(&resource.resource_type));
    let condition =
        |resource: &Resource| format!("If you still need {}, which is now in no stack,", real_name(resource));
    let mut steps = imports(stack, left.iter().copied(), condition);
    if !custom.is_empty() {
        steps.push(Step::read_only(format!(
            "The stack no longer tracks {}, and its handler did not confirm the delete. Check whether anything that the \
             handler created is still there.",
            listed(custom.into_iter().map(real_name))
        )));
    }
    if !left.is_empty() {
        let text = format!(
            "The stack no longer tracks {}, which may still exist and cost money. Once nothing uses it, delete it in its \
             own service.",
            listed(left.into_iter().map(real_name))
        );
        steps.push(Step::destructive(text, "Whatever it holds is lost."));
    }
    steps
}

fn imports<'a>(
    stack: &Stack,
    resources: impl Iterator<Item = &'a Resource>,
    condition: impl Fn(&Resource) -> String,
) -> Vec<Step> {
    let importable = resources
        .filter(|resource| !is_custom_resource(&resource.resource_type) && resource.resource_type != NESTED_STACK);
    let step = |resource: &Resource| {
        import(stack, resource, resource.physical_id.as_ref().map(Unmasked::masked).as_ref(), &condition(resource))
    };
    importable.take(MAX_FIXED).filter_map(step).collect()
}

/// Returns the name that the resource has in its own service, followed by its logical id.
fn real_name(resource: &Resource) -> String {
    match &resource.physical_id {
        Some(physical_id) => format!("{} ({})", physical_id.masked(), resource.logical_id),
        None => resource.logical_id.to_string(),
    }
}
