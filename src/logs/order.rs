//! Puts rows in the order in which things happened.

use std::collections::{HashMap, HashSet};

use super::row::{Order, Row, RowKind};

/// Half a day in milliseconds. Two times of day that are further apart may be on either side of midnight.
const HALF_A_DAY: i64 = 43_200_000;

/// Returns the rows oldest first, without repeated events.
pub fn sort_by_time(mut rows: Vec<Row>) -> Vec<Row> {
    for run in rows.chunk_by_mut(|a, b| a.order == b.order) {
        match run[0].order {
            Order::AsPrinted => {}
            Order::NewestFirst => run.reverse(),
            Order::ByClock => {
                let clocks = || run.iter().filter_map(|row| row.clock);
                if clocks().max().zip(clocks().min()).is_some_and(|(last, first)| last - first < HALF_A_DAY) {
                    run.sort_by_key(|row| row.clock);
                }
            }
            likely @ (Order::LikelyNewestFirst | Order::LikelyAsPrinted) => {
                let assumed = if likely == Order::LikelyAsPrinted { 1 } else { -1 };
                let direction =
                    [direction_by_times(run), direction_by_statuses(run)].into_iter().find(|&votes| votes != 0);
                if direction.unwrap_or(assumed) < 0 {
                    run.reverse();
                }
            }
        }
    }
    // A display that is redrawn prints the same event again and again.
    let mut seen = HashSet::new();
    let key = |row: &Row| (row.clock, row.stack.clone(), row.id.clone(), row.status.clone(), row.reason.is_empty());
    rows.retain(|row| row.kind != RowKind::Event || row.clock.is_none() || seen.insert(key(row)));
    rows
}

/// Returns a positive number if the times mostly increase, a negative one if they mostly decrease, and otherwise 0.
fn direction_by_times(run: &[Row]) -> i64 {
    let clocks: Vec<i64> = run.iter().filter_map(|row| row.clock).collect();
    clocks
        .windows(2)
        .map(|pair| pair[1] - pair[0])
        .map(|step| if step.abs() < HALF_A_DAY || clocks[0] > 2 * HALF_A_DAY { step.signum() } else { 0 })
        .sum()
}

/// Returns a positive number if the statuses suggest oldest first, a negative one for newest first, and otherwise 0. A
/// resource is in progress before it is done, and it fails before its stack begins to roll back.
fn direction_by_statuses(run: &[Row]) -> i64 {
    let mut previous: HashMap<&str, &str> = HashMap::new();
    let mut votes = 0;
    for row in run {
        let Some(before) = previous.insert(&row.id, &row.status) else { continue };
        let leads_to =
            |a: &str, b: &str| a != b && a.strip_suffix("IN_PROGRESS").is_some_and(|verb| b.starts_with(verb));
        votes += i64::from(leads_to(before, &row.status)) - i64::from(leads_to(&row.status, before));
    }
    let failure = run.iter().position(|row| row.is_failure() && !row.is_surely_a_stack());
    let rollback = run.iter().position(|row| row.status.ends_with("ROLLBACK_IN_PROGRESS"));
    let by_rollback = failure.zip(rollback).map_or(0, |(failure, rollback)| rollback.cmp(&failure) as i64);
    if votes == 0 { by_rollback } else { votes }
}
