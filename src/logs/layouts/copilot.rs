//! Reads Copilot's progress list. The list describes each resource without giving its logical id, and has a reason
//! under each resource that failed.

use crate::logs::row::{ParsedRows, Row, RowKind};
use crate::logs::words::{self, indent};
use crate::model::{REFUSED, Status, is_cancellation};

/// Copilot breaks a reason after this many characters.
const WIDTH: usize = 70;
/// The most lines of one list that are read. This is ample, because a stack has at most 500 resources.
const MAX_LINES: usize = 2_000;
/// The starts of the detail lines that Copilot shows under a service, after any reason.
const DETAILS: [&str; 4] = ["Deployments", "Alarms", "✘ ", "Latest "];

struct Bullet<'a> {
    description: &'a str,
    reason: String,
}

pub fn read(lines: &[String]) -> Option<ParsedRows> {
    let (heading, status) = item(&lines[0])?;
    let status = Status::parse(&status.to_uppercase().replace(' ', "_"));
    // A paste can begin below the heading.
    let stack = stack_in(heading);
    if stack.is_none() && (status == Status::Unrecognized || !lines[0].ends_with("s]")) {
        return None;
    }
    let belongs = |line: &&String| {
        (line.is_empty() || line.starts_with([' ', '-'])) && item(line).is_none_or(|(it, _)| stack_in(it).is_none())
    };
    let length = 1 + lines[1..].iter().take(MAX_LINES).take_while(belongs).count();
    let with_reason =
        |at: usize| Some(Bullet { description: item(&lines[at])?.0, reason: reason(&lines[at + 1..length]) });
    let items: Vec<Bullet> = (0..length).filter_map(with_reason).collect();

    let listed: Vec<&str> = items.iter().flat_map(|item| words::listed_ids(&item.reason)).take(MAX_LINES).collect();
    let has_own_reason =
        |item: &&Bullet| !words::without_id_lists(&item.reason).is_empty() && !is_cancellation(&item.reason);
    let failure = |item: &Bullet| Row {
        kind: RowKind::Recap,
        id: id_for_description(item.description, &listed).unwrap_or_default().to_owned(),
        status: REFUSED.to_owned(),
        reason: item.reason.clone(),
        ..Row::default()
    };
    let Some(stack) = stack else {
        return Some(ParsedRows {
            rows: items.iter().filter(has_own_reason).map(failure).collect(),
            line_count: length,
        });
    };
    let stack_row = Row {
        stack: stack.to_owned(),
        id: stack.to_owned(),
        status: status.to_string(),
        reason: items[0].reason.clone(),
        ..Row::default()
    };
    let names = Row { kind: RowKind::Names, stack: stack.to_owned(), ..Row::default() };
    let failures = items[1..].iter().filter(has_own_reason).map(failure);
    Some(ParsedRows { rows: [names].into_iter().chain(failures).chain([stack_row]).collect(), line_count: length })
}

/// Returns the description and the status from a line such as `- An ECS service   [create failed]  [5.0s]`.
fn item(line: &str) -> Option<(&str, &str)> {
    let (description, rest) = line.trim_start().strip_prefix("- ")?.split_once(" [")?;
    let (status, _) = rest.split_once(']')?;
    status.chars().all(|c| c.is_ascii_lowercase() || c == ' ').then_some((description.trim(), status))
}

fn stack_in(heading: &str) -> Option<&str> {
    let (_, rest) = heading.split_once("ing the infrastructure for ")?;
    rest.split(' ').nth(1).map(|name| name.trim_end_matches('.')).filter(|name| words::is_id(name))
}

fn reason(lines: &[String]) -> String {
    let is_reason = |line: &&String| {
        !line.is_empty() && item(line).is_none() && !DETAILS.iter().any(|detail| line.trim_start().starts_with(detail))
    };
    let margin = lines.first().map_or(0, |first| indent(first));
    let piece = |line: &String| format!("{:WIDTH$}", line.chars().skip(margin.min(indent(line))).collect::<String>());
    let text: String = lines.iter().take_while(is_reason).map(piece).collect();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Returns the only id whose words all appear in the first words of the description, as `Service` does in "An ECS
/// service to run".
fn id_for_description<'a>(description: &str, listed: &[&'a str]) -> Option<&'a str> {
    let subject = description.split(" to ").next()?.split(" for ").next()?.to_lowercase().replace(' ', "");
    let fits = |id: &&&str| {
        let starts = id.match_indices(char::is_uppercase).map(|(at, _)| at);
        let ends = starts.clone().skip(1).chain([id.len()]);
        starts.zip(ends).all(|(start, end)| subject.contains(&id[start..end].to_lowercase()))
    };
    match listed.iter().filter(fits).collect::<Vec<_>>()[..] {
        [only] => Some(only),
        _ => None,
    }
}
