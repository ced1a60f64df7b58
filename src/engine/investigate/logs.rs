//! A custom resource's handler, in its own words.

use chrono::TimeDelta;

use crate::diagnosis::Resource;
use crate::model::Time;
use crate::ports::{Called, Evidence};
use crate::text::{Masked, Unmasked};

const MAX_LINES: usize = 5;
/// Covers the difference between Lambda's clock and CloudFormation's.
const MARGIN: TimeDelta = TimeDelta::seconds(30);
const TROUBLE: [&str; 8] = ["error", "exception", "traceback", "timed out", "timeout", "fail", "denied", "fatal"];
const LAMBDA_OWN: [&str; 4] = ["START ", "END ", "REPORT ", "INIT_START "];
const RESPONSE_HOST: &str = "cloudformation-custom-resource-response";
const UNREACHABLE: [&str; 4] = ["max retries exceeded", "timed out", "etimedout", "enotfound"];
const NO_REPLY: &str = "(error) The handler could not connect to S3 to send its answer.";
/// Handlers log their whole request and reply, which hold the response URL and the resource's properties.
const REQUEST_DUMP: [&str; 5] =
    ["responseurl", RESPONSE_HOST, "resourceproperties", "x-amz-signature", "logicalresourceid"];

pub async fn relevant_lines(
    sources: &impl Evidence,
    resource: &Resource,
    group: &str,
    until: Time,
) -> Called<Vec<String>> {
    let lines = sources.log_lines(resource.stack.region(), group, resource.began - MARGIN, until + MARGIN).await?;
    if lines.is_empty() {
        return Ok(vec![format!("{group} has nothing from that time: the handler did not run, or logs elsewhere.")]);
    }
    // The error for a reply that cannot be sent quotes the URL, so it is retold and not quoted.
    let retell = |line| if mentions(line, &[RESPONSE_HOST]) && mentions(line, &UNREACHABLE) { NO_REPLY } else { line };
    let mut lines: Vec<&str> = lines.iter().map(Unmasked::expose).map(retell).collect();
    if has_request_over_several_lines(&lines) {
        // Streams are interleaved, so there is no telling which of these lines are the request's.
        lines.retain(|line| !is_continuation(line));
    }
    lines.retain(|line| !mentions(line, &REQUEST_DUMP));
    if lines.iter().any(|line| mentions(line, &TROUBLE)) {
        lines.retain(|line| mentions(line, &TROUBLE));
    } else {
        lines.retain(|line| !LAMBDA_OWN.iter().any(|prefix| line.starts_with(prefix)));
    }
    lines.dedup();
    let last = &lines[lines.len().saturating_sub(MAX_LINES)..];
    Ok(last.iter().map(|line| format!("Log: {}", Masked::new(line))).collect())
}

fn mentions(line: &str, words: &[&str]) -> bool {
    let line = line.to_lowercase();
    words.iter().any(|word| line.contains(word))
}

/// Each line of a pretty-printed request is a log event of its own, and most do not say what they belong to.
fn has_request_over_several_lines(lines: &[&str]) -> bool {
    let is_spread = |pair: &[&str]| is_continuation(pair[1]) && pair.iter().any(|line| mentions(line, &REQUEST_DUMP));
    lines.windows(2).any(is_spread)
}

fn is_continuation(line: &str) -> bool {
    line.starts_with([' ', '\t', '"', '\'', '}', ']']) || ["{", "["].contains(&line.trim_end())
}
