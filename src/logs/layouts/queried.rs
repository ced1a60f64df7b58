//! Reads JSON from a `--query` that turns each event into a list, or renames its fields. The values are parsed like the
//! cells of a table's row.

use serde_json::Value;

use super::table;
use crate::logs::row::ParsedRows;

/// The most lines that are read for one event. An event has fewer fields than this.
const MAX_LINES: usize = 20;

pub fn read(lines: &[String]) -> Option<ParsedRows> {
    if !["[", "{"].contains(&lines[0].trim()) {
        return None;
    }
    let length = 1 + lines.iter().take(MAX_LINES).position(|line| line.trim_start().starts_with([']', '}']))?;
    let values: Vec<Value> = match serde_json::from_str(lines[..length].concat().trim_end_matches(',')).ok()? {
        Value::Array(values) => values,
        Value::Object(fields) if !fields.contains_key("LogicalResourceId") => fields.into_values().collect(),
        _ => return None,
    };
    Some(ParsedRows::one(table::in_cells(values.iter().filter_map(Value::as_str))?, length))
}
