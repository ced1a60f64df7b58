//! Turns a deployment's log into the events that the engine takes.
//!
//! `lines` undoes what terminals and runners did to the text. `layouts` and `sentences` read rows from it, `order` puts
//! those in time, and `attempts` shares them out among deployments. `standing` drops those that a later one
//! replaced, and `story` writes the first failed one as events.

mod deployments;
mod destination;
mod failures;
mod layouts;
mod lines;
mod order;
mod other_errors;
mod owners;
mod phases;
mod repeats;
mod row;
mod sentences;
mod standing;
mod story;
#[cfg(test)]
mod tests;
mod words;

use std::collections::HashMap;

use deployments::Deployment;
use lines::Log;
use row::Row;
pub use story::Story;
pub use words::looks_nested;

use crate::model::StackId;

pub const MAX_LINES: usize = 1_000_000;

pub enum Conclusion {
    /// The first deployment that failed and was not put right later.
    Failure(Box<Story>),
    Success(Success),
}

pub struct Success {
    /// The last stack that was deployed.
    pub stack: StackId,
    pub notes: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum CannotTell {
    #[error("it shows neither a failure nor a success of CloudFormation")]
    Neither,
    #[error("line {0} tells of a failure, in a layout that is not known")]
    UnknownLayout(usize),
    #[error("each deployment that it shows succeeded, but line {0} tells of another error")]
    OtherError(usize),
    #[error("it ends before a deployment does")]
    Unfinished,
    #[error("it is over the limit of {MAX_LINES} lines")]
    TooLong,
}

pub fn read(text: &str) -> Result<Conclusion, CannotTell> {
    let log = lines::clean(text).ok_or(CannotTell::TooLong)?;
    let (rows, is_read) = scan(&log.lines);
    let unread_failure =
        (0..log.lines.len()).find(|&line| !is_read[line] && words::has_failed_status(&log.lines[line]));
    let (standing, replaced) = standing::divide(deployments::of(order::in_time(rows)), &log);
    let (failed, others): (Vec<Deployment>, Vec<Deployment>) = standing.into_iter().partition(Deployment::has_failed);
    let mut failed = failed.into_iter();
    match (failed.next().map(|first| Story::of(first, failed.as_slice(), &log.lines)), unread_failure) {
        // What could not be read may be the cause, and no answer is better than a wrong one.
        (Some(story), _) if story.has_reason || unread_failure.is_none() => Ok(Conclusion::Failure(Box::new(story))),
        (_, Some(line)) => Err(CannotTell::UnknownLayout(line + 1)),
        (_, None) => success(&others, &replaced, &log, &is_read).map(Conclusion::Success),
    }
}

/// Also gives, for each line, whether a reader took it.
fn scan(lines: &[String]) -> (Vec<Row>, Vec<bool>) {
    let (mut rows, mut is_read) = (Vec::new(), vec![false; lines.len()]);
    let mut at = 0;
    while at < lines.len() {
        let Some(read) = layouts::read(&lines[at..]) else {
            at += 1;
            continue;
        };
        rows.extend(read.rows.into_iter().map(|row| Row { line: at, ..row }));
        let end = lines.len().min(at + read.lines.max(1));
        is_read[at..end].fill(true);
        at = end;
    }
    (rows, is_read)
}

/// `standing` holds no failure. A log passes only if each of those succeeded, none is missing and no other step failed.
fn success(
    standing: &[Deployment],
    replaced: &[Deployment],
    log: &Log,
    is_read: &[bool],
) -> Result<Success, CannotTell> {
    let last = standing.iter().max_by_key(|attempt| attempt.succeeded_at).ok_or(CannotTell::Neither)?;
    if standing.iter().any(|attempt| attempt.succeeded_at.is_none()) {
        return Err(CannotTell::Unfinished);
    }
    if let Some(line) = other_errors::first(log, is_read, standing.iter().chain(replaced).collect()) {
        return Err(CannotTell::OtherError(line + 1));
    }
    if stops_before_its_last_stack(standing, replaced, log) {
        return Err(CannotTell::Unfinished);
    }
    Ok(Success {
        stack: last.stack(&log.lines),
        notes: standing.iter().filter_map(Deployment::failed_deletes).take(3).collect(),
    })
}

/// The CDK counts its stacks, so each `[1/3]` must have its `[2/3]`. It prints no count for a stack that it skips.
fn stops_before_its_last_stack(standing: &[Deployment], replaced: &[Deployment], log: &Log) -> bool {
    let count = |attempts: &[Deployment]| {
        let mut counts: HashMap<(usize, usize), usize> = HashMap::new();
        for position in attempts.iter().flat_map(|it| &it.rows).filter_map(|row| row.tool_details.as_ref()?.position) {
            *counts.entry(position).or_default() += 1;
        }
        counts
    };
    let (standing, replaced) = (count(standing), count(replaced));
    let in_all = |position| [&standing, &replaced].iter().filter_map(|counts| counts.get(&position)).sum::<usize>();
    let is_cut_short = standing.iter().any(|(&(nth, total), &times)| nth < total && in_all((nth + 1, total)) < times);
    is_cut_short && !log.lines.iter().any(|line| line.ends_with("stack has no resources, skipping deployment."))
}
