//! Matches reasons to resources where a log gives them apart, and drops the failures that say less than the others.

use std::collections::{BTreeSet, HashSet};

use super::row::{Row, RowKind};
use super::words::{beyond_lists, listed_ids};
use crate::model::{EMBEDDED_STACK, NESTED_STACK, REFUSED, is_fallout};

/// Whether it is a failure with a reason that is more than word of another.
pub fn is_explained(row: &Row) -> bool {
    row.is_real_failure() && !beyond_lists(&row.reason).is_empty() && !points_to_a_child(row)
}

fn points_to_a_child(row: &Row) -> bool {
    row.reason.contains(EMBEDDED_STACK)
}

/// Settles `resources`, and gives the reason that belongs to none of them, if that is the best there is.
/// `of_stack` has the stack's own events and what the tool said of it.
pub fn assign_reasons(resources: &mut Vec<Row>, of_stack: &[Row]) -> Option<String> {
    let nameless = resources.extract_if(.., |row| row.id.is_empty()).filter(Row::is_real_failure).map(|row| row.reason);
    let from_tool = of_stack.iter().filter(|row| row.kind != RowKind::Event).map(|row| beyond_lists(&row.reason));
    let reasons: Vec<String> = nameless.chain(from_tool).filter(|it| !it.is_empty() && !is_fallout(it)).collect();
    let reason = reasons.iter().find(|reason| !reason.contains(EMBEDDED_STACK)).or(reasons.first()).cloned();

    let mut unowned = None;
    if !resources.iter().any(is_explained) {
        let suspects = suspects(resources, of_stack);
        let owner = reason.as_deref().and_then(|reason| owner_of(reason, &suspects));
        match (owner, reason, &suspects[..]) {
            (Some(id), Some(reason), _) => blame(resources, &id, reason),
            (None, None, [only]) if !has_own_reason(of_stack) => blame(resources, only, String::new()),
            (_, reason, _) => {
                unowned = reason.filter(|it| !(it.contains(EMBEDDED_STACK) && resources.iter().any(points_to_a_child)));
            }
        }
    }
    if unowned.is_some() || resources.iter().any(is_explained) {
        resources.retain(|row| !row.is_real_failure() || is_explained(row));
    } else if resources.iter().any(points_to_a_child) {
        resources.retain(|row| !row.is_real_failure() || !row.reason.is_empty() || row.resource_type != NESTED_STACK);
    }
    unowned
}

pub fn has_own_reason(of_stack: &[Row]) -> bool {
    let tells_why =
        |row: &&Row| row.is_failure() || row.status.contains("ROLLBACK") || row.reason.contains("Delete requested");
    of_stack.iter().filter(tells_why).any(|row| !beyond_lists(&row.reason).is_empty())
}

/// The resources that failed, were not just cancelled, and have no reason yet.
pub fn suspects(resources: &[Row], of_stack: &[Row]) -> Vec<String> {
    let accounted_for: HashSet<&str> =
        resources.iter().filter(|row| row.is_failure() && !row.reason.is_empty()).map(|row| row.id.as_str()).collect();
    let silent =
        resources.iter().filter(|row| row.is_failure() && row.resource_type != NESTED_STACK).map(|row| row.id.as_str());
    let ids = silent.chain(of_stack.iter().flat_map(|row| listed_ids(&row.reason)));
    let ids: BTreeSet<&str> = ids.filter(|id| !accounted_for.contains(id)).collect();
    ids.into_iter().map(str::to_owned).collect()
}

fn owner_of(reason: &str, suspects: &[String]) -> Option<String> {
    if let Some((_, path)) = reason.split_once("(at /Resources/") {
        return path.split(['/', ')']).next().map(str::to_owned);
    }
    // A generated name has the logical id between hyphens.
    let named: Vec<&String> = suspects.iter().filter(|id| reason.contains(&format!("-{id}-"))).collect();
    match (suspects, &named[..]) {
        ([only], _) | (_, &[only]) => Some(only.clone()),
        _ => None,
    }
}

fn blame(resources: &mut Vec<Row>, id: &str, reason: String) {
    match resources.iter_mut().find(|row| row.is_failure() && row.id == id) {
        Some(row) => row.reason = reason,
        None => resources.push(Row {
            kind: RowKind::Recap,
            id: id.to_owned(),
            status: REFUSED.to_owned(),
            reason,
            ..Row::default()
        }),
    }
}
