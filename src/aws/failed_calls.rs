//! Implements the `FailedCalls` port, which searches CloudTrail for calls that returned an error.

use aws_sdk_cloudtrail::primitives::DateTime;
use aws_sdk_cloudtrail::types::{Event, LookupAttribute, LookupAttributeKey};
use serde_json::Value;

use super::{Aws, failed, time};
use crate::model::Time;
use crate::ports::{CallResult, FailedCall, FailedCalls};
use crate::text::Masked;

/// The most result pages that are read. Each holds 50 events, newest first. CloudTrail cannot filter by error, and
/// allows only two requests a second.
const MAX_PAGES: usize = 5;
const CLOUDFORMATION: &str = "cloudformation.amazonaws.com";

impl FailedCalls for Aws {
    async fn failed_calls(
        &self,
        region: &str,
        user: Option<&str>,
        from: Time,
        to: Time,
    ) -> CallResult<Vec<FailedCall>> {
        let by_user = user.and_then(|user| {
            LookupAttribute::builder().attribute_key(LookupAttributeKey::Username).attribute_value(user).build().ok()
        });
        let (mut calls, mut next) = (Vec::new(), None);
        for _ in 0..MAX_PAGES {
            let client = self.client(region, "LookupEvents", aws_sdk_cloudtrail::Client::new).await;
            let request = client
                .lookup_events()
                .set_lookup_attributes(by_user.clone().map(|attribute| vec![attribute]))
                .start_time(DateTime::from_secs(from.timestamp()))
                .end_time(DateTime::from_secs(to.timestamp()));
            let output = request.set_next_token(next).send().await.map_err(failed("LookupEvents"))?;
            calls.extend(output.events().iter().filter_map(failed_call));
            next = output.next_token;
            if next.is_none() {
                break;
            }
        }
        Ok(calls)
    }
}

fn failed_call(event: &Event) -> Option<FailedCall> {
    let record: Value = serde_json::from_str(event.cloud_trail_event()?).ok()?;
    let caller = &record["userIdentity"];
    Some(FailedCall {
        service: Masked::name(event.event_source()?.split('.').next()?),
        name: Masked::name(event.event_name()?),
        time: time(event.event_time()?),
        code: Masked::name(record["errorCode"].as_str()?),
        message: record["errorMessage"].as_str().unwrap_or_default().into(),
        request_id: record["requestID"].as_str().map(Masked::name),
        role: caller["sessionContext"]["sessionIssuer"]["arn"].as_str().map(Masked::new),
        is_by_cloudformation: caller["invokedBy"] == CLOUDFORMATION || record["userAgent"] == CLOUDFORMATION,
        is_read_only: event.read_only() == Some("true"),
    })
}
