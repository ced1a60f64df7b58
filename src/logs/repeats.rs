//! A log can show one failure several times, each with a part of what is known. This makes them one row.

use std::collections::{BTreeSet, HashMap};

use super::row::{Row, RowKind};
use super::words;
use crate::model::{NESTED_STACK, REFUSED};

/// More than a stack can hold. It keeps the search for a whole id short.
const MAX_WHOLE_IDS: usize = 2_500;

/// Two prints of one reason can end differently.
const SAME_START: usize = 100;

pub fn merge(mut rows: Vec<Row>, stack: &str) -> Vec<Row> {
    restore_ids(&mut rows, stack);
    let mut merged: Vec<Row> = Vec::new();
    let mut first_failure: HashMap<String, usize> = HashMap::new();
    let mut at_moment: HashMap<(i64, String, String), usize> = HashMap::new();
    for row in rows {
        if !row.is_failure() || row.id.is_empty() {
            merged.push(row);
            continue;
        }
        let moment = row
            .clock
            .map(|clock| (clock, row.resource_type.clone(), squeezed(&row.reason).chars().take(SAME_START).collect()));
        let same_moment = moment.as_ref().and_then(|moment| at_moment.get(moment)).filter(|&&at| {
            let earlier = &merged[at];
            earlier.id == row.id || (!row.reason.is_empty() && earlier.id.contains('/') != row.id.contains('/'))
        });
        let summed_up =
            first_failure.get(&row.id).filter(|&&at| row.kind == RowKind::Recap || merged[at].kind == RowKind::Recap);
        if let Some(&at) = same_moment.or(summed_up) {
            complete(&mut merged[at], row);
            first_failure.entry(merged[at].id.clone()).or_insert(at);
            continue;
        }
        first_failure.entry(row.id.clone()).or_insert(merged.len());
        at_moment.extend(moment.map(|moment| (moment, merged.len())));
        merged.push(row);
    }
    merged
}

fn complete(row: &mut Row, repeat: Row) {
    if is_shortened(&row.id) {
        row.id = repeat.id;
    }
    // The later one was broken into lines more gently, or not at all.
    if squeezed(&repeat.reason).starts_with(&squeezed(&row.reason)) {
        row.reason = repeat.reason;
    }
    if (row.construct.is_empty() || row.construct.contains("...")) && !repeat.construct.contains("...") {
        row.construct = repeat.construct;
    }
    if row.resource_type.is_empty() || row.resource_type.contains('…') {
        row.resource_type = repeat.resource_type;
    }
    if row.status == REFUSED {
        row.status = repeat.status;
    }
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Or only a path in a CDK app.
fn is_shortened(id: &str) -> bool {
    id.contains(['.', '…', '/'])
}

/// From wherever the log has the whole id, if only one fits.
fn restore_ids(rows: &mut [Row], stack: &str) {
    let of_failures = rows.iter().filter(|row| row.is_failure()).map(|row| row.id.as_str());
    let of_lists = rows.iter().flat_map(|row| words::listed_ids(&row.reason));
    let whole = [stack].into_iter().chain(of_failures).chain(of_lists).filter(|id| !id.is_empty() && !is_shortened(id));
    let whole: BTreeSet<String> = whole.take(MAX_WHOLE_IDS).map(str::to_owned).collect();
    let by_path: HashMap<String, String> = rows
        .iter()
        .filter(|row| !is_shortened(&row.id))
        .map(|row| (within_stack(&row.construct).to_owned(), row.id.clone()))
        .collect();
    for row in rows {
        // A progress bar cuts a row at the terminal's edge.
        let is_cut_stack = row.resource_type == NESTED_STACK && row.clock.is_some() && !row.is_failure();
        if is_cut_stack && row.id.len() >= 8 && stack.starts_with(&row.id) {
            stack.clone_into(&mut row.id);
        } else if let Some(id) =
            by_path.get(&row.id).or_else(|| by_path.get(within_stack(&row.id))).filter(|_| row.id.contains('/'))
        {
            row.id.clone_from(id);
        } else if let Some((start, end)) = row.id.split_once("...").or_else(|| row.id.split_once('…')) {
            let from_start = whole.range(start.to_owned()..).take_while(|id| id.starts_with(start));
            if let [only] = from_start.filter(|id| id.ends_with(end)).take(2).collect::<Vec<_>>()[..] {
                row.id.clone_from(only);
            }
        }
    }
}

fn within_stack(path: &str) -> &str {
    path.split_once('/').map_or(path, |(_, rest)| rest)
}
