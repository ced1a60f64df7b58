//! Finds the resources that a change set, or a change set nested in it, would replace or remove.

use std::collections::{BTreeSet, VecDeque};

use anyhow::{Result, ensure};

use super::data::Deployed;
use super::family::{Member, read_template};
use super::{Code, Concern, nested};
use crate::model::{Change, ChangeSet, Effect, NESTED_STACK, StackId};
use crate::ports::Inspector;
use crate::template::{DELETION_POLICY, REPLACEMENT_POLICY, Template};
use crate::text::listed;

pub async fn check_change_set(inspector: &impl Inspector, root: &StackId, name: &str) -> Result<Vec<Concern>> {
    let mut concerns = Vec::new();
    let mut seen = BTreeSet::from([name.to_owned()]);
    let mut queue = VecDeque::from([(name.to_owned(), Vec::new())]);
    while let Some((current, path)) = queue.pop_front() {
        let ChangeSet { stack, changes } = inspector.change_set(root, &current).await?;
        ensure!(current != name || stack == *root, "change set {name} belongs to stack {stack}, not to {root}");
        let stack = Member { id: stack, path };
        let at_risk = changes.iter().any(|change| !matches!(change.effect, Effect::Added | Effect::Modified));
        // An unreadable template counts as having no retention policies, so the check errs towards failing.
        let template = async |change_set| {
            if at_risk {
                read_template(inspector, &stack.id, change_set).await.unwrap_or_default()
            } else {
                Template::default()
            }
        };
        let (deployed, proposed) = (template(None).await, template(Some(&current)).await);
        for change in &changes {
            let resource =
                Deployed { resource_type: &change.resource_type, declared: deployed.get(&change.logical_id) };
            // A removal follows the deployed template's policy. A replacement follows the proposed template's policy.
            let in_template = || match change.effect {
                Effect::Removed => resource.declared?.disposal(DELETION_POLICY),
                _ => proposed.get(&change.logical_id)?.disposal(REPLACEMENT_POLICY),
            };
            let is_kept = resource.is_kept_by(change.disposal.or_else(in_template));
            concerns.extend(judge(&stack, change, resource, is_kept));
            if change.resource_type != NESTED_STACK {
                continue;
            }
            match (change.effect, &change.child_change_set) {
                (Effect::Added, _) => {}
                (Effect::Removed | Effect::Replaced, _) if is_kept => {}
                (Effect::Removed | Effect::Replaced, _) => {
                    concerns.extend(nested::check_deleted(inspector, &stack, change).await);
                }
                (Effect::Modified | Effect::MaybeReplaced, Some(child)) if seen.insert(child.clone()) => {
                    queue.push_back((child.clone(), stack.path_to(&change.logical_id)));
                }
                (Effect::Modified | Effect::MaybeReplaced, _) => {
                    concerns.push(nested::check_unlisted_changes(inspector, &stack, change).await);
                }
            }
        }
    }
    Ok(concerns)
}

fn judge(stack: &Member, change: &Change, resource: Deployed, is_kept: bool) -> Vec<Concern> {
    let is_removal = change.effect == Effect::Removed;
    let fate = match change.effect {
        Effect::Removed => "would be removed",
        Effect::Replaced => "would be replaced",
        Effect::MaybeReplaced => "may be replaced",
        Effect::Added | Effect::Modified => return Vec::new(),
    };
    let because =
        if change.forced_by.is_empty() { String::new() } else { format!(" because of {}", listed(&change.forced_by)) };
    let concern = |code, text: &str| Concern::new(code, stack, Some((&change.logical_id, &change.resource_type)), text);
    let what = format!("This {} {fate}{because}.", change.resource_type);
    if !resource.has_data_at_stake_in(change.effect) {
        return vec![concern(if is_removal { Code::Removal } else { Code::Replacement }, &what)];
    }
    if is_kept {
        let mut concerns = vec![concern(Code::Replacement, &format!("{what} Its data is retained or snapshotted."))];
        if !is_removal {
            let text = "Its replacement would start empty, and whatever uses it would not see the old data.";
            concerns.push(concern(Code::StartsEmpty, text));
        }
        return concerns;
    }
    let fix = match (is_removal, resource.has_snapshots()) {
        (true, _) => "Deploy DeletionPolicy: Retain first, and remove it afterwards.",
        (false, true) => "Undo that change, or set UpdateReplacePolicy to Retain or Snapshot.",
        (false, false) => "Undo that change, or set UpdateReplacePolicy to Retain. CloudFormation cannot snapshot it.",
    };
    vec![concern(Code::DataLoss, &format!("{what} Its data would be lost. {fix}"))]
}
