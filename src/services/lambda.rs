//! The Lambda function behind a custom resource.

use crate::diagnosis::Resource;
use crate::model::is_custom_resource;
use crate::text::{Masked, Unmasked};

/// The CDK's provider framework names the real handler's log group in the reason.
pub fn log_group(resource: &Resource, reason: &Unmasked) -> Option<Masked> {
    if !is_custom_resource(&resource.resource_type) {
        return None;
    }
    let in_reason =
        reason.expose().split_once("Logs: /aws/lambda/").and_then(|(_, rest)| rest.split_whitespace().next());
    let in_token = || resource.handler.as_ref()?.expose().split_once(":function:")?.1.split(':').next();
    in_reason.or_else(in_token).map(|function| Masked::new(&format!("/aws/lambda/{function}")))
}
