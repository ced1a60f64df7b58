//! Reads the Serverless Framework's closing error. The `table` reader handles the rows that `--verbose` prints.

use super::{continuation_lines, join_with_spaces};
use crate::logs::row::{ParsedRows, Row, RowKind};
use crate::logs::words;
use crate::model::REFUSED;

const OPENINGS: [&str; 2] = ["An error occurred while provisioning your stack:", "An error occurred:"];

pub fn read(lines: &[String]) -> Option<ParsedRows> {
    since_version_3(lines).or_else(|| before_version_3(lines))
}

pub fn begins_error(line: &str) -> bool {
    OPENINGS.iter().any(|opening| line.starts_with(opening))
}

/// Parses `CREATE_FAILED: Jobs (AWS::SQS::Queue)` and the reason that follows it.
fn since_version_3(lines: &[String]) -> Option<ParsedRows> {
    let status = words::first_status(&lines[0])?;
    let (id, rest) = lines[0].split_once(&format!("{status}: "))?.1.split_once(" (")?;
    let (resource_type, reason) =
        rest.split_once(')').filter(|(found, _)| words::matches_type(found) && words::is_id(id))?;
    let more = continuation_lines(&lines[1..]);
    let reason = Some(join_with_spaces(reason, more)).filter(|reason| reason != "undefined").unwrap_or_default();
    let row = Row { resource_type: resource_type.to_owned(), ..recap(id, status, reason) };
    Some(ParsedRows::one(row, 1 + more.len()))
}

/// Parses `An error occurred: Jobs - The reason.`, which the oldest versions wrap over several lines.
fn before_version_3(lines: &[String]) -> Option<ParsedRows> {
    let (_, first) = OPENINGS.iter().find_map(|opening| lines[0].split_once(opening))?;
    let more = continuation_lines(&lines[1..]);
    let text = join_with_spaces(first, more);
    let (id, reason) = text.split_once(" - ").filter(|(id, _)| words::is_id(id))?;
    let reason = reason.strip_suffix('.').unwrap_or(reason);
    // If an event has no reason, Serverless prints the status in its place.
    let row = match words::status(reason) {
        Some(status) => recap(id, status, String::new()),
        None => recap(id, REFUSED, reason.to_owned()),
    };
    Some(ParsedRows::one(row, 1 + more.len()))
}

fn recap(id: &str, status: &str, reason: String) -> Row {
    Row { kind: RowKind::Recap, id: id.to_owned(), status: status.to_owned(), reason, ..Row::default() }
}
