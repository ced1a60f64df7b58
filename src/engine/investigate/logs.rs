//! Reads a custom resource handler's log.

use std::ops::Range;

use chrono::TimeDelta;

use crate::diagnosis::Resource;
use crate::model::Time;
use crate::ports::{CallResult, Evidence, LogLocation};
use crate::services::{LogDetail, LogEvent, lambda, log_summary};
use crate::text::Unmasked;

/// Allows for the difference between Lambda's clock and CloudFormation's.
const MARGIN: TimeDelta = TimeDelta::seconds(30);

/// Returns no events if the resource has no handler whose function is known.
pub async fn handler_log(
    sources: &impl Evidence,
    resource: &Resource,
    reason: &Unmasked,
    period: Range<Time>,
) -> CallResult<Vec<LogEvent>> {
    let (Some(function), Some(group)) = (lambda::function_of(resource, reason), lambda::log_group(resource, reason))
    else {
        return Ok(Vec::new());
    };
    let log = LogLocation { region: resource.stack.region(), group: &group, stream: None };
    let mut events = sources.log_events(log, period).await?;
    lambda::keep_events_of(function, &group, &mut events);
    Ok(events)
}

pub async fn evidence(
    sources: &impl Evidence,
    resource: &Resource,
    reason: &Unmasked,
    period: Range<Time>,
    detail: LogDetail,
) -> CallResult<Vec<String>> {
    let Some(group) = lambda::log_group(resource, reason) else { return Ok(Vec::new()) };
    let events = handler_log(sources, resource, reason, period.start - MARGIN..period.end + MARGIN).await?;
    if events.is_empty() {
        return Ok(vec![format!("{group} has nothing from that time: the handler did not run, or logs elsewhere.")]);
    }
    Ok(log_summary::summarize(&events, detail))
}
