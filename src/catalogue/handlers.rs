//! The custom resource handlers that come with a framework, from `policies/handlers.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::{Cause, Reason, classify, is_type};
use crate::model::is_custom_resource;
use crate::text::Unmasked;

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
    #[expect(dead_code, reason = "it is for whoever reviews the list, and no entry may lack it")]
    reason: String,
}

static HANDLERS: LazyLock<Handlers> = LazyLock::new(|| {
    toml::from_str(include_str!("../../policies/handlers.toml")).expect("handlers.toml is compiled in and tested")
});

/// Who wrote the handler of this type, if it is not the user.
pub fn handler_author(resource_type: &str) -> Option<&'static str> {
    if !is_custom_resource(resource_type) {
        return None;
    }
    let wrote_it = |(_, types): &(&String, &Vec<String>)| types.iter().any(|known| is_type(known, resource_type));
    HANDLERS.authors.iter().find(wrote_it).map(|(author, _)| author.as_str())
}

/// The transient cause whose waits apply to this failure. `None` if it is never retried.
pub fn retried_as(cause: Cause, reason: &Unmasked, resource_type: &str) -> Option<Cause> {
    if cause.is_transient() {
        return Some(cause);
    }
    if cause != Cause::CustomResourceFailed || !HANDLERS.repeatable.iter().any(|known| known.r#type == resource_type) {
        return None;
    }
    let message = Reason::parse(reason).plain();
    let relayed = message.trim_start_matches("Failed to update resource.").split(" Logs: ").next()?;
    let relayed = classify(&relayed.split("See the details in CloudWatch").next()?.into(), None);
    // Fresh credentials for CloudFormation do nothing for the handler's own.
    (relayed.is_transient() && relayed != Cause::CredentialsExpired).then_some(relayed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_listed_handler_is_retried_and_only_on_a_passing_error() {
        for (resource_type, error, expected) in [
            ("Custom::LogRetention", "Rate exceeded", Some(Cause::Throttled)),
            ("Custom::LogRetention", "User is not authorized to perform: logs:PutRetentionPolicy", None),
            ("Custom::LogRetention", "The security token included in the request is expired", None),
            ("Custom::Migration", "Rate exceeded", None),
            ("Custom::AWS", "Rate exceeded", None),
        ] {
            let reason =
                format!("Received response status [FAILED] from custom resource. Message returned: {error}").into();
            let cause = classify(&reason, Some(resource_type));
            assert_eq!(retried_as(cause, &reason, resource_type), expected, "{resource_type}: {error}");
        }
    }
}
