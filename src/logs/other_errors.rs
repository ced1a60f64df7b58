//! Finds a step that failed outside the deployments that a log shows, and which may have kept a stack from being deployed.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::attempts::Attempt;
use super::lines::Log;
use super::words;

/// How a tool or a shell begins the line on which it gives up.
#[rustfmt::skip]
const GIVING_UP: [&str; 16] = [
    "Error: ", "An error occurred", "Unable to locate credentials", "fatal: ", "npm ERR!", "npm error", "make: ***",
    "Traceback (most recent", "Killed", "Terminated", "Finished: FAILURE", "Finished: ABORTED", "❌", "✘", "🛑", "Aborted",
];
/// What a runner, a shell or the CDK says when a step ends badly, in lower case.
const BAD_ENDINGS: [&str; 6] = [
    "job failed",
    "state: failed",
    "command not found",
    "operation was canceled",
    "did not exit successfully",
    "terminal (tty) is not attached",
];
/// A test's name or a compiler's output can hold these too, so they count only between and after the deployments.
const ERROR_WORDS: [&str; 10] =
    ["error", "err", "failed", "failure", "fatal", "denied", "aborted", "canceled", "cancelled", "killed"];
/// How a script or a runner reports that a command failed, without a cause of its own.
const AFTERMATH: [&str; 5] = ["exit", "retry", "attempt", "npm err", "make: ***"];

static BAD_EXIT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\bexit(?:ed with| code| status)(?: code| status)?:? [1-9]").expect("it is compiled in and tested")
});

/// The number of the first such line. `is_read` marks the lines that the attempts already account for.
///
/// Each attempt that failed has been put right by a later one, so its own errors do not count.
pub fn first(log: &Log, is_read: &[bool], mut attempts: Vec<&Attempt>) -> Option<usize> {
    attempts.sort_by_key(|attempt| attempt.first_line);
    let mut attempts = attempts.into_iter().peekable();
    let (mut latest, mut running_until) = (None, None);
    for (number, line) in log.lines.iter().enumerate().filter(|&(number, _)| !is_read[number]) {
        while let Some(attempt) = attempts.next_if(|attempt| attempt.first_line <= number) {
            running_until = running_until.max(Some(attempt.last_line()));
            latest = Some(attempt);
        }
        let is_outside_deployments = running_until.is_some_and(|last_line| number > last_line);
        let is_error = log.marked_errors.contains(&number)
            || says_that_a_step_failed(line)
            || (is_outside_deployments && mentions_an_error(line));
        let is_excused =
            |failed: &Attempt| failed.has_failed() && (number <= failed.last_line() || is_aftermath_of(failed, line));
        if is_error && !latest.is_some_and(is_excused) {
            return Some(number);
        }
    }
    None
}

fn says_that_a_step_failed(line: &str) -> bool {
    // An indented error is one that a test or a tool is quoting. The CDK and Terraform indent their own a little.
    let text = line.strip_prefix("│ ").or(line.strip_prefix(' ')).unwrap_or(line);
    let first_word = text.split([' ', '[']).next().unwrap_or_default();
    let is_exception = first_word.ends_with("Error:") || first_word.ends_with("Exception:");
    // Scripts ask for a stack to learn whether they must create it.
    let is_a_probe = text.contains("DescribeStacks operation") && text.contains("does not exist");
    let lower = line.to_lowercase();
    ((is_exception || GIVING_UP.iter().any(|start| text.starts_with(start))) && !is_a_probe)
        || BAD_ENDINGS.iter().any(|ending| lower.contains(ending))
        || (lower.contains("exit") && BAD_EXIT.is_match(&lower))
}

fn mentions_an_error(line: &str) -> bool {
    let lower = line.to_lowercase();
    let words: Vec<&str> =
        lower.split([' ', '\t', '[', ']']).map(|word| word.trim_end_matches([':', '.', ',', '!'])).collect();
    let is_none = |word: Option<&&str>| word.is_some_and(|word| ["0", "no"].contains(word));
    let is_sign = |at: usize| {
        // A summary such as "12 passed, 0 failed" or "failed: 0" tells of none.
        ERROR_WORDS.contains(&words[at]) && !is_none(words[..at].last()) && words.get(at + 1) != Some(&"0")
    };
    (0..words.len()).any(is_sign)
        || line.contains(['❌', '✖', '✘', '🛑'])
        || line.contains("Error: ")
        || lower.contains("timed out")
        || words::first_status(line).is_some_and(|status| status.contains("ROLLBACK"))
}

/// Whether the line only repeats the failure, or says that its command failed.
fn is_aftermath_of(failed: &Attempt, line: &str) -> bool {
    let lower = line.to_lowercase();
    let names_the_stack = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').any(|word| word == failed.name);
    let quotes_the_reason = failed.first_reason.as_ref().is_some_and(|reason| line.contains(reason));
    names_the_stack
        || quotes_the_reason
        || lower.trim() == "error:"
        || AFTERMATH.iter().any(|words| lower.contains(words))
}
