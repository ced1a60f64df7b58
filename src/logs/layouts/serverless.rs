//! The Serverless Framework's closing error. The rows of `--verbose` are a table's.

use super::{paragraph, spaced};
use crate::logs::row::{Read, Row, RowKind};
use crate::logs::words;
use crate::model::REFUSED;

const OPENINGS: [&str; 2] = ["An error occurred while provisioning your stack:", "An error occurred:"];

pub fn read(lines: &[String]) -> Option<Read> {
    since_version_3(lines).or_else(|| before_version_3(lines))
}

pub fn opens(line: &str) -> bool {
    OPENINGS.iter().any(|opening| line.starts_with(opening))
}

/// `CREATE_FAILED: Jobs (AWS::SQS::Queue)`, and then the reason.
fn since_version_3(lines: &[String]) -> Option<Read> {
    let status = words::first_status(&lines[0])?;
    let (id, rest) = lines[0].split_once(&format!("{status}: "))?.1.split_once(" (")?;
    let (resource_type, reason) =
        rest.split_once(')').filter(|(found, _)| words::is_type(found) && words::is_id(id))?;
    let more = paragraph(&lines[1..]);
    let reason = Some(spaced(reason, more)).filter(|reason| reason != "undefined").unwrap_or_default();
    let row = Row { resource_type: resource_type.to_owned(), ..recap(id, status, reason) };
    Some(Read::one(row, 1 + more.len()))
}

/// `An error occurred: Jobs - The reason.`, which the oldest versions wrap.
fn before_version_3(lines: &[String]) -> Option<Read> {
    let (_, first) = OPENINGS.iter().find_map(|opening| lines[0].split_once(opening))?;
    let more = paragraph(&lines[1..]);
    let text = spaced(first, more);
    let (id, reason) = text.split_once(" - ").filter(|(id, _)| words::is_id(id))?;
    let reason = reason.strip_suffix('.').unwrap_or(reason);
    // Where an event has no reason, it prints the status.
    let row = match words::status(reason) {
        Some(status) => recap(id, status, String::new()),
        None => recap(id, REFUSED, reason.to_owned()),
    };
    Some(Read::one(row, 1 + more.len()))
}

fn recap(id: &str, status: &str, reason: String) -> Row {
    Row { kind: RowKind::Recap, id: id.to_owned(), status: status.to_owned(), reason, ..Row::default() }
}
