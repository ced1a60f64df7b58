//! Reads Amplify's closing summary. The `table` reader handles its rows of events.

use super::{continuation_lines, join_with_spaces};
use crate::logs::row::{ParsedRows, Row, RowKind};
use crate::logs::words;
use crate::model::REFUSED;

pub fn read(lines: &[String]) -> Option<ParsedRows> {
    on_three_lines(lines).or_else(|| Some(ParsedRows::one(on_one_line(&lines[0])?, 1)))
}

/// Parses the lines `Resource Name: Jobs (AWS::SQS::Queue)`, `Event Type: create` and `Reason: The reason`.
fn on_three_lines(lines: &[String]) -> Option<ParsedRows> {
    let name = lines[0].split_once("Resource Name:")?.1;
    let operation = lines.get(1)?.trim().strip_prefix("Event Type:")?;
    let reason = lines.get(2)?.trim().strip_prefix("Reason:")?;
    let more = continuation_lines(&lines[3..]);
    Some(ParsedRows::one(recap(name, operation, join_with_spaces(reason, more)), 3 + more.len()))
}

/// Parses `Name: Jobs (AWS::SQS::Queue), Event Type: create, Reason: The reason, IsCustomResource: false`.
fn on_one_line(line: &str) -> Option<Row> {
    let (before, rest) = line.split_once(", Event Type:")?;
    let (operation, reason) = rest.split_once(", Reason:")?;
    let reason = reason.rsplit_once(", IsCustomResource:").map_or(reason, |(reason, _)| reason);
    Some(recap(before.rsplit_once("Name:")?.1, operation, reason.trim().to_owned()))
}

fn recap(name: &str, operation: &str, reason: String) -> Row {
    let (id, resource_type) = name.trim().trim_end_matches(')').split_once('(').unwrap_or((name, ""));
    Row {
        kind: RowKind::Recap,
        id: Some(id.trim()).filter(|id| words::is_id(id)).unwrap_or_default().to_owned(),
        resource_type: resource_type.to_owned(),
        status: words::status(&format!("{}_FAILED", operation.trim().to_uppercase())).unwrap_or(REFUSED).to_owned(),
        reason,
        ..Row::default()
    }
}
