//! Finds the log group of the Lambda function behind a custom resource.

use crate::diagnosis::Resource;
use crate::model::is_custom_resource;
use crate::text::{Masked, Unmasked};

/// Returns the log group of a custom resource's handler. A log group in the reason is preferred to the function in the
/// service token, because the CDK's provider framework names the real handler's log group there.
pub fn log_group(resource: &Resource, reason: &Unmasked) -> Option<Masked> {
    if !is_custom_resource(&resource.resource_type) {
        return None;
    }
    let in_reason =
        reason.expose().split_once("Logs: /aws/lambda/").and_then(|(_, rest)| rest.split_whitespace().next());
    let in_token = || resource.handler.as_ref()?.expose().split_once(":function:")?.1.split(':').next();
    in_reason.or_else(in_token).map(|function| Masked::new(&format!("/aws/lambda/{function}")))
}
