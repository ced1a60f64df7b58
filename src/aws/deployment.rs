//! Lets the command line find cfn-medic's own ledger and read its log.

use super::{Aws, failed};
use crate::model::Time;
use crate::ports::CallResult;

impl Aws {
    /// Returns the value of a stack's output, or `None` if the stack or the output does not exist.
    pub async fn output(&self, region: &str, stack: &str, key: &str) -> CallResult<Option<String>> {
        let request = self.cloudformation(region, "DescribeStacks").await.describe_stacks().stack_name(stack);
        let described = match request.send().await.map_err(failed("DescribeStacks")) {
            Err(error) if error.is_about_a_missing_stack() => return Ok(None),
            described => described?,
        };
        let mut outputs = described.stacks().iter().flat_map(aws_sdk_cloudformation::types::Stack::outputs);
        Ok(outputs.find(|output| output.output_key() == Some(key)).and_then(|output| output.output_value.clone()))
    }

    pub fn with_ledger(self, table: String) -> Self {
        Self { table, ..self }
    }

    /// Calls `take` with the time and the text of each line that matches `pattern`. Only one result page is in memory
    /// at a time.
    pub async fn each_log_line(
        &self,
        region: &str,
        group: &str,
        pattern: &str,
        since: Time,
        mut take: impl FnMut(Time, &str),
    ) -> CallResult<()> {
        let mut next = None;
        loop {
            let client = self.client(region, "FilterLogEvents", aws_sdk_cloudwatchlogs::Client::new).await;
            let request = client.filter_log_events().log_group_name(group).filter_pattern(pattern);
            let request = request.start_time(since.timestamp_millis()).set_next_token(next);
            let output = request.send().await.map_err(failed("FilterLogEvents"))?;
            for event in output.events() {
                let time = event.timestamp().and_then(Time::from_timestamp_millis).unwrap_or_default();
                take(time, event.message().unwrap_or_default());
            }
            next = output.next_token.filter(|token| !token.is_empty());
            if next.is_none() {
                return Ok(());
            }
        }
    }
}
