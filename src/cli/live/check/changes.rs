//! Finds the resources that a change set, or a change set nested in it, would replace or remove.

use super::data::Deployed;
use super::family::Member;
use super::{Code, Concern, nested};
use crate::forecast::Proposal;
use crate::model::{Change, Effect, NESTED_STACK};
use crate::ports::Inspector;
use crate::template::{DELETION_POLICY, REPLACEMENT_POLICY};
use crate::text::listed;

/// `proposals` are those of one deployment. An unreadable template counts as having no retention policies, so the check
/// errs towards failing.
pub async fn check_changes(inspector: &impl Inspector, proposals: &[Proposal]) -> Vec<Concern> {
    let mut concerns = Vec::new();
    for proposal in proposals {
        let stack = Member::of(proposal);
        for change in proposal.changes() {
            let declared = proposal.before.template.get(&change.logical_id);
            let resource = Deployed { resource_type: &change.resource_type, declared };
            // A removal follows the deployed template's policy. A replacement follows the proposed template's policy.
            let in_template = || match change.effect {
                Effect::Removed => declared?.disposal(DELETION_POLICY),
                _ => proposal.after.template.get(&change.logical_id)?.disposal(REPLACEMENT_POLICY),
            };
            let is_kept = resource.is_kept_by(change.disposal.or_else(in_template));
            concerns.extend(judge(&stack, change, resource, is_kept));
            if change.resource_type != NESTED_STACK {
                continue;
            }
            let is_removed = matches!(change.effect, Effect::Removed | Effect::Replaced);
            let path = stack.path_to(&change.logical_id);
            if is_removed && !is_kept {
                concerns.extend(nested::check_deleted(inspector, &stack, change).await);
            } else if change.may_be_in_place() && proposals.iter().all(|child| child.path != path) {
                concerns.push(nested::check_unlisted_changes(inspector, &stack, change).await);
            }
        }
    }
    concerns
}

fn judge(stack: &Member, change: &Change, resource: Deployed, is_kept: bool) -> Vec<Concern> {
    let is_removal = change.effect == Effect::Removed;
    let fate = match change.effect {
        Effect::Removed => "would be removed",
        Effect::Replaced => "would be replaced",
        Effect::MaybeReplaced => "may be replaced",
        Effect::Added | Effect::Imported | Effect::Modified => return Vec::new(),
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
