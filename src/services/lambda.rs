//! Finds the log of the Lambda function behind a custom resource.

use super::LogEvent;
use crate::diagnosis::Resource;
use crate::model::is_custom_resource;
use crate::text::{Masked, Unmasked};

const DEFAULT_LOG_GROUPS: &str = "/aws/lambda/";

/// Returns the name of a custom resource's handler. A function in the reason is preferred to the one in the service
/// token, because the CDK's provider framework names the real handler there.
pub fn function_of<'a>(resource: &'a Resource, reason: &'a Unmasked) -> Option<&'a str> {
    if !is_custom_resource(&resource.resource_type) {
        return None;
    }
    let in_reason =
        reason.expose().split_once("Logs: /aws/lambda/").and_then(|(_, rest)| rest.split_whitespace().next());
    in_reason.or_else(|| resource.handler.as_ref()?.function())
}

/// Returns the log group of a custom resource's handler: the one that was looked up, or else Lambda's default.
pub fn log_group(resource: &Resource, reason: &Unmasked) -> Option<Masked> {
    let function = function_of(resource, reason)?;
    Some(resource.log_group.clone().unwrap_or_else(|| Masked::new(&format!("{DEFAULT_LOG_GROUPS}{function}"))))
}

/// Drops what other functions logged. They can share a group that is not the default, and Lambda then puts each
/// function's name in the names of its streams.
pub fn keep_events_of(function: &str, group: &str, events: &mut Vec<LogEvent>) {
    if group.strip_prefix(DEFAULT_LOG_GROUPS) != Some(function) {
        let mark = format!("/{function}[");
        events.retain(|event| event.stream.contains(&mark));
    }
}
