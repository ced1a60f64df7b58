//! Builds links to the AWS console. There is no link for a partition whose console address is not known.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::model::StackId;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');

/// Returns the link to a service's console home, in the stack's region.
pub fn home(id: &StackId, service: &str) -> Option<String> {
    // Only an ARN shows the partition.
    id.known_arn()?;
    let region = id.region();
    let host = match id.partition() {
        "aws" => format!("{region}.console.aws.amazon.com"),
        "aws-us-gov" => "console.amazonaws-us-gov.com".to_owned(),
        "aws-cn" => "console.amazonaws.cn".to_owned(),
        _ => return None,
    };
    Some(format!("https://{host}/{service}/home?region={region}"))
}

pub fn stack_tab(id: &StackId, tab: &str) -> Option<String> {
    let arn = utf8_percent_encode(id.known_arn()?, ESCAPED);
    Some(format!("{}#/stacks/{tab}?stackId={arn}", home(id, "cloudformation")?))
}

/// Returns the link to a log group, in the partition and region of `stack`.
pub fn log_group(stack: &StackId, group: &str) -> Option<String> {
    // The CloudWatch console wants the name encoded twice, and then `$` for each `%`.
    let group = utf8_percent_encode(group, ESCAPED).to_string().replace('%', "$25");
    Some(format!("{}#logsV2:log-groups/log-group/{group}", home(stack, "cloudwatch")?))
}
