//! The changes that only a person may make. No port leads here, so the function cannot.

use std::collections::BTreeSet;

use aws_sdk_cloudformation::types::StackDriftDetectionStatus;

use super::{Aws, failed};
use crate::model::StackId;
use crate::ports::Called;
use crate::text::Masked;

pub struct Operator<'a>(pub &'a Aws);

pub enum Detection {
    Running,
    Complete,
    /// Some resources could not be checked. The others were.
    Partial(Masked),
}

/// Lacks the function's prefix, so that the function sees a person's attempt and stands down.
fn token() -> String {
    format!("operator-{:032x}", fastrand::u128(..))
}

fn unless_empty(names: &BTreeSet<String>) -> Option<Vec<String>> {
    (!names.is_empty()).then(|| names.iter().cloned().collect())
}

impl Operator<'_> {
    #[expect(clippy::disallowed_methods, reason = "a person chose what to skip")]
    pub async fn continue_rollback(&self, root: &StackId, skip: &BTreeSet<String>) -> Called<()> {
        let request = self
            .0
            .cloudformation(root.region(), "ContinueUpdateRollback")
            .await
            .continue_update_rollback()
            .stack_name(root.arn());
        started(
            request
                .set_resources_to_skip(unless_empty(skip))
                .client_request_token(token())
                .send()
                .await
                .map_err(failed("ContinueUpdateRollback")),
        )
    }

    #[expect(clippy::disallowed_methods, reason = "a person confirmed the delete")]
    pub async fn delete(&self, root: &StackId, retain: &BTreeSet<String>) -> Called<()> {
        let request = self.0.cloudformation(root.region(), "DeleteStack").await.delete_stack().stack_name(root.arn());
        started(
            request
                .set_retain_resources(unless_empty(retain))
                .client_request_token(token())
                .send()
                .await
                .map_err(failed("DeleteStack")),
        )
    }

    /// Gives the detection's id.
    #[expect(clippy::disallowed_methods, reason = "it runs with a person's rights")]
    pub async fn detect_drift(&self, stack: &StackId) -> Called<String> {
        let output = self
            .0
            .cloudformation(stack.region(), "DetectStackDrift")
            .await
            .detect_stack_drift()
            .stack_name(stack.arn())
            .send()
            .await;
        Ok(output.map_err(failed("DetectStackDrift"))?.stack_drift_detection_id.unwrap_or_default())
    }

    pub async fn detection(&self, stack: &StackId, id: &str) -> Called<Detection> {
        let request = self
            .0
            .cloudformation(stack.region(), "DescribeStackDriftDetectionStatus")
            .await
            .describe_stack_drift_detection_status()
            .stack_drift_detection_id(id);
        let output = request.send().await.map_err(failed("DescribeStackDriftDetectionStatus"))?;
        Ok(match output.detection_status {
            Some(StackDriftDetectionStatus::DetectionInProgress) => Detection::Running,
            Some(StackDriftDetectionStatus::DetectionComplete) => Detection::Complete,
            _ => Detection::Partial(Masked::new(output.detection_status_reason().unwrap_or_default())),
        })
    }
}

/// The token is new, so if it already exists the SDK has retried a call whose reply was lost.
fn started<T>(result: Called<T>) -> Called<()> {
    result.map(drop).or_else(|error| if error.detail.contains("TokenAlreadyExists") { Ok(()) } else { Err(error) })
}
