//! Parses an EventBridge event into the work that it asks for. The event rule in `template.yaml` must match every event
//! that is handled here.

use anyhow::{Context, Result, bail};
use aws_lambda_events::eventbridge::EventBridgeEvent;
use serde_json::Value;

use crate::engine::{DriftSubject, StackSetSubject, StackSubject, Subject};
use crate::model::{AnnouncedStack, OperationId, OperationStatus, StackId, Status};
use crate::text::Unmasked;

#[derive(Debug)]
pub enum Payload {
    Look(Box<Subject>),
    Sweep,
    /// The event is about a drift detection or a StackSet's operation that is still running.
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
        let subject = match event.detail_type.as_str() {
            "Scheduled Event" => return Ok(Self::Sweep),
            "CloudFormation Stack Status Change" => Subject::Stack(StackSubject::Event(AnnouncedStack {
                id: stack_id()?,
                status: Status::parse(required("/status-details/status")?),
                reason: optional("/status-details/status-reason").map(Unmasked::from),
                time: event.time,
            })),
            "CloudFormation Drift Detection Status Change" => {
                let stack = stack_id()?;
                if optional("/status-details/detection-status") == Some("DETECTION_IN_PROGRESS") {
                    return Ok(Self::Nothing);
                }
                let in_sync = optional("/status-details/stack-drift-status") == Some("IN_SYNC");
                Subject::Drift(DriftSubject { stack, event_says_in_sync: Some(in_sync) })
            }
            "CloudFormation StackSet Operation Status Change" => {
                let set = StackId::of_stack_set(required("/stack-set-arn")?);
                let set = set.context("the event's detail/stack-set-arn is not a StackSet's ARN")?;
                let operation = OperationId::new(set, required("/stack-set-operation-id")?);
                let operation =
                    operation.context("the event's detail/stack-set-operation-id is not an operation's id")?;
                let event_status = OperationStatus::parse(required("/status-details/status")?);
                if !event_status.is_some_and(OperationStatus::is_over) {
                    return Ok(Self::Nothing);
                }
                Subject::StackSet(StackSetSubject { operation, event_status })
            }
            other => bail!("cfn-medic does not handle events of type {other:?}"),
        };
        Ok(Self::Look(Box::new(subject)))
    }
}
