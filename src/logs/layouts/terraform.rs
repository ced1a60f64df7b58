//! Reads Terraform's error for an `aws_cloudformation_stack`. It has a status and then the reasons, newest first and
//! with no logical ids.

use super::continuation_lines;
use crate::logs::row::{ParsedRows, Row, RowKind};
use crate::logs::words;
use crate::model::{REFUSED, StackId};

pub fn read(lines: &[String]) -> Option<ParsedRows> {
    let line = words::undecorated(&lines[0]);
    let status = words::first_status(line)?;
    let (before, after) = line.split_once(status)?;
    let is_about_a_stack =
        before.contains("aws_cloudformation_stack") || before.contains("waiting for CloudFormation Stack");
    let first = after.trim_start_matches(')').strip_prefix(": ")?;
    if !is_about_a_stack && !first.starts_with("[\"") {
        return None;
    }
    let more = if first.starts_with('[') { &[] } else { continuation_lines(&lines[1..]) };
    let reasons: Vec<String> = match first.strip_prefix("[\"") {
        Some(list) => list.trim_end_matches("\"]").split("\" \"").map(|it| it.replace("\\\"", "\"")).collect(),
        None => {
            [first].into_iter().chain(more.iter().map(|line| words::undecorated(line))).map(str::to_owned).collect()
        }
    };
    let (lists, reasons): (Vec<String>, Vec<String>) =
        reasons.into_iter().partition(|reason| words::without_id_lists(reason).is_empty());
    let stack = before.split(['(', ')']).find_map(StackId::parse).map(|id| id.name().to_owned()).unwrap_or_default();
    let stack_row =
        Row { kind: RowKind::Failed, stack, status: status.to_owned(), reason: lists.join(" "), ..Row::default() };
    let failure = |reason: String| Row { kind: RowKind::Recap, status: REFUSED.to_owned(), reason, ..Row::default() };
    Some(ParsedRows {
        rows: [stack_row].into_iter().chain(reasons.into_iter().rev().map(failure)).collect(),
        line_count: 1 + more.len(),
    })
}
