//! Finds a step that failed outside the deployments that a log shows, and which may have kept a stack from being deployed.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::deployments::Deployment;
use super::lines::Log;
use super::words;

/// How a tool, a shell or a runner begins the line on which it gives up.
#[rustfmt::skip]
const GIVING_UP: [&str; 30] = [
    "Error: ", "Error when ", "ERROR: ", "FATAL ERROR", "fatal: ", "Traceback (most recent", "Killed", "Terminated",
    "Aborted", "^C", "❌", "✖", "✘", "🛑", "An error occurred", "aws: ", "Unable to locate credentials",
    "Unable to upload artifact", "Invalid template path", "Could not connect to the endpoint", "[Error at ",
    "No stacks match", "Need to perform AWS calls", "Unable to resolve AWS", "npm ERR!", "npm error", "make: ***",
    "Finished: FAILURE", "Finished: ABORTED", "Finished: UNSTABLE",
];
/// What they say anywhere in a line when a step ends badly or runs out of time, in lower case.
#[rustfmt::skip]
const BAD_ENDINGS: [&str; 20] = [
    "job failed", "build failed", "build failure", "build as failure", "command failed", "did not exit successfully",
    "state: failed", "state: fault", "state: stopped", "state: timed_out", "operation was canceled", "has been terminated",
    "too long with no output", "exceeded the maximum execution time", "timeout has been exceeded", "log exceeded limit",
    "command not found", "segmentation fault", "serverless error -", "terminal (tty) is not attached",
];
/// A test's name or a compiler's output can hold these too, so they count only between and after the deployments.
#[rustfmt::skip]
const ERROR_WORDS: [&str; 15] = [
    "error", "err", "fail", "failed", "failing", "failure", "fatal", "denied", "invalid", "expired", "aborted", "canceled",
    "cancelled", "killed", "timeout",
];
#[rustfmt::skip]
const ERROR_PHRASES: [&str; 9] = [
    "timed out", "rolled back", "could not ", "unable to ", "no such file", ": not found", "unbound variable", "must be deployed via",
    "error: ",
];
/// How a tool, a script or a runner goes on about a failure, without a cause of its own.
const AFTERMATH: [&str; 8] =
    ["exit", "retry", "again", "attempt", "npm err", "make: ***", "view the full error", "leading up to the failure"];

/// An exit status other than 0, or a count of failed tests.
static BAD_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\bexit(?:ed with| code| status)(?: error)?(?: code| status)?:? [1-9]|\b[1-9]\d* failed\b")
        .expect("it is compiled in and tested")
});

/// The number of the first such line. `is_read` marks the lines that the attempts already account for.
///
/// Each attempt that failed has been put right by a later one, so its own errors do not count.
pub fn first(log: &Log, is_read: &[bool], mut attempts: Vec<&Deployment>) -> Option<usize> {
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
        let is_excused = |failed: &Deployment| {
            failed.has_failed() && (number <= failed.last_line() || is_aftermath_of(failed, line))
        };
        if is_error && !latest.is_some_and(is_excused) {
            return Some(number);
        }
    }
    None
}

fn says_that_a_step_failed(line: &str) -> bool {
    // Terraform draws a bar before its errors, and the CDK puts a space. Any further in, an error is being quoted.
    let text = line.strip_prefix("│ ").or(line.strip_prefix(' ')).unwrap_or(line);
    let first_word = text.split([' ', '[']).next().unwrap_or_default();
    let is_exception = first_word.ends_with("Error:") || first_word.ends_with("Exception:");
    // Scripts ask for a stack to learn whether they must create it. ESLint and pip go on after these two.
    let is_harmless = (text.contains("DescribeStacks operation") && text.contains("does not exist"))
        || text.contains("(0 errors")
        || text.contains("pip's dependency resolver");
    let lower = line.to_lowercase();
    ((is_exception || GIVING_UP.iter().any(|start| text.starts_with(start))) && !is_harmless)
        || BAD_ENDINGS.iter().any(|ending| lower.contains(ending))
        || ((lower.contains("exit") || lower.contains(" failed")) && BAD_NUMBER.is_match(&lower))
}

fn mentions_an_error(line: &str) -> bool {
    let lower = line.to_lowercase();
    // What is indented belongs to a list or a notice, such as a step's inputs or a service's functions.
    let is_aside = line.starts_with('\t') || line.starts_with("  ");
    let is_warning = lower.trim_start_matches(['#', '[']).starts_with("warn") || lower.starts_with("npm warn");
    let words: Vec<&str> =
        lower.split([' ', '\t', '[', ']']).map(|word| word.trim_end_matches([':', '.', ',', '!'])).collect();
    let is_sign = |at: usize| {
        // A summary such as "12 passed, 0 failed" or "failed: 0" tells of none.
        let before = words[..at].last().copied().unwrap_or_default();
        let is_counted = before.parse::<u32>().is_ok_and(|count| count > 0);
        let is_none = ["0", "no"].contains(&before) || words.get(at + 1) == Some(&"0");
        ERROR_WORDS.contains(&words[at]) && (is_counted || (!is_none && !is_aside))
    };
    let has_phrase = !is_aside && ERROR_PHRASES.iter().any(|phrase| lower.contains(phrase));
    let is_not_done = |status: &str| status.contains("ROLLBACK") || status.ends_with("IN_PROGRESS");
    (!is_warning && (has_phrase || (0..words.len()).any(is_sign)))
        || line.contains(['❌', '✖', '✘', '🛑'])
        || words::first_status(line).is_some_and(is_not_done)
}

/// Whether the line only repeats the failure, or says that its command failed.
fn is_aftermath_of(failed: &Deployment, line: &str) -> bool {
    let lower = line.to_lowercase();
    let names_the_stack = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').any(|word| word == failed.name);
    let quotes_the_reason = failed.first_reason.as_ref().is_some_and(|reason| line.contains(reason));
    names_the_stack
        || quotes_the_reason
        || lower.trim() == "error:"
        || AFTERMATH.iter().any(|words| lower.contains(words))
}
