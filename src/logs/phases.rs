//! Says which failures belong to the operation and which to its rollback. Many logs do not show the turn.

use std::collections::HashSet;

use super::row::{Row, RowKind};
use super::words::listed_ids;
use crate::model::{REFUSED, Status};

pub enum TimelineEntry {
    Resource(Row),
    /// The stack's own status, with its reason if there is one.
    Stack(Status, String),
}

/// The last that the log shows. `Unrecognized` if it shows none.
pub fn last_status(of_stack: &[Row]) -> Status {
    let known =
        of_stack.iter().map(|row| (row, Status::parse(&row.status))).filter(|(_, it)| *it != Status::Unrecognized);
    // A create or an update does not stay in progress after a failure.
    let can_be_last = |status: Status| {
        status == Status::DeleteInProgress || !(status.opens_incident() || status == Status::ReviewInProgress)
    };
    // A summary can quote an earlier event.
    let last = known.filter(|(_, status)| can_be_last(*status)).max_by_key(|(row, _)| row.kind != RowKind::Recap);
    last.map_or(Status::Unrecognized, |(_, status)| status)
}

/// `resources` and `of_stack` are each in order, by their `line`, which is by now a place in time.
pub fn arrange(resources: Vec<Row>, of_stack: &[Row], last: Status) -> Vec<TimelineEntry> {
    let own = of_stack.iter().filter(|row| matches!(row.kind, RowKind::Event | RowKind::Recap)).cloned();
    let mut rows: Vec<(bool, Row)> =
        resources.into_iter().map(|row| (false, row)).chain(own.map(|row| (true, row))).collect();
    let is_turn = |(is_own, row): &(bool, Row)| {
        let status = Status::parse(&row.status);
        *is_own && !status.opens_incident() && status != Status::ReviewInProgress
    };
    // A summary comes last, and is about what failed before the stack turned back.
    let turn_line = rows.iter().filter(|row| is_turn(row)).map(|(_, row)| row.line).min();
    let place = |(is_own, row): &(bool, Row)| match turn_line {
        Some(turn) if row.kind == RowKind::Recap && !is_own => (turn, false),
        None if row.kind == RowKind::Recap && !is_own => (usize::MAX, false),
        _ => (row.line, true),
    };
    rows.sort_by_key(place);

    let shows_the_turn = rows.iter().any(|(is_own, row)| {
        let status = Status::parse(&row.status);
        *is_own && (status.is_rolling_back() || status.is_cleanup() || status == Status::DeleteInProgress)
    });
    let is_update = last.name().starts_with("UPDATE") || rows.iter().any(|(_, row)| row.status.starts_with("UPDATE"));
    let blocking: HashSet<&str> = of_stack
        .iter()
        .filter(|row| row.status == "UPDATE_ROLLBACK_FAILED")
        .flat_map(|row| listed_ids(&row.reason))
        .collect();
    let turn = (!shows_the_turn).then(|| turn(&rows, last, &blocking)).flatten();
    let mut steps = Vec::new();
    for (at, (is_own, mut row)) in rows.into_iter().enumerate() {
        if Some(at) == turn {
            steps.push(TimelineEntry::Stack(undoing(last, is_update, &row, at), String::new()));
        }
        if row.status == REFUSED && last == Status::DeleteFailed {
            last.name().clone_into(&mut row.status);
        }
        steps.push(if is_own {
            TimelineEntry::Stack(Status::parse(&row.status), row.reason)
        } else {
            TimelineEntry::Resource(row)
        });
    }
    steps
}

/// The first row that is part of undoing the operation, or of a delete.
fn turn(rows: &[(bool, Row)], last: Status, blocking: &HashSet<&str>) -> Option<usize> {
    let failures = || {
        rows.iter()
            .enumerate()
            .filter(|(_, (is_own, row))| !is_own && row.is_real_failure())
            .map(|(at, (_, row))| (at, row))
    };
    let (first, _) = failures().next()?;
    if last == Status::DeleteFailed {
        return Some(first);
    }
    let mut later: HashSet<&str> = HashSet::new();
    let last_failures: Vec<(usize, &Row)> =
        failures().collect::<Vec<_>>().into_iter().rev().filter(|(_, row)| later.insert(&row.id)).collect();
    let blocks = last_failures
        .iter()
        .filter(|(_, row)| row.kind == RowKind::Event && blocking.contains(row.id.as_str()))
        .map(|(at, _)| *at)
        .min();
    let mut seen = HashSet::new();
    let undoes = failures().find(|(_, row)| row.status == "DELETE_FAILED" || !seen.insert(&row.id)).map(|(at, _)| at);
    let after_the_failures = || {
        rows.iter()
            .skip(first)
            .position(|(is_own, row)| !is_own && row.status.starts_with("DELETE"))
            .map(|at| first + at)
    };
    [blocks, undoes, after_the_failures()].into_iter().flatten().min()
}

/// The status that the stack must have had from `row` on.
fn undoing(last: Status, is_update: bool, row: &Row, at: usize) -> Status {
    match last {
        Status::DeleteFailed => Status::DeleteInProgress,
        Status::Unrecognized if at == 0 && row.status == "DELETE_FAILED" => Status::DeleteInProgress,
        // After an update, deletes wait for the cleanup, where a failure blocks nothing.
        _ if is_update && row.status.starts_with("DELETE") => Status::UpdateRollbackCleanup,
        _ if is_update => Status::UpdateRollbackInProgress,
        _ => Status::RollbackInProgress,
    }
}
