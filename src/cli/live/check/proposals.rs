//! Reads a change set and those nested in it, each with its two templates.

use std::collections::{BTreeSet, VecDeque};

use anyhow::{Result, ensure};

use super::family::Member;
use super::unchecked::UncheckedNotes;
use crate::forecast::Proposal;
use crate::model::{ChangeSet, Effect, NESTED_STACK, Stack, StackId, StackInputs, Status};
use crate::ports::Inspector;
use crate::template::{Evaluator, Template};
use crate::text::Masked;

const TEMPLATES: &str = "the names, exports, indexes and one-way changes in every template";

pub async fn read_template(inspector: &impl Inspector, stack: &StackId, change_set: Option<&str>) -> Result<Template> {
    Template::parse(&inspector.template(stack, change_set).await?)
}

/// A change set whose templates are still to be read.
struct PendingChangeSet {
    name: String,
    change_set: ChangeSet,
    path: Vec<Masked>,
    creates_its_stack: bool,
}

/// Returns a proposal for the root stack, and one for each nested stack that has a change set. Parents come first.
pub async fn read_proposals(
    inspector: &impl Inspector,
    root: &Stack,
    name: &str,
    change_set: ChangeSet,
    unchecked: &UncheckedNotes,
) -> Result<Vec<Proposal>> {
    let creates_its_stack = root.status() == Status::ReviewInProgress;
    let top = PendingChangeSet { name: name.to_owned(), change_set, path: Vec::new(), creates_its_stack };
    let mut queue = VecDeque::from([top]);
    let mut seen = BTreeSet::from([name.to_owned()]);
    let mut proposals = Vec::new();
    while let Some(pending) = queue.pop_front() {
        let parent = read_proposal(inspector, root, pending, unchecked).await;
        for change in parent.changes().iter().filter(|change| change.resource_type == NESTED_STACK) {
            let creates_its_stack = change.effect == Effect::Added;
            let Some(name) = change.child_change_set.clone() else { continue };
            if !(creates_its_stack || change.may_be_in_place()) || !seen.insert(name.clone()) {
                continue;
            }
            let mut change_set = match read_nested(inspector, root.id(), &name).await {
                Ok(change_set) => change_set,
                // A new stack has no data to lose, so only its forecasts are missed.
                Err(error) if creates_its_stack => {
                    unchecked.add("a new nested stack", error);
                    continue;
                }
                Err(error) => return Err(error),
            };
            parent.confirm_parameters(&change.logical_id, &mut change_set.inputs);
            let path = Member::of(&parent).path_to(&change.logical_id);
            queue.push_back(PendingChangeSet { name, change_set, path, creates_its_stack });
        }
        proposals.push(parent);
    }
    Ok(proposals)
}

async fn read_nested(inspector: &impl Inspector, root: &StackId, name: &str) -> Result<ChangeSet> {
    let change_set = inspector.change_set(root, name).await?;
    let summary = &change_set.summary;
    ensure!(!summary.has_failed(), "change set {name} is FAILED, so it cannot be checked. {}", summary.reason.masked());
    Ok(change_set)
}

async fn read_proposal(
    inspector: &impl Inspector,
    root: &Stack,
    pending: PendingChangeSet,
    unchecked: &UncheckedNotes,
) -> Proposal {
    let PendingChangeSet { name, change_set, path, creates_its_stack } = pending;
    let stack = &change_set.summary.stack;
    let (before, tag_keys_before) = if creates_its_stack {
        (Evaluator::default(), None)
    } else {
        read_deployed(inspector, root, stack, unchecked).await
    };
    let after = if change_set.summary.has_no_changes() {
        before.clone()
    } else {
        let template = unchecked.ok_or_note(TEMPLATES, read_template(inspector, stack, Some(&name)).await);
        template.map(|it| Evaluator::new(it, stack, &change_set.inputs.parameters)).unwrap_or_default()
    };
    if after.template.has_macros() {
        unchecked.add(TEMPLATES, "the change set's template still has a macro to run");
    }
    Proposal { root: root.clone(), path, change_set, before, after, tag_keys_before }.with_definite_changes()
}

/// Returns the stack's deployed template and, if they can be read, the keys of its tags.
async fn read_deployed(
    inspector: &impl Inspector,
    root: &Stack,
    stack: &StackId,
    unchecked: &UncheckedNotes,
) -> (Evaluator, Option<BTreeSet<String>>) {
    let (template, inputs) = tokio::join!(read_template(inspector, stack, None), inspector.inputs(stack));
    let template = unchecked.ok_or_note(TEMPLATES, template);
    let (parameters, tag_keys) = match unchecked.ok_or_note(TEMPLATES, inputs) {
        Some(StackInputs { parameters, tag_keys }) => (parameters, Some(tag_keys)),
        None => Default::default(),
    };
    let evaluator = match template {
        // After a failure that was not rolled back, the stack's template is one that was only partly deployed.
        Some(template) if root.status().refuses_deployment() => Evaluator::without_values(template),
        Some(template) => Evaluator::new(template, stack, &parameters),
        None => Evaluator::default(),
    };
    (evaluator, tag_keys)
}
