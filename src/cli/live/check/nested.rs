//! Checks the contents of a nested stack whose resources the change set does not list.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::concern::Level;
use super::data::Deployed;
use super::family::{Member, family_with_resources};
use super::proposals::read_template;
use super::{Code, Concern};
use crate::model::{Change, NESTED_STACK};
use crate::ports::Inspector;
use crate::template::DELETION_POLICY;
use crate::text::{Masked, joined, listed};

/// A resource of the nested stack, or of a stack below it.
struct NestedResource {
    stack: Member,
    logical_id: Masked,
    resource_type: String,
    holds_data: bool,
    /// True if the resource's own `DeletionPolicy` retains or snapshots it.
    is_kept: bool,
}

/// Returns a finding for each resource that would be deleted with a nested stack, at any depth. No change set lists
/// those resources.
pub async fn check_deleted(inspector: &impl Inspector, parent: &Member, change: &Change) -> Vec<Concern> {
    let contents = match contents(inspector, parent, change).await {
        Ok(contents) => contents,
        Err(error) => {
            let text = format!("What would be deleted with this nested stack could not be read: {error:#}");
            return vec![problem(parent, change, &text)];
        }
    };
    let is_retained_stack = |resource: &&NestedResource| resource.is_kept && resource.resource_type == NESTED_STACK;
    let retained: Vec<Vec<Masked>> = contents
        .iter()
        .filter(is_retained_stack)
        .map(|resource| resource.stack.path_to(&resource.logical_id))
        .collect();
    let concern = |NestedResource { stack, logical_id, resource_type, holds_data, is_kept }: &NestedResource| {
        let (code, consequence) = match (holds_data, is_kept) {
            (true, false) => (Code::DataLoss, " Its data would be lost. Deploy DeletionPolicy: Retain first."),
            (true, true) => (Code::Removal, " Its data is retained or snapshotted."),
            (false, _) => (Code::Removal, ""),
        };
        let text = format!("This {resource_type} would be removed with its nested stack.{consequence}");
        Concern::new(code, stack, Some((logical_id, resource_type)), &text)
    };
    let is_in_retained_stack =
        |resource: &NestedResource| retained.iter().any(|path| resource.stack.path.starts_with(path));
    contents.iter().filter(|resource| !is_in_retained_stack(resource)).map(concern).collect()
}

/// Returns the finding for a nested stack that changes but has no change set of its own. Any resource in such a stack
/// may be replaced or removed.
pub async fn check_unlisted_changes(inspector: &impl Inspector, parent: &Member, change: &Change) -> Concern {
    let what = "The changes in this nested stack are not in the change set";
    let fix = "Create the change set with --include-nested-stacks.";
    let contents = match contents(inspector, parent, change).await {
        Ok(contents) => contents,
        Err(error) => {
            return problem(
                parent,
                change,
                &format!("{what}. {fix} Whether it holds data could not be read: {error:#}"),
            );
        }
    };
    let name = |resource: &NestedResource| joined(resource.stack.path_to(&resource.logical_id), "/");
    let with_data = listed(contents.iter().filter(|resource| resource.holds_data).map(name));
    if with_data.is_empty() {
        Concern::new(Code::NotChecked, parent, Some((&change.logical_id, NESTED_STACK)), &format!("{what}. {fix}"))
    } else {
        problem(parent, change, &format!("{what}, and may lose the data in {with_data}. {fix}"))
    }
}

fn problem(parent: &Member, change: &Change, text: &str) -> Concern {
    Concern {
        level: Level::Problem,
        ..Concern::new(Code::NotChecked, parent, Some((&change.logical_id, NESTED_STACK)), text)
    }
}

async fn contents(inspector: &impl Inspector, parent: &Member, change: &Change) -> Result<Vec<NestedResource>> {
    let id = if let Some(id) = change.child() {
        id
    } else {
        let siblings = inspector.resources(&parent.id).await?;
        let listed = siblings.into_iter().find(|resource| resource.logical_id == change.logical_id);
        listed.and_then(|resource| resource.child).context("CloudFormation does not say which stack it is")?
    };
    let mut contents = Vec::new();
    for (stack, listed) in
        family_with_resources(inspector, Member { id, path: parent.path_to(&change.logical_id) }).await?
    {
        let template = read_template(inspector, &stack.id, None).await?;
        // The template and the listing are merged, so that a resource is found even if one of them leaves it out.
        let mut types: BTreeMap<&str, &str> =
            template.resources().map(|(logical_id, declared)| (logical_id, declared.resource_type())).collect();
        types.extend(listed.iter().map(|resource| (&*resource.logical_id, &*resource.resource_type)));
        for (logical_id, resource_type) in types.into_iter().filter(|(_, resource_type)| !resource_type.is_empty()) {
            let resource = Deployed { resource_type, declared: template.get(logical_id) };
            contents.push(NestedResource {
                stack: stack.clone(),
                logical_id: Masked::name(logical_id),
                resource_type: resource_type.to_owned(),
                holds_data: resource.holds_data(),
                is_kept: resource.is_kept_by(resource.declared.and_then(|declared| declared.disposal(DELETION_POLICY))),
            });
        }
    }
    Ok(contents)
}
