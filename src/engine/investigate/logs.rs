//! Reads a custom resource handler's log.

use std::ops::Range;

use chrono::TimeDelta;

use crate::diagnosis::Resource;
use crate::model::Time;
use crate::ports::{CallResult, Evidence};
use crate::services::{LogDetail, log_summary};
use crate::text::Unmasked;

/// Allows for the difference between Lambda's clock and CloudFormation's.
const MARGIN: TimeDelta = TimeDelta::seconds(30);

pub async fn evidence(
    sources: &impl Evidence,
    resource: &Resource,
    group: &str,
    period: Range<Time>,
    detail: LogDetail,
) -> CallResult<Vec<String>> {
    let lines = sources.log_lines(resource.stack.region(), group, period.start - MARGIN, period.end + MARGIN).await?;
    if lines.is_empty() {
        return Ok(vec![format!("{group} has nothing from that time: the handler did not run, or logs elsewhere.")]);
    }
    let lines: Vec<&str> = lines.iter().map(Unmasked::expose).collect();
    Ok(log_summary::summarize(&lines, detail))
}
