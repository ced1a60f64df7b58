//! The Lambda function behind a custom resource.

use crate::diagnosis::Resource;
use crate::model::is_custom_resource;

/// The CDK's provider framework names the real handler's log group in the reason.
pub fn log_group(resource: &Resource, reason: &str) -> Option<String> {
    if !is_custom_resource(&resource.resource_type) {
        return None;
    }
    let in_reason = reason.split_once("Logs: /aws/lambda/").and_then(|(_, rest)| rest.split_whitespace().next());
    let in_token = || resource.handler.as_ref()?.split_once(":function:")?.1.split(':').next();
    in_reason.or_else(in_token).map(|function| format!("/aws/lambda/{function}"))
}
