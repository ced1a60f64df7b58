//! Decides which failures belong to the operation and which to its rollback. Many logs do not show the turning point,
//! where the stack began to roll back, so it has to be inferred.

use std::collections::HashSet;

use super::row::{Row, RowKind};
use super::words::listed_ids;
use crate::model::{REFUSED, Status};

pub enum TimelineEntry {
    Resource(Row),
    /// The stack's own status, with its reason if there is one.
    Stack(Status, String),
}

/// Returns the last status of the stack that the log shows, or `Unrecognized` if it shows none.
pub fn last_status(stack_rows: &[Row]) -> Status {
    let known =
        stack_rows.iter().map(|row| (row, Status::parse(&row.status))).filter(|(_, it)| *it != Status::Unrecognized);
    // A create or an update does not stay in progress after a failure.
    let can_be_last = |status: Status| {
        status == Status::DeleteInProgress || !(status.opens_incident() || status == Status::ReviewInProgress)
    };
    // A summary can quote an earlier event, so its status is used only if no other row has one.
    let last = known.filter(|(_, status)| can_be_last(*status)).max_by_key(|(row, _)| row.kind != RowKind::Recap);
    last.map_or(Status::Unrecognized, |(_, status)| status)
}

/// Merges the rows of the resources and of the stack into one timeline, and inserts the turning point if the log does
/// not show it. Both inputs must be sorted by `line`, which by now holds the row's position in time order.
pub fn timeline(resources: Vec<Row>, stack_rows: &[Row], last: Status) -> Vec<TimelineEntry> {
    let stack_events = stack_rows.iter().filter(|row| matches!(row.kind, RowKind::Event | RowKind::Recap)).cloned();
    // The flag is true for a row about the stack itself.
    let mut rows: Vec<(bool, Row)> =
        resources.into_iter().map(|row| (false, row)).chain(stack_events.map(|row| (true, row))).collect();
    let is_turning_point = |(is_stack_row, row): &(bool, Row)| {
        let status = Status::parse(&row.status);
        *is_stack_row && !status.opens_incident() && status != Status::ReviewInProgress
    };
    // A summary is printed last, but describes what failed before the turning point, so it is sorted to there.
    let turning_line = rows.iter().filter(|row| is_turning_point(row)).map(|(_, row)| row.line).min();
    let sort_key = |(is_stack_row, row): &(bool, Row)| match turning_line {
        Some(turn) if row.kind == RowKind::Recap && !is_stack_row => (turn, false),
        None if row.kind == RowKind::Recap && !is_stack_row => (usize::MAX, false),
        _ => (row.line, true),
    };
    rows.sort_by_key(sort_key);

    let shows_turning_point = rows.iter().any(|(is_stack_row, row)| {
        let status = Status::parse(&row.status);
        *is_stack_row && (status.is_rolling_back() || status.is_cleanup() || status == Status::DeleteInProgress)
    });
    let is_update = last.name().starts_with("UPDATE") || rows.iter().any(|(_, row)| row.status.starts_with("UPDATE"));
    let blocking: HashSet<&str> = stack_rows
        .iter()
        .filter(|row| row.status == "UPDATE_ROLLBACK_FAILED")
        .flat_map(|row| listed_ids(&row.reason))
        .collect();
    let inferred = if shows_turning_point { None } else { infer_turning_point(&rows, last, &blocking) };
    let mut entries = Vec::new();
    for (at, (is_stack_row, mut row)) in rows.into_iter().enumerate() {
        if Some(at) == inferred {
            entries.push(TimelineEntry::Stack(status_after_turning_point(last, is_update, &row, at), String::new()));
        }
        if row.status == REFUSED && last == Status::DeleteFailed {
            last.name().clone_into(&mut row.status);
        }
        entries.push(if is_stack_row {
            TimelineEntry::Stack(Status::parse(&row.status), row.reason)
        } else {
            TimelineEntry::Resource(row)
        });
    }
    entries
}

/// Returns the index of the first row that is part of the rollback or of a delete. `blocking` holds the ids that the
/// stack's `UPDATE_ROLLBACK_FAILED` reason lists.
fn infer_turning_point(rows: &[(bool, Row)], last: Status, blocking: &HashSet<&str>) -> Option<usize> {
    let failures = || {
        rows.iter()
            .enumerate()
            .filter(|(_, (is_stack_row, row))| !is_stack_row && row.is_real_failure())
            .map(|(at, (_, row))| (at, row))
    };
    let (first, _) = failures().next()?;
    if last == Status::DeleteFailed {
        return Some(first);
    }
    let mut later: HashSet<&str> = HashSet::new();
    let last_failures: Vec<(usize, &Row)> =
        failures().collect::<Vec<_>>().into_iter().rev().filter(|(_, row)| later.insert(&row.id)).collect();
    let first_blocker = last_failures
        .iter()
        .filter(|(_, row)| row.kind == RowKind::Event && blocking.contains(row.id.as_str()))
        .map(|(at, _)| *at)
        .min();
    let mut seen = HashSet::new();
    let first_rollback_failure =
        failures().find(|(_, row)| row.status == "DELETE_FAILED" || !seen.insert(&row.id)).map(|(at, _)| at);
    let first_delete_after_failure = || {
        rows.iter()
            .skip(first)
            .position(|(is_stack_row, row)| !is_stack_row && row.status.starts_with("DELETE"))
            .map(|at| first + at)
    };
    [first_blocker, first_rollback_failure, first_delete_after_failure()].into_iter().flatten().min()
}

/// Returns the status that the stack must have had from `row` on, where `row` is the turning point and `at` its index.
fn status_after_turning_point(last: Status, is_update: bool, row: &Row, at: usize) -> Status {
    match last {
        Status::DeleteFailed => Status::DeleteInProgress,
        Status::Unrecognized if at == 0 && row.status == "DELETE_FAILED" => Status::DeleteInProgress,
        // In an update, resources are deleted only during the cleanup, where a failure does not block the rollback.
        _ if is_update && row.status.starts_with("DELETE") => Status::UpdateRollbackCleanup,
        _ if is_update => Status::UpdateRollbackInProgress,
        _ => Status::RollbackInProgress,
    }
}
