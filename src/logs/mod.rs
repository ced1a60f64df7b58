//! Turns a deployment's log into the events that the engine takes.
//!
//! `lines` undoes what terminals and runners did to the text. `layouts` and `sentences` read rows from it, `order` puts
//! those in time, and `attempts` shares them out among deployments. `story` writes the failed one as events.

mod attempts;
mod failures;
mod layouts;
mod lines;
mod order;
mod owners;
mod phases;
mod repeats;
mod row;
mod sentences;
mod story;
#[cfg(test)]
mod tests;
mod words;

use attempts::Attempt;
use row::Row;
pub use story::Story;
pub use words::looks_nested;

use crate::model::StackId;

pub const MAX_LINES: usize = 1_000_000;

pub enum Told {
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
    #[error("a deployment succeeded, but line {0} has an error after it")]
    LaterError(usize),
    #[error("it ends before a deployment does")]
    Unfinished,
    #[error("it is over the limit of {MAX_LINES} lines")]
    TooLong,
}

pub fn read(text: &str) -> Result<Told, CannotTell> {
    let lines = lines::clean(text).ok_or(CannotTell::TooLong)?;
    let (rows, unread_failure) = scan(&lines);
    let attempts = attempts::standing(order::in_time(rows));
    let (failed, others): (Vec<Attempt>, Vec<Attempt>) = attempts.into_iter().partition(Attempt::has_failed);
    let mut failed = failed.into_iter();
    match (failed.next().map(|first| Story::of(first, failed.as_slice(), &lines)), unread_failure) {
        // What could not be read may be the cause, and no answer is better than a wrong one.
        (Some(story), _) if story.has_reason || unread_failure.is_none() => Ok(Told::Failure(Box::new(story))),
        (_, Some(line)) => Err(CannotTell::UnknownLayout(line + 1)),
        (_, None) => success(&others, &lines).map(Told::Success),
    }
}

/// Also gives the first line that has a failed status and that no reader took.
fn scan(lines: &[String]) -> (Vec<Row>, Option<usize>) {
    let (mut rows, mut unread_failure) = (Vec::new(), None);
    let mut at = 0;
    while at < lines.len() {
        let Some(read) = layouts::read(&lines[at..]) else {
            unread_failure = unread_failure.or(words::has_failed_status(&lines[at]).then_some(at));
            at += 1;
            continue;
        };
        rows.extend(read.rows.into_iter().map(|row| Row { line: at, ..row }));
        at += read.lines.max(1);
    }
    (rows, unread_failure)
}

fn success(attempts: &[Attempt], lines: &[String]) -> Result<Success, CannotTell> {
    let last = attempts.iter().max_by_key(|attempt| attempt.succeeded_at);
    let Some((last, succeeded_at)) = last.and_then(|last| Some((last, last.succeeded_at?))) else {
        return Err(if attempts.iter().all(|it| it.rows.is_empty()) {
            CannotTell::Neither
        } else {
            CannotTell::Unfinished
        });
    };
    if attempts.iter().any(|attempt| attempt.succeeded_at.is_none()) {
        return Err(CannotTell::Unfinished);
    }
    if let Some(line) = (succeeded_at + 1..lines.len()).find(|&line| words::tells_of_an_error(&lines[line])) {
        return Err(CannotTell::LaterError(line + 1));
    }
    Ok(Success {
        stack: last.stack(lines),
        notes: attempts.iter().filter_map(Attempt::failed_deletes).take(3).collect(),
    })
}
