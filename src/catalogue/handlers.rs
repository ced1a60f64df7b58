//! The custom resource handlers that come with a framework, from `policies/handlers.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::{Reason, matches_type};
use crate::data;
use crate::model::is_custom_resource;
use crate::text::Unmasked;

/// These mark the end of a handler's error, where a stack trace or a pointer to its log begins.
const AFTER_THE_ERROR: [&str; 4] =
    [" Logs: ", "See the details in CloudWatch", "See details in CloudWatch", " at Object."];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Handlers {
    repeatable: Vec<Repeatable>,
    authors: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Repeatable {
    r#type: String,
    #[expect(dead_code, reason = "every entry must give reviewers a reason")]
    reason: String,
}

static HANDLERS: LazyLock<Handlers> = LazyLock::new(|| data::parsed!("policies/handlers.toml"));

/// Returns the framework that supplies the handler of this resource type, or `None` if no known framework does.
pub fn handler_author(resource_type: &str) -> Option<&'static str> {
    if !is_custom_resource(resource_type) {
        return None;
    }
    let has_type = |(_, types): &(&String, &Vec<String>)| types.iter().any(|known| matches_type(known, resource_type));
    HANDLERS.authors.iter().find(has_type).map(|(author, _)| author.as_str())
}

/// Returns the error that a handler relayed, but only for a handler that can safely get the same request again.
pub fn repeatable_error(reason: &Reason, resource_type: Option<&str>) -> Option<Unmasked> {
    if !HANDLERS.repeatable.iter().any(|known| Some(known.r#type.as_str()) == resource_type) {
        return None;
    }
    let message = reason.plain();
    let error = message.trim_start_matches("Failed to update resource.");
    Some(AFTER_THE_ERROR.iter().fold(error, |error, mark| error.split(mark).next().unwrap_or(error)).into())
}

#[cfg(test)]
mod tests {
    use crate::catalogue::{Cause, judge};

    #[test]
    fn only_a_listed_handler_is_retried_and_only_on_a_transient_error() {
        for (resource_type, error, expected) in [
            ("Custom::LogRetention", "Rate exceeded", Some(Cause::Throttled)),
            ("Custom::LogRetention", "User is not authorized to perform: logs:PutRetentionPolicy", None),
            ("Custom::LogRetention", "The security token included in the request is expired", None),
            (
                "Custom::LogRetention",
                "ThrottlingException: Rate exceeded at Object.send (/var/task/a.js:1:2)",
                Some(Cause::Throttled),
            ),
            ("Custom::LogRetention", "The log group is not ready", None),
            ("Custom::Migration", "Rate exceeded", None),
            ("Custom::AWS", "Rate exceeded", None),
        ] {
            let reason =
                format!("Received response status [FAILED] from custom resource. Message returned: {error}").into();
            assert_eq!(judge(&reason, Some(resource_type)).retried_as, expected, "{resource_type}: {error}");
        }
    }
}
