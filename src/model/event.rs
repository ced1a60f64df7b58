//! Defines a stack event, and interprets its status and reason.

use serde::Deserialize;

use super::{EventTime, Handler, Properties, StackId, Status, Time};
use crate::text::{Masked, Unmasked};

pub const NESTED_STACK: &str = "AWS::CloudFormation::Stack";
/// Stands in for the resource type where a finding is about a template's output.
pub const OUTPUT: &str = "Output";
/// The status of a change set or a validation that failed before any resource was changed.
pub const REFUSED: &str = "FAILED";
pub const EMBEDDED_STACK: &str = "Embedded stack ";
/// The reason of a resource that a rollback skipped. It stays the resource's reason until the next update of it.
pub const SKIPPED: &str = "Resource skipped during UpdateRollback";
/// Comes before the place in the template that early validation names, which is added to the end of its reason.
pub const VALIDATION_PATH: &str = " (at /";

pub fn is_custom_resource(resource_type: &str) -> bool {
    resource_type.starts_with("Custom::") || resource_type == "AWS::CloudFormation::CustomResource"
}

/// True if the reason says that CloudFormation cancelled the resource only because something else failed.
pub fn is_cancellation(reason: &str) -> bool {
    let words: Vec<&str> = reason.trim_end_matches(['.', ' ']).split_whitespace().take(4).collect();
    matches!(words[..], ["Resource", _, "cancelled" | "canceled"])
}

/// A stack event as CloudFormation gives it, from the API or from a saved file.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct RawEvent {
    /// This field, `timestamp` and `event_type` are set only when the event comes from a file.
    pub stack_id: Option<StackId>,
    pub timestamp: Option<Time>,
    pub event_type: Option<String>,
    pub event_id: Option<String>,
    pub logical_resource_id: Option<String>,
    pub physical_resource_id: Option<String>,
    pub resource_type: Option<String>,
    pub resource_status: Option<String>,
    pub resource_status_reason: Option<String>,
    pub resource_properties: Option<String>,
    pub client_request_token: Option<String>,
    pub operation_id: Option<String>,
    pub hook_type: Option<String>,
    pub hook_status: Option<String>,
    pub hook_status_reason: Option<String>,
    pub hook_failure_mode: Option<String>,
    pub validation_status: Option<String>,
    pub validation_status_reason: Option<String>,
    pub validation_path: Option<String>,
    pub validation_failure_mode: Option<String>,
}

impl RawEvent {
    /// Rewrites a failed early validation as an ordinary failure. `DescribeEvents` puts it in separate fields, and
    /// gives it no resource status.
    fn with_validation_as_failure(self) -> Self {
        if self.validation_status.as_deref() != Some(REFUSED) || self.validation_failure_mode.as_deref() == Some("WARN")
        {
            return self;
        }
        let at = self
            .validation_path
            .as_ref()
            .map(|path| format!("{VALIDATION_PATH}{})", path.trim_start_matches('/')))
            .unwrap_or_default();
        Self {
            resource_status: Some(REFUSED.to_owned()),
            resource_status_reason: self.validation_status_reason.as_ref().map(|reason| format!("{reason}{at}")),
            logical_resource_id: self.logical_resource_id.or_else(|| Some("Template".to_owned())),
            ..self
        }
    }
}

/// Returns the logical id of the resource that a refusal of the whole template is about, if its reason names one.
pub fn resource_named_in(reason: &str) -> Option<&str> {
    const INTRODUCTIONS: [&str; 5] = [
        "(at /Resources/",
        "[/Resources/",
        "Resource with id [",
        "validation failed for resource ",
        "modifies resource type of the following resources: [",
    ];
    let (_, rest) = INTRODUCTIONS.iter().find_map(|introduction| reason.split_once(introduction))?;
    rest.split(|c: char| !c.is_ascii_alphanumeric()).next().filter(|id| !id.is_empty())
}

/// One stack event.
#[derive(Clone, Debug)]
pub struct Event {
    pub id: String,
    pub time: EventTime,
    pub logical_id: Masked,
    pub physical_id: Option<Unmasked>,
    pub resource_type: Masked,
    pub status: Masked,
    pub reason: Option<Unmasked>,
    pub token: Option<String>,
    pub operation: Option<String>,
    /// The stack's status, if the event is about the stack itself and not one of its resources.
    pub stack_status: Option<Status>,
    /// A Hook that refused the change.
    pub hook: Option<Box<Hook>>,
    /// It is set only for a custom resource.
    pub handler: Option<Box<Handler>>,
    /// The resource's properties. They are kept only for a failed create, and for an update or its rollback.
    pub properties: Option<Properties>,
}

#[derive(Clone, Debug)]
pub struct Hook {
    pub name: Masked,
    pub reason: Masked,
}

impl Event {
    pub fn new(stack: &StackId, time: impl Into<EventTime>, raw: RawEvent) -> Self {
        let time = time.into();
        let raw = raw.with_validation_as_failure();
        let present = |field: Option<String>| field.filter(|text| !text.trim().is_empty());
        let logical_id = raw.logical_resource_id.unwrap_or_default();
        let physical_id = present(raw.physical_resource_id);
        let resource_type = raw.resource_type.unwrap_or_default();
        let status = raw.resource_status.unwrap_or_default();
        // The physical id is preferred, because a nested stack's logical id can equal its parent's name.
        let names_itself = physical_id.as_deref().map_or(logical_id == stack.name(), |id| id == stack.arn());
        let is_own = resource_type == NESTED_STACK && names_itself && !status.is_empty();
        let refused = raw.hook_status.is_some_and(|status| status.ends_with("FAILED"))
            && raw.hook_failure_mode.as_deref() != Some("WARN");
        let hook = match present(raw.hook_status_reason) {
            Some(reason) if refused => Some(Box::new(Hook {
                name: Masked::name(&raw.hook_type.unwrap_or_default()),
                reason: Masked::new(&reason),
            })),
            _ => None,
        };
        let json = raw.resource_properties.as_deref();
        Self {
            id: present(raw.event_id).unwrap_or_else(|| format!("{logical_id}-{status}-{time}")),
            time,
            stack_status: is_own.then(|| Status::parse(&status)),
            hook,
            properties: if status.starts_with("UPDATE_") || status == "CREATE_FAILED" {
                json.map(Properties::new)
            } else {
                None
            },
            handler: if is_custom_resource(&resource_type) {
                json.and_then(Handler::in_properties).map(Box::new)
            } else {
                None
            },
            reason: present(raw.resource_status_reason).map(Unmasked::from),
            token: present(raw.client_request_token),
            operation: present(raw.operation_id),
            logical_id: Masked::name(&logical_id),
            physical_id: physical_id.map(Unmasked::from),
            resource_type: Masked::name(&resource_type),
            status: Masked::name(&status),
        }
    }

    /// Creates an event about the stack itself, for when CloudFormation logged none or a log does not quote it.
    pub fn of_stack(stack: &StackId, time: impl Into<EventTime>, status: &str, reason: Option<String>) -> Self {
        let raw = RawEvent {
            logical_resource_id: Some(stack.name().to_owned()),
            physical_resource_id: Some(stack.arn().to_owned()),
            resource_type: Some(NESTED_STACK.to_owned()),
            resource_status: Some(status.to_owned()),
            resource_status_reason: reason,
            ..RawEvent::default()
        };
        Self::new(stack, time, raw)
    }

    fn reason(&self) -> &str {
        self.reason.as_ref().map_or("", Unmasked::expose)
    }

    pub fn reason_starts_with(&self, words: &str) -> bool {
        self.reason().starts_with(words)
    }

    pub fn hook_refusal(&self) -> Option<Masked> {
        self.hook.as_ref().map(|hook| Masked::new(&format!("Hook {}: {}", hook.name, hook.reason)))
    }

    /// Returns the reason if the event reports a `FAILURE` from an instance's cfn-signal. CloudFormation logs that
    /// before the resource itself fails.
    pub fn failure_signal(&self) -> Option<Masked> {
        (!self.is_failure() && self.reason().contains("FAILURE")).then(|| Masked::new(self.reason()))
    }

    pub fn is_failure(&self) -> bool {
        self.status.ends_with("FAILED")
    }

    /// True if the event is a failure, and not a cancellation that another failure caused.
    pub fn is_real_failure(&self) -> bool {
        self.is_failure() && !is_cancellation(self.reason())
    }

    /// True if this resource itself really failed. That excludes the stack's own events, and a parent's event that only
    /// says that a nested stack failed.
    pub fn is_leaf_failure(&self) -> bool {
        self.stack_status.is_none() && self.is_real_failure() && !self.blames_child()
    }

    pub fn is_complete(&self) -> bool {
        self.status.ends_with("_COMPLETE") || self.status == "DELETE_SKIPPED"
    }

    /// True if a nested stack's resource failed because that stack is deleted, being deleted or failed to be deleted.
    pub fn says_child_is_deleted(&self) -> bool {
        ["DELETE_COMPLETE", "DELETE_FAILED", "DELETE_IN_PROGRESS"]
            .iter()
            .any(|status| self.reason().contains(&format!("is in {status} state")))
    }

    /// Returns the stack's status if this event begins an incident. The automatic delete after a failed create does not
    /// begin one, because it is part of that create.
    pub fn opening(&self) -> Option<Status> {
        self.stack_status
            .filter(|status| status.opens_incident() && !self.reason().contains("Delete requested by user"))
    }

    /// True if a continue failed only because its list of resources to skip was wrong. CloudFormation accepts the call,
    /// and then fails the rollback without trying any resource.
    pub fn refuses_skip_list(&self) -> bool {
        let reason = self.reason();
        let names_no_such_stack = reason.starts_with("Stack [") && reason.contains("] does not exist");
        let says_so = ["allowed to be skipped", "could not be skipped", "do not belong to stack"];
        self.stack_status == Some(Status::UpdateRollbackFailed)
            && (names_no_such_stack || says_so.iter().any(|words| reason.contains(words)))
    }

    pub fn is_user_initiated(&self) -> bool {
        self.reason().starts_with("User Initiated")
    }

    /// Returns the nested stack that this event is about. The first event of a nested stack's create has no id yet.
    pub fn child(&self) -> Option<StackId> {
        if self.stack_status.is_some() || self.resource_type != NESTED_STACK {
            return None;
        }
        StackId::parse(self.physical_id.as_ref()?.expose())
    }

    /// Returns the nested stack that failed, if this event is the failure of one. The reason may name that stack, say
    /// something else or be empty, so the physical id is the fallback.
    pub fn failed_child(&self) -> Option<StackId> {
        if self.stack_status.is_some() || self.resource_type != NESTED_STACK || !self.is_failure() {
            return None;
        }
        let named = self.reason().split_once(EMBEDDED_STACK).and_then(|(_, rest)| rest.split_whitespace().next());
        named.and_then(StackId::parse).or_else(|| self.child())
    }

    /// True if the reason says explicitly that the failure is inside a nested stack.
    pub fn blames_child(&self) -> bool {
        self.resource_type == NESTED_STACK && self.reason().contains(EMBEDDED_STACK)
    }
}
