//! Summarizes a log as the errors that are recognized in it or, on request, as whole lines.

use super::log_errors;
use crate::model::Time;
use crate::text::{Masked, Unmasked, counted};

const MAX_LINES: usize = 5;
const ERROR_WORDS: [&str; 8] = ["error", "exception", "traceback", "timed out", "timeout", "fail", "denied", "fatal"];
const LAMBDA_PLATFORM_PREFIXES: [&str; 4] = ["START ", "END ", "REPORT ", "INIT_START "];
const RESPONSE_HOST: &str = "cloudformation-custom-resource-response";
const UNREACHABLE: [&str; 4] = ["max retries exceeded", "timed out", "etimedout", "enotfound"];
const NO_REPLY: &str = "the handler could not connect to S3 to send its answer";
/// Words that mark a logged request or reply. Such lines are never quoted, because they hold the response URL and the
/// resource's properties.
const REQUEST_DUMP: [&str; 5] =
    ["responseurl", RESPONSE_HOST, "resourceproperties", "x-amz-signature", "logicalresourceid"];

/// One event of CloudWatch Logs.
#[derive(Clone, Debug)]
pub struct LogEvent {
    pub time: Time,
    pub stream: String,
    pub text: Unmasked,
}

/// How much of a handler's or a container's log a report may quote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogDetail {
    RecognizedErrors,
    /// The lines are masked, but a secret that has no label and no known shape gets through.
    WholeLines,
}

pub fn summarize<'a>(events: impl IntoIterator<Item = &'a LogEvent>, detail: LogDetail) -> Vec<String> {
    let lines: Vec<&str> = events.into_iter().map(|event| event.text.expose()).collect();
    match detail {
        LogDetail::RecognizedErrors => recognized_errors(&lines),
        LogDetail::WholeLines => whole_lines(&lines),
    }
}

/// True if the line has a custom resource's response URL, with the signature that makes it usable.
pub fn has_response_url(line: &str) -> bool {
    line.contains(RESPONSE_HOST) && line.contains("Signature=")
}

/// Returns the last few distinct errors, in the order of the log.
fn recognized_errors(lines: &[&str]) -> Vec<String> {
    let errors_in =
        |line: &&str| if is_failed_reply(line) { vec![NO_REPLY.into()] } else { log_errors::recognize(line) };
    let mut errors: Vec<String> = Vec::new();
    for error in lines.iter().rev().flat_map(|line| errors_in(line).into_iter().rev()) {
        if !errors.contains(&error) {
            errors.insert(0, error);
        }
        if errors.len() == MAX_LINES {
            break;
        }
    }
    if errors.is_empty() {
        let length = counted(lines.len(), "line");
        return vec![format!("Its log has {length} from that time, with no error that cfn-medic recognizes.")];
    }
    errors.iter().map(|error| format!("Its log shows: {error}.")).collect()
}

/// Returns the last few lines that mention an error or, if none does, the last few lines that the handler wrote.
fn whole_lines(lines: &[&str]) -> Vec<String> {
    let mut chosen: Vec<usize> = (0..lines.len()).collect();
    if has_request_over_several_lines(lines) {
        // Log streams are interleaved, so any continuation line could be part of the request. All are dropped.
        chosen.retain(|&at| !is_continuation(lines[at]));
    }
    chosen.retain(|&at| is_failed_reply(lines[at]) || !mentions(lines[at], &REQUEST_DUMP));
    let mentions_error = |&at: &usize| is_failed_reply(lines[at]) || mentions(lines[at], &ERROR_WORDS);
    if chosen.iter().any(mentions_error) {
        chosen.retain(mentions_error);
    } else {
        chosen.retain(|&at| !LAMBDA_PLATFORM_PREFIXES.iter().any(|prefix| lines[at].starts_with(prefix)));
    }
    chosen.dedup_by_key(|at| lines[*at]);
    // A label such as `password:` at the end of a line masks the start of the next line. The prefix is removed so that
    // the message is masked, and not its timestamp.
    let messages: Vec<&str> = lines.iter().map(|line| without_lambdas_prefix(line)).collect();
    let quote = |&at: &usize| {
        // The error for a reply that cannot be sent holds the response URL, so it is paraphrased and not quoted.
        if is_failed_reply(lines[at]) {
            format!("Its log shows: {NO_REPLY}.")
        } else {
            format!("Log: {}", Masked::line_of(&messages, at))
        }
    };
    chosen[chosen.len().saturating_sub(MAX_LINES)..].iter().map(quote).collect()
}

/// Removes the prefix that Lambda's runtimes put before a message: the time, the request id and the level, each
/// followed by a tab.
fn without_lambdas_prefix(line: &str) -> &str {
    let fields: Vec<&str> = line.splitn(4, '\t').collect();
    match fields[..] {
        [first, second, _, message] if [first, second].iter().any(|field| field.parse::<Time>().is_ok()) => message,
        _ => line,
    }
}

fn is_failed_reply(line: &str) -> bool {
    line.contains(RESPONSE_HOST) && mentions(line, &UNREACHABLE)
}

fn mentions(line: &str, words: &[&str]) -> bool {
    let line = line.to_lowercase();
    words.iter().any(|word| line.contains(word))
}

/// True if a request was pretty-printed into the log. Each of its lines is then a separate log event, and most of them
/// have no word that marks them as part of the request.
fn has_request_over_several_lines(lines: &[&str]) -> bool {
    let is_request = |line: &&str| mentions(line, &REQUEST_DUMP) && !is_failed_reply(line);
    lines.windows(2).any(|pair| is_continuation(pair[1]) && pair.iter().any(is_request))
}

fn is_continuation(line: &str) -> bool {
    line.starts_with([' ', '\t', '"', '\'', '}', ']']) || ["{", "["].contains(&line.trim_end())
}
