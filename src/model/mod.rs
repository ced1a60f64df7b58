//! The types for stacks and their events, and the code that cuts one incident out of a stack's events.

mod change_set;
mod drift;
mod event;
mod event_time;
mod handler;
mod incident;
mod owned;
mod properties;
mod recording;
mod schema;
mod source;
mod stack;
mod stack_id;
mod stack_set;
mod status;
mod team;
mod tool;

pub use change_set::{
    Change, ChangeSet, ChangeSetStatus, ChangeSetSummary, Disposal, Effect, ParameterValue, StackInputs,
    ValidationWarning, says_nothing_would_change,
};
pub use drift::{Drift, drift_fingerprint};
pub use event::{
    EMBEDDED_STACK, Event, NESTED_STACK, OUTPUT, REFUSED, RawEvent, SKIPPED, VALIDATION_PATH, is_cancellation,
    is_custom_resource, resource_named_in,
};
pub use event_time::EventTime;
pub use handler::Handler;
pub use incident::{Gap, History, IncidentCutter, MAX_DEPTH, Tree};
pub use owned::{Export, OwnedResource};
pub use properties::Properties;
pub use recording::Recording;
pub use schema::{Replacement, Schema, has_useful_schema};
use sha2::{Digest, Sha256};
pub use source::{SourceLocation, UserFrame, without_default_child};
pub use stack::{AnnouncedStack, DeploymentConfig, DescribedStack, ListedStack, SavedStack, Stack, State};
pub use stack_id::StackId;
pub use stack_set::{AnyStatus, FailedInstance, Operation, OperationId, OperationStatus, SetAction, StackSet};
pub use status::Status;
pub use team::Team;
pub use tool::Tool;

pub type Time = chrono::DateTime<chrono::Utc>;

/// Returns a short hash of `text`. Tokens and ledger items contain it, so it must not change between releases.
pub fn stable_hash(text: &str) -> String {
    format!("{:032x}", Sha256::digest(text).first_chunk().copied().map_or(0, u128::from_be_bytes))
}

/// True if the name or ARN ends as the names that CloudFormation generates do: with a hyphen and 12 or 13 random
/// characters.
pub fn has_generated_name(name: &str) -> bool {
    let Some((_, ending)) = name.rsplit_once('-') else { return false };
    let capitals_or_digits = ending.bytes().skip(1).filter(|byte| !byte.is_ascii_lowercase()).count();
    (12..=13).contains(&ending.len())
        && ending.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && ending.contains(char::is_alphabetic)
        && capitals_or_digits >= 4
}

/// True if `id` is this name, or is an ARN or a URL that ends in it.
pub fn ends_in_name(id: &str, name: &str) -> bool {
    id.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with(['/', ':']))
}
