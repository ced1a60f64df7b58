//! A custom resource's handler, in its own words.

use chrono::TimeDelta;

use crate::diagnosis::Resource;
use crate::model::Time;
use crate::ports::{Called, Sources};

const MAX_LINES: usize = 5;
/// Covers the difference between Lambda's clock and CloudFormation's.
const MARGIN: TimeDelta = TimeDelta::seconds(30);
const TROUBLE: [&str; 8] = ["error", "exception", "traceback", "timed out", "timeout", "fail", "denied", "fatal"];
const LAMBDA_OWN: [&str; 4] = ["START ", "END ", "REPORT ", "INIT_START "];
const RESPONSE_HOST: &str = "cloudformation-custom-resource-response";
const UNREACHABLE: [&str; 4] = ["max retries exceeded", "timed out", "etimedout", "enotfound"];
/// Handlers log their whole request and reply, which hold the response URL and the resource's properties.
const REQUEST_DUMP: [&str; 5] =
    ["responseurl", RESPONSE_HOST, "resourceproperties", "x-amz-signature", "logicalresourceid"];

pub async fn relevant_lines(
    sources: &impl Sources,
    resource: &Resource,
    group: &str,
    until: Time,
) -> Called<Vec<String>> {
    let mut lines = sources.log_lines(resource.stack.region(), group, resource.began - MARGIN, until + MARGIN).await?;
    if lines.is_empty() {
        return Ok(vec![format!("{group} has nothing from that time: the handler did not run, or logs elsewhere.")]);
    }
    let mentions = |line: &str, words: &[&str]| {
        let line = line.to_lowercase();
        words.iter().any(|word| line.contains(word))
    };
    // The error for a reply that cannot be sent quotes the URL, so it is retold and not quoted.
    for line in lines.iter_mut().filter(|line| mentions(line, &[RESPONSE_HOST]) && mentions(line, &UNREACHABLE)) {
        *line = "(error) The handler could not connect to S3 to send its answer.".into();
    }
    lines.retain(|line| !mentions(line, &REQUEST_DUMP));
    if lines.iter().any(|line| mentions(line, &TROUBLE)) {
        lines.retain(|line| mentions(line, &TROUBLE));
    } else {
        lines.retain(|line| !LAMBDA_OWN.iter().any(|prefix| line.starts_with(prefix)));
    }
    lines.dedup();
    Ok(lines[lines.len().saturating_sub(MAX_LINES)..].iter().map(|line| format!("Log: {line}")).collect())
}
