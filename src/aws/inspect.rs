//! Makes the reads that only the command line needs: templates, resources, exports and a StackSet's operations.

use aws_sdk_cloudformation::types::{self as sdk, TemplateStage};

use super::stack_sets::call_as;
use super::{Aws, failed, page, time};
use crate::model::{
    ChangeSet, Event, Export, NESTED_STACK, OperationId, OwnedResource, ParameterValue, RawEvent, SKIPPED, StackId,
    StackInputs, StackSet,
};
use crate::ports::{CallError, CallResult, ErrorKind, Inspector, ListedResource, all_pages};
use crate::text::Masked;

impl Inspector for Aws {
    async fn template(&self, stack: &StackId, change_set: Option<&str>) -> CallResult<String> {
        let request = self
            .cloudformation(stack.region(), "GetTemplate")
            .await
            .get_template()
            .stack_name(stack.arn())
            .set_change_set_name(change_set.map(str::to_owned));
        Ok(request
            .template_stage(TemplateStage::Processed)
            .send()
            .await
            .map_err(failed("GetTemplate"))?
            .template_body
            .unwrap_or_default())
    }

    async fn inputs(&self, stack: &StackId) -> CallResult<StackInputs> {
        let request = self.cloudformation(stack.region(), "DescribeStacks").await.describe_stacks();
        let output = request.stack_name(stack.arn()).send().await.map_err(failed("DescribeStacks"))?;
        let found = output.stacks().first().map(|found| inputs(found.parameters(), found.tags()));
        found.ok_or_else(|| CallError::new(ErrorKind::Unanswered, "DescribeStacks answered with no stack"))
    }

    async fn resources(&self, stack: &StackId) -> CallResult<Vec<ListedResource>> {
        let resource = |found: &sdk::StackResourceSummary| {
            let resource_type = Masked::name(found.resource_type().unwrap_or_default());
            let is_nested_stack = resource_type == NESTED_STACK;
            let skip = || {
                let raw = RawEvent {
                    logical_resource_id: found.logical_resource_id.clone(),
                    physical_resource_id: found.physical_resource_id.clone(),
                    resource_type: found.resource_type.clone(),
                    resource_status: found.resource_status().map(ToString::to_string),
                    resource_status_reason: found.resource_status_reason.clone(),
                    ..RawEvent::default()
                };
                Event::new(stack, found.last_updated_timestamp().map(time).unwrap_or_default(), raw)
            };
            let logical_id = Masked::name(found.logical_resource_id().unwrap_or_default());
            let owned = |physical_id: &str| OwnedResource {
                stack: stack.clone(),
                logical_id: logical_id.clone(),
                physical_id: physical_id.into(),
                resource_type: resource_type.clone(),
                status: Masked::name(found.resource_status().map_or("", sdk::ResourceStatus::as_str)),
            };
            ListedResource {
                owned: found.physical_resource_id().map(owned),
                skip: found.resource_status_reason().is_some_and(|reason| reason.starts_with(SKIPPED)).then(skip),
                logical_id,
                child: if is_nested_stack { found.physical_resource_id().and_then(StackId::parse) } else { None },
                resource_type,
            }
        };
        all_pages(async |next| {
            let client = self.cloudformation(stack.region(), "ListStackResources").await;
            let request = client.list_stack_resources().stack_name(stack.arn()).set_next_token(next);
            let output = request.send().await.map_err(failed("ListStackResources"))?;
            Ok(page(output.stack_resource_summaries().iter().map(resource), output.next_token()))
        })
        .await
    }

    async fn exports(&self, region: &str) -> CallResult<Vec<Export>> {
        let export = |found: &sdk::Export| {
            let stack = StackId::parse(found.exporting_stack_id()?)?;
            Some(Export { stack, name: found.name()?.into(), value: found.value().unwrap_or_default().into() })
        };
        all_pages(async |next| {
            let request = self.cloudformation(region, "ListExports").await.list_exports().set_next_token(next);
            let output = request.send().await.map_err(failed("ListExports"))?;
            Ok(page(output.exports().iter().filter_map(export), output.next_token()))
        })
        .await
    }

    async fn change_set(&self, stack: &StackId, name: &str) -> CallResult<ChangeSet> {
        self.describe_change_set(stack, name).await
    }
}

pub(super) fn inputs(parameters: &[sdk::Parameter], tags: &[sdk::Tag]) -> StackInputs {
    let parameter = |found: &sdk::Parameter| {
        let (given, resolved) = (found.parameter_value().map(Into::into), found.resolved_value().map(Into::into));
        Some((found.parameter_key()?.to_owned(), ParameterValue { given, resolved }))
    };
    StackInputs {
        parameters: parameters.iter().filter_map(parameter).collect(),
        tag_keys: tags.iter().filter_map(|tag| tag.key.clone()).collect(),
    }
}

impl Aws {
    /// Returns `None` if the stack has no policy.
    pub async fn stack_policy(&self, stack: &StackId) -> CallResult<Option<serde_json::Value>> {
        let request = self.cloudformation(stack.region(), "GetStackPolicy").await.get_stack_policy();
        let output = request.stack_name(stack.arn()).send().await.map_err(failed("GetStackPolicy"))?;
        let Some(text) = output.stack_policy_body().filter(|text| !text.trim().is_empty()) else { return Ok(None) };
        serde_json::from_str(text)
            .map_err(|_| CallError::new(ErrorKind::Refused, "GetStackPolicy gave a policy that cannot be read"))
    }

    /// Returns the StackSet's newest operation, not counting drift detections.
    pub async fn latest_operation(&self, set: &StackSet) -> CallResult<Option<OperationId>> {
        let operations = all_pages(async |next| {
            let client = self.cloudformation(set.id.region(), "ListStackSetOperations").await;
            let request = client.list_stack_set_operations().stack_set_name(set.id.unique_name()).set_next_token(next);
            let output = request.set_call_as(call_as(set.is_delegated)).send().await;
            let output = output.map_err(failed("ListStackSetOperations"))?;
            Ok(page(output.summaries().to_vec(), output.next_token()))
        });
        let operations = operations.await?;
        let changes =
            operations.iter().filter(|found| found.action() != Some(&sdk::StackSetOperationAction::DetectDrift));
        let latest = changes.max_by_key(|found| found.creation_timestamp());
        Ok(latest.and_then(|found| OperationId::new(set.id.clone(), found.operation_id()?)))
    }
}
