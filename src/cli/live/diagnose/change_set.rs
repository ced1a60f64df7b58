//! Diagnoses a failed change set. That is a failed deployment, although the stack's status and events do not show it.

use anyhow::{Result, ensure};

use super::Inquiry;
use crate::cli::examine::Examined;
use crate::cli::live::session::Session;
use crate::model::{
    ChangeSetSummary, DescribedStack, Event, MAX_DEPTH, REFUSED, RawEvent, Stack, Status, resource_named_in,
};
use crate::ports::CallResult;

/// The answer to a look-up of a stack's latest change set.
pub type LatestChangeSet = CallResult<Option<ChangeSetSummary>>;

impl Inquiry {
    /// Examines the stack's latest change set. Returns `None` unless it failed and nothing has been deployed since.
    pub async fn refused_deployment(
        &self,
        stack: &DescribedStack,
        latest: LatestChangeSet,
    ) -> Result<Option<Examined>> {
        let last_deployed = if stack.state.status == Status::ReviewInProgress { None } else { stack.state.began };
        let latest = latest?;
        let is_first_deployment =
            stack.state.status == Status::ReviewInProgress && stack.state.began >= Some(self.earliest());
        ensure!(
            latest.is_some() || !is_first_deployment,
            "it has been deleted, and the stack is still waiting for its first deployment"
        );
        let Some(failed) = latest.filter(|latest| latest.has_failed() && Some(latest.created) >= last_deployed) else {
            return Ok(None);
        };
        Ok(Some(self.session.examine_refusal(stack, failed).await))
    }
}

impl Session {
    /// Examines a change set that has failed, or the nested one that it blames.
    pub async fn examine_refusal(&self, stack: &DescribedStack, mut failed: ChangeSetSummary) -> Examined {
        let aws = &self.aws;
        let mut read_error = None;
        for _ in 0..MAX_DEPTH {
            let Some(arn) = failed.failed_child() else { break };
            match aws.nested_change_set(&failed.stack, arn).await {
                Ok(child) => failed = child,
                Err(error) => {
                    read_error = Some(error);
                    break;
                }
            }
        }
        let mut errors = aws.change_set_errors(&failed).await.unwrap_or_else(|error| {
            read_error = Some(error);
            Vec::new()
        });
        let reason = failed.reason.expose();
        if let Some(logical_id) = resource_named_in(reason).filter(|_| errors.is_empty()) {
            let raw = RawEvent {
                logical_resource_id: Some(logical_id.to_owned()),
                resource_status: Some(REFUSED.to_owned()),
                resource_status_reason: Some(reason.to_owned()),
                ..RawEvent::default()
            };
            errors.push(Event::new(&failed.stack, failed.created, raw));
        }
        errors.push(Event::of_stack(&failed.stack, failed.created, REFUSED, Some(reason.to_owned())));
        let mut examined = Examined::refused(Stack::Described(stack.clone()), &failed.stack, errors, &self.policy);
        if let Some(error) = read_error {
            examined.report.notes.push(format!("The change set may have more to tell: {error}"));
        }
        examined
    }
}
