//! Implements the `StackSets` port, which reads a StackSet, its operations and their failed instances.

use aws_sdk_cloudformation::error::ProvideErrorMetadata;
use aws_sdk_cloudformation::types as sdk;

use super::cloudformation::{says, tags};
use super::{Aws, failed, page, time};
use crate::model::{FailedInstance, Operation, OperationStatus, SetAction, StackId, StackSet};
use crate::ports::{CallError, CallResult, ErrorKind, ResultPage, StackSets};
use crate::text::{Masked, Unmasked};

pub(super) fn call_as(is_delegated: bool) -> Option<sdk::CallAs> {
    is_delegated.then_some(sdk::CallAs::DelegatedAdmin)
}

fn incomplete_answer(call: &str) -> CallError {
    CallError::new(ErrorKind::Unanswered, &format!("the answer to {call} lacks what it should hold"))
}

impl StackSets for Aws {
    async fn stack_set(&self, region: &str, name: &str) -> CallResult<Option<StackSet>> {
        for is_delegated in [false, true] {
            let request = self.cloudformation(region, "DescribeStackSet").await.describe_stack_set();
            match request.stack_set_name(name).set_call_as(call_as(is_delegated)).send().await {
                Ok(output) => {
                    let found = output.stack_set().and_then(|set| described(set, is_delegated));
                    return found.map(Some).ok_or_else(|| incomplete_answer("DescribeStackSet"));
                }
                Err(error) if error.code() == Some("StackSetNotFoundException") => {}
                Err(error) if says(&error, "not a delegated administrator") => {}
                Err(error) => return Err(failed("DescribeStackSet")(error)),
            }
        }
        Ok(None)
    }

    async fn operation(&self, set: &StackSet, id: &str) -> CallResult<Operation> {
        let client = self.cloudformation(set.id.region(), "DescribeStackSetOperation").await;
        let request = client.describe_stack_set_operation().stack_set_name(set.id.unique_name()).operation_id(id);
        let output = request.set_call_as(call_as(set.is_delegated)).send().await;
        let output = output.map_err(failed("DescribeStackSetOperation"))?;
        output.stack_set_operation().and_then(operation).ok_or_else(|| incomplete_answer("DescribeStackSetOperation"))
    }

    async fn failed_instances(
        &self,
        set: &StackSet,
        id: &str,
        next: Option<String>,
    ) -> CallResult<ResultPage<FailedInstance>> {
        let only_failed = sdk::OperationResultFilter::builder()
            .name(sdk::OperationResultFilterName::OperationResultStatus)
            .values("FAILED");
        let client = self.cloudformation(set.id.region(), "ListStackSetOperationResults").await;
        let request = client.list_stack_set_operation_results().stack_set_name(set.id.unique_name()).operation_id(id);
        let request = request.filters(only_failed.build()).set_call_as(call_as(set.is_delegated)).set_next_token(next);
        let output = request.send().await.map_err(failed("ListStackSetOperationResults"))?;
        Ok(page(output.summaries().iter().filter_map(failed_instance), output.next_token()))
    }
}

fn described(set: &sdk::StackSet, is_delegated: bool) -> Option<StackSet> {
    Some(StackSet {
        id: StackId::of_stack_set(set.stack_set_arn()?)?,
        tags: tags(set.tags()),
        is_service_managed: set.permission_model() == Some(&sdk::PermissionModels::ServiceManaged),
        is_delegated,
    })
}

fn operation(operation: &sdk::StackSetOperation) -> Option<Operation> {
    Some(Operation {
        action: match operation.action() {
            Some(sdk::StackSetOperationAction::Create) => SetAction::Create,
            Some(sdk::StackSetOperationAction::Update) => SetAction::Update,
            Some(sdk::StackSetOperationAction::Delete) => SetAction::Delete,
            _ => SetAction::Other,
        },
        status: OperationStatus::parse(operation.status()?.as_str())?,
        began: time(operation.creation_timestamp()?),
        ended: operation.end_timestamp().map(time),
        reason: operation.status_reason().filter(|reason| !reason.trim().is_empty()).map(Unmasked::from),
    })
}

fn failed_instance(result: &sdk::StackSetOperationResultSummary) -> Option<FailedInstance> {
    let gate = result.account_gate_result().filter(|gate| gate.status() == Some(&sdk::AccountGateStatus::Failed));
    let reason = result.status_reason().or(gate.and_then(sdk::AccountGateResult::status_reason));
    if result.status()? != &sdk::StackSetOperationResultStatus::Failed {
        return None;
    }
    Some(FailedInstance {
        account: Masked::name(result.account().unwrap_or("unknown")),
        region: Masked::name(result.region().unwrap_or("unknown")),
        unit: result.organizational_unit_id().filter(|unit| !unit.is_empty()).map(Masked::name),
        reason: reason.unwrap_or_default().into(),
    })
}
