//! The handler of a custom resource, as the resource's properties name it.

use chrono::TimeDelta;
use serde::Deserialize;
use serde_json::Value;

use crate::text::Unmasked;

/// CloudFormation's default `ServiceTimeout`, which is also the longest.
const DEFAULT_TIMEOUT: TimeDelta = TimeDelta::hours(1);

#[derive(Clone, Debug)]
pub struct Handler {
    /// The `ServiceToken`, which is the ARN of a Lambda function or of an SNS topic.
    pub token: Unmasked,
    /// How long CloudFormation waits for an answer.
    pub timeout: TimeDelta,
}

impl Handler {
    pub fn in_properties(json: &str) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct HandlerProperties {
            service_token: String,
            #[serde(default)]
            service_timeout: Value,
        }
        let HandlerProperties { service_token, service_timeout } = serde_json::from_str(json).ok()?;
        // Events write numbers as strings only sometimes.
        let seconds = service_timeout.as_i64().or_else(|| service_timeout.as_str()?.parse().ok());
        let timeout = seconds.and_then(TimeDelta::try_seconds).unwrap_or(DEFAULT_TIMEOUT);
        Some(Self { token: service_token.into(), timeout: timeout.clamp(TimeDelta::zero(), DEFAULT_TIMEOUT) })
    }

    /// Returns the function's name, without any version or alias. Returns `None` for a topic.
    pub fn function(&self) -> Option<&str> {
        self.token.expose().split_once(":function:")?.1.split(':').next()
    }

    pub fn account(&self) -> Option<&str> {
        self.token.expose().split(':').nth(4)
    }
}
