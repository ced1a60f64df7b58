//! Amplify's closing summary. Its rows of events are a table's.

use super::{paragraph, spaced};
use crate::logs::row::{Kind, Read, Row};
use crate::logs::words;
use crate::model::REFUSED;

/// `Resource Name: Jobs (AWS::SQS::Queue)`, `Event Type: create` and `Reason: The reason`.
pub fn read(lines: &[String]) -> Option<Read> {
    let name = lines[0].split_once("Resource Name:")?.1.trim();
    let operation = lines.get(1)?.trim().strip_prefix("Event Type:")?.trim();
    let reason = lines.get(2)?.trim().strip_prefix("Reason:")?;
    let more = paragraph(&lines[3..]);
    let more = &more[..more.iter().take_while(|line| !line.contains("Resource Name:")).count()];
    let (id, resource_type) = name.trim_end_matches(')').split_once('(').unwrap_or((name, ""));
    let row = Row {
        kind: Kind::Recap,
        id: Some(id.trim()).filter(|id| words::is_id(id)).unwrap_or_default().to_owned(),
        resource_type: resource_type.to_owned(),
        status: words::status(&format!("{}_FAILED", operation.to_uppercase())).unwrap_or(REFUSED).to_owned(),
        reason: spaced(reason, more),
        ..Row::default()
    };
    Some(Read::one(row, 3 + more.len()))
}
