//! What a change set would replace or remove, nested stacks included.

use std::collections::{BTreeSet, VecDeque};

use anyhow::{Result, ensure};

use super::template::{Template, holds_data};
use super::{Code, Concern, family};
use crate::model::{NESTED_STACK, StackId};
use crate::ports::{Change, ChangeSet, Effect, Inspector};
use crate::text::listed;

pub async fn check_change_set(inspector: &impl Inspector, root: &StackId, name: &str) -> Result<Vec<Concern>> {
    let mut concerns = Vec::new();
    let mut seen = BTreeSet::from([name.to_owned()]);
    let mut queue = VecDeque::from([name.to_owned()]);
    while let Some(current) = queue.pop_front() {
        let ChangeSet { stack, changes } = inspector.change_set(root, &current).await?;
        ensure!(current != name || stack == *root, "change set {name} belongs to stack {stack}, not to {root}");
        let at_risk = changes.iter().any(|change| !matches!(change.effect, Effect::Added | Effect::Modified));
        // A template that cannot be read protects nothing, so the check errs towards failing.
        let template = async |change_set| {
            if at_risk {
                Template::read(inspector, &stack, change_set).await.unwrap_or_default()
            } else {
                Template::default()
            }
        };
        let (deployed, proposed) = (template(None).await, template(Some(&current)).await);
        for change in &changes {
            // A removal follows the deployed template, and a replacement the new one.
            let (template, attribute) = if change.effect == Effect::Removed {
                (&deployed, "DeletionPolicy")
            } else {
                (&proposed, "UpdateReplacePolicy")
            };
            let declared = template.get(&change.logical_id);
            let kept =
                change.kept.unwrap_or_else(|| declared.as_ref().is_some_and(|declared| declared.is_kept_by(attribute)));
            let has_data =
                holds_data(&change.resource_type) && !declared.is_some_and(|declared| declared.is_cluster_member());
            concerns.extend(judge(&stack, change, has_data, kept, attribute));
            if has_data && kept && matches!(change.effect, Effect::Replaced | Effect::MaybeReplaced) {
                let text = "Its replacement would start empty, and whatever uses it would not see the old data.";
                concerns.push(Concern::new(Code::StartsEmpty, &stack, Some(&change.logical_id), text));
            }
            match (change.effect, &change.child, &change.child_change_set) {
                _ if change.resource_type != NESTED_STACK => {}
                (Effect::Removed | Effect::Replaced, Some(child), _) if !kept => {
                    concerns.extend(lost_with(inspector, child).await?);
                }
                (Effect::Added | Effect::Removed | Effect::Replaced, ..) => {}
                (_, _, Some(nested)) => queue.extend(seen.insert(nested.clone()).then(|| nested.clone())),
                (_, _, None) => {
                    let text = "The changes in this nested stack are not in the change set. Create it with --include-nested-stacks.";
                    concerns.push(Concern::new(Code::NotChecked, &stack, Some(&change.logical_id), text));
                }
            }
        }
    }
    Ok(concerns)
}

fn judge(stack: &StackId, change: &Change, has_data: bool, kept: bool, attribute: &str) -> Option<Concern> {
    let fate = match change.effect {
        Effect::Removed if has_data => "would be removed",
        Effect::Replaced => "would be replaced",
        Effect::MaybeReplaced => "may be replaced",
        Effect::Added | Effect::Modified | Effect::Removed => return None,
    };
    let because = if change.forced_by.is_empty() {
        String::new()
    } else {
        format!(" because of {}", listed(change.forced_by.iter().cloned()))
    };
    let (code, consequence) = match (has_data, kept, change.effect) {
        (false, ..) => (Code::Replacement, String::new()),
        (true, true, _) => (Code::Replacement, " Its data is retained or snapshotted.".to_owned()),
        (true, false, Effect::Removed) => (
            Code::DataLoss,
            format!(" Its data would be lost. Deploy {attribute}: Retain first, and remove it afterwards."),
        ),
        (true, false, _) => (
            Code::DataLoss,
            format!(" Its data would be lost. Undo that change, or set {attribute} to Retain or Snapshot."),
        ),
    };
    Some(Concern::new(
        code,
        stack,
        Some(&change.logical_id),
        &format!("This {} {fate}{because}.{consequence}", change.resource_type),
    ))
}

/// Deleting a nested stack deletes everything in it and below it, which no change set lists.
async fn lost_with(inspector: &impl Inspector, child: &StackId) -> Result<Vec<Concern>> {
    let mut concerns = Vec::new();
    for stack in family(inspector, child).await? {
        for (logical_id, declared) in Template::read(inspector, &stack, None).await?.resources() {
            if declared.holds_data() && !declared.is_kept_by("DeletionPolicy") {
                let text = format!(
                    "This {} would be deleted with its nested stack, and its data lost. Deploy DeletionPolicy: Retain first.",
                    declared.resource_type()
                );
                concerns.push(Concern::new(Code::DataLoss, &stack, Some(logical_id), &text));
            }
        }
    }
    Ok(concerns)
}
