use anyhow::{Context, Result, bail};
use aws_lambda_events::eventbridge::EventBridgeEvent;
use serde_json::Value;

use crate::engine::{DriftSubject, StackSetSubject, StackSubject, Subject};
use crate::model::{MentionedStack, OperationId, OperationStatus, StackId, Status};
use crate::text::Unmasked;

/// What a payload asks for.
#[derive(Debug)]
pub enum Payload {
    Look(Subject),
    Sweep,
    /// A drift detection that is still running, or a StackSet's operation that has not failed.
    Nothing,
}

impl Payload {
    pub fn parse(payload: Value) -> Result<Self> {
        let event: EventBridgeEvent<Option<Value>> =
            serde_json::from_value(payload).context("the payload is not an EventBridge event")?;
        let optional =
            |path: &str| event.detail.as_ref()?.pointer(path).and_then(Value::as_str).filter(|text| !text.is_empty());
        let required = |path: &str| optional(path).with_context(|| format!("the event has no text at detail{path}"));
        let stack_id =
            || StackId::try_from(required("/stack-id")?.to_owned()).context("the event's detail/stack-id is wrong");
        match event.detail_type.as_str() {
            "Scheduled Event" => Ok(Self::Sweep),
            "CloudFormation Stack Status Change" => {
                Ok(Self::Look(Subject::Stack(StackSubject::Event(MentionedStack {
                    id: stack_id()?,
                    status: Status::parse(required("/status-details/status")?),
                    reason: optional("/status-details/status-reason").map(Unmasked::from),
                    time: event.time,
                }))))
            }
            "CloudFormation Drift Detection Status Change" => {
                let stack = stack_id()?;
                let is_running = optional("/status-details/detection-status") == Some("DETECTION_IN_PROGRESS");
                let in_sync = optional("/status-details/stack-drift-status") == Some("IN_SYNC");
                Ok(if is_running {
                    Self::Nothing
                } else {
                    Self::Look(Subject::Drift(DriftSubject { stack, event_says_in_sync: Some(in_sync) }))
                })
            }
            "CloudFormation StackSet Operation Status Change" => {
                let set = StackId::of_stack_set(required("/stack-set-arn")?);
                let set = set.context("the event's detail/stack-set-arn is not a StackSet's ARN")?;
                let id = OperationId::new(set, required("/stack-set-operation-id")?);
                let id = id.context("the event's detail/stack-set-operation-id is not an operation's id")?;
                Ok(if required("/status-details/status")? == "FAILED" {
                    Self::Look(Subject::StackSet(StackSetSubject {
                        operation: id,
                        event_status: Some(OperationStatus::Failed),
                    }))
                } else {
                    Self::Nothing
                })
            }
            other => bail!("cfn-medic does not handle events of type {other:?}"),
        }
    }
}
