//! JSON from a `--query` that makes each event a list, or gives its fields other names. It is a table's row, on end.

use serde_json::Value;

use super::table;
use crate::logs::row::Read;

/// More than an event has fields.
const MAX_LINES: usize = 20;

pub fn read(lines: &[String]) -> Option<Read> {
    if !["[", "{"].contains(&lines[0].trim()) {
        return None;
    }
    let length = 1 + lines.iter().take(MAX_LINES).position(|line| line.trim_start().starts_with([']', '}']))?;
    let values: Vec<Value> = match serde_json::from_str(lines[..length].concat().trim_end_matches(',')).ok()? {
        Value::Array(values) => values,
        Value::Object(fields) if !fields.contains_key("LogicalResourceId") => fields.into_values().collect(),
        _ => return None,
    };
    Some(Read::one(table::in_cells(values.iter().filter_map(Value::as_str))?, length))
}
