//! Reads eksctl's events, which it prints newest first: `[✖]  AWS::EC2::VPC/VPC: CREATE_FAILED – "The reason"`.

use crate::logs::row::{Order, ParsedRows, Row};
use crate::logs::words;

pub fn read(lines: &[String]) -> Option<ParsedRows> {
    let status = words::first_status(&lines[0])?;
    let (before, after) = lines[0].split_once(&format!(": {status}"))?;
    let (resource_type, id) = before.rsplit([' ', ']']).next()?.split_once('/')?;
    let quoted = after.find('"').map_or("", |start| &after[start..]);
    let row = Row {
        order: Order::NewestFirst,
        id: id.to_owned(),
        resource_type: resource_type.to_owned(),
        status: status.to_owned(),
        // Go quotes text nearly as JSON does.
        reason: serde_json::from_str(quoted).unwrap_or_else(|_| quoted.trim_matches('"').replace("\\\"", "\"")),
        ..Row::default()
    };
    (words::matches_type(resource_type) && words::is_id(id)).then(|| ParsedRows::one(row, 1))
}
