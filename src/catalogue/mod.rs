//! From a status reason to its cause. The rules, explanations and fixes are data, in `causes/`.

mod entry;
mod handlers;
mod matcher;
mod one_way;
mod reason;
mod recipe;
mod stated_time;
#[cfg(test)]
mod tests;

pub use entry::{Entry, Facts, catalogue};
pub use handlers::{handler_author, retried_as};
#[cfg(test)]
pub use one_way::one_way_changes;
pub use one_way::{OneWay, one_way};
pub use reason::Reason;
pub use recipe::{Recipe, Risk, When};
use serde::{Deserialize, Serialize};
pub use stated_time::stated_time;

use crate::model::{is_custom_resource, is_fallout};
use crate::text::Unmasked;

/// In order of precedence: between rules of one kind, the earlier cause wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    NestedFailure,
    CustomResourceFailed,
    CustomResourceTimeout,
    SignalMissing,
    GuardrailBlocked,
    StackTimeout,
    ExportInUse,
    ReplacementBlocked,
    DeletionProtected,
    RoleNotAssumable,
    PermissionDenied,
    NotEmpty,
    DependencyInUse,
    CapacityUnavailable,
    QuotaExceeded,
    DeploymentUnhealthy,
    ResourceMissing,
    AlreadyExists,
    InvalidConfiguration,
    Unknown,
    UserCancelled,
    Cancelled,
    CredentialsExpired,
    Throttled,
    ResourceBusy,
    ServiceError,
    NotStabilized,
}

impl Cause {
    pub fn entry(self) -> &'static Entry {
        catalogue().iter().find(|entry| entry.id == self).expect("a test checks that every cause has an entry")
    }

    pub fn is_transient(self) -> bool {
        self.entry().transient
    }
}

/// A final `*` in `pattern` stands for the rest of the name.
pub fn is_type(pattern: &str, resource_type: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == resource_type, |prefix| resource_type.starts_with(prefix))
}

/// The cause that a reason names, or `Unknown`, which is never retried.
pub fn classify(reason: &Unmasked, resource_type: Option<&str>) -> Cause {
    let text = reason.expose();
    if is_fallout(text) {
        return Cause::Cancelled;
    }
    let reason = Reason::parse(reason);
    let cause = matcher::best_match(&reason);
    if !resource_type.is_some_and(is_custom_resource) || text.trim().is_empty() {
        return cause;
    }
    // A handler can relay any error. Only CloudFormation's own complaints about calling it keep their cause.
    let about_the_call = reason.service.is_some_and(|service| service.contains("Lambda"))
        || text.to_lowercase().replace(' ', "").contains("servicetoken");
    match cause {
        Cause::CustomResourceTimeout | Cause::GuardrailBlocked => cause,
        Cause::Unknown => Cause::CustomResourceFailed,
        _ if about_the_call && !cause.is_transient() => cause,
        _ => Cause::CustomResourceFailed,
    }
}
