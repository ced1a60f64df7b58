//! Reads events that have one field on each line: JSON or YAML that is inside a log or was cut down by `--query`, and
//! the AWS CLI's vertical tables.

use std::collections::HashMap;

use crate::logs::row::{Order, ParsedRows, Row};
use crate::logs::words;

const KEYS: [&str; 11] = [
    "StackId",
    "EventId",
    "StackName",
    "LogicalResourceId",
    "PhysicalResourceId",
    "ResourceType",
    "Timestamp",
    "ResourceStatus",
    "ResourceStatusReason",
    "ResourceProperties",
    "ClientRequestToken",
];
const MAX_LINES: usize = 60;

pub fn read(lines: &[String]) -> Option<ParsedRows> {
    field(&lines[0])?;
    let (mut fields, mut length) = (HashMap::new(), 0);
    for (at, line) in lines.iter().enumerate().take(MAX_LINES) {
        let start = line.trim_start_matches([' ', '|']);
        if at > 0 && (start.starts_with(['}', '{', '+', '-']) || start.is_empty()) {
            break;
        }
        match field(line) {
            Some((key, _)) if fields.contains_key(key) => break,
            Some((key, value)) => fields.insert(key, value),
            None => continue,
        };
        length = at + 1;
    }
    let mut take = |key: &str| fields.remove(key).unwrap_or_default();
    let row = Row {
        order: Order::LikelyNewestFirst,
        clock: words::clock(&take("Timestamp")),
        stack: Some(take("StackName")).filter(|name| words::is_id(name)).unwrap_or_default(),
        id: Some(take("LogicalResourceId")).filter(|id| words::is_id(id))?,
        resource_type: take("ResourceType"),
        status: words::status(&take("ResourceStatus"))?.to_owned(),
        reason: take("ResourceStatusReason"),
        ..Row::default()
    };
    Some(ParsedRows::one(row, length))
}

fn field(line: &str) -> Option<(&'static str, String)> {
    let (key, value) = line.trim_start_matches([' ', '|', '"', '-']).split_once([':', '|'])?;
    let key = KEYS.into_iter().find(|known| *known == key.trim_end_matches([' ', '"']))?;
    let value = value.trim_matches([' ', '|', ',']);
    Some((key, serde_json::from_str(value).unwrap_or_else(|_| value.trim_matches(['\'', '"']).to_owned())))
}
