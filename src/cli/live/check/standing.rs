//! Finds the risks in a stack as it is deployed now, regardless of any change set.

use anyhow::Result;

use super::cache::CachedAccount;
use super::data::Deployed;
use super::family::{Member, family};
use super::proposals::read_template;
use super::{Code, Concern};
use crate::model::{DescribedStack, Disposal, Drift, Export, StackId, Status, is_custom_resource};
use crate::ports::Inspector;
use crate::template::{DELETION_POLICY, Declared, REPLACEMENT_POLICY, Template};
use crate::text::listed;

/// Checks a root stack and its nested stacks. Anything that cannot be read becomes a warning, so that it is never
/// mistaken for a pass.
pub async fn check_stack(account: &CachedAccount<'_>, root: &DescribedStack) -> Vec<Concern> {
    let mut concerns = check_root(root);
    if root.state.status == Status::ReviewInProgress {
        return concerns;
    }
    let top = Member::root(&root.id);
    let unchecked = |stack: &Member, what: &str, error: anyhow::Error| {
        vec![Concern::new(Code::NotChecked, stack, None, &format!("Its {what} could not be checked: {error:#}"))]
    };
    let family = family(account, &root.id).await.unwrap_or_else(|error| {
        concerns.extend(unchecked(&top, "nested stacks", error.into()));
        vec![top.clone()]
    });
    for stack in &family {
        let template = read_template(account, &stack.id, None).await;
        concerns.extend(
            template
                .map_or_else(|error| unchecked(stack, "resources", error), |template| check_template(stack, &template)),
        );
        concerns.extend(match account.drifts(&stack.id).await {
            Ok(drifts) => check_drift(stack, &drifts),
            Err(error) => unchecked(stack, "drift", error.into()),
        });
    }
    concerns.extend(
        check_exports(account, &root.id, &family).await.unwrap_or_else(|error| unchecked(&top, "exports", error)),
    );
    concerns
}

fn check_root(root: &DescribedStack) -> Vec<Concern> {
    let status = root.state.status;
    let refusal = match status {
        Status::CreateFailed | Status::UpdateFailed => {
            format!("It is in {status}, and refuses any deployment without --disable-rollback.")
        }
        _ => format!("It is in {status}, and would refuse a deployment."),
    };
    let checks = [
        (status.refuses_deployment(), Code::RefusesDeployment, refusal.as_str()),
        (
            !root.termination_protected,
            Code::NoTerminationProtection,
            "Termination protection is off, so one command can delete it.",
        ),
        // A stack in `REVIEW_IN_PROGRESS` has no role yet. It gets one from its first change set.
        (
            root.role.is_none() && status != Status::ReviewInProgress,
            Code::NoServiceRole,
            "It has no service role, so by default cfn-medic would only report a failed rollback. \
             Deploy with --role-arn.",
        ),
    ];
    checks
        .into_iter()
        .filter(|(applies, ..)| *applies)
        .map(|(_, code, text)| Concern::new(code, &Member::root(&root.id), None, text))
        .collect()
}

pub fn check_template(stack: &Member, template: &Template) -> Vec<Concern> {
    let mut concerns = Vec::new();
    for (logical_id, declared) in template.resources() {
        let resource_type = declared.resource_type();
        if let Some(text) = unprotected_data(declared) {
            concerns.push(Concern::new(Code::UnprotectedData, stack, Some((logical_id, resource_type)), &text));
        }
        if is_custom_resource(resource_type) && !declared.has_property("ServiceTimeout") {
            let text =
                "This custom resource has no ServiceTimeout, so a silent handler would hold the stack for an hour.";
            concerns.push(Concern::new(Code::NoServiceTimeout, stack, Some((logical_id, resource_type)), text));
        }
    }
    concerns
}

/// Returns a warning if the resource holds data and lacks a policy, or asks for a snapshot that its type does not
/// support. An explicit `Delete` gets no warning, because the template's author chose it.
fn unprotected_data(declared: Declared) -> Option<String> {
    let resource = Deployed { resource_type: declared.resource_type(), declared: Some(declared) };
    if !resource.holds_data() || resource.is_instance() {
        return None;
    }
    let policies = [DELETION_POLICY, REPLACEMENT_POLICY].into_iter();
    let lacking: Vec<&str> = policies.clone().filter(|policy| !declared.has(policy)).collect();
    let asks_for_a_snapshot = policies.into_iter().any(|policy| declared.disposal(policy) == Some(Disposal::Snapshot));
    let what = format!("This {} holds data", resource.resource_type);
    if asks_for_a_snapshot && !resource.has_snapshots() {
        Some(format!("{what}, and CloudFormation cannot snapshot it, so the policy Snapshot deletes it. Use Retain."))
    } else if lacking.is_empty() {
        None
    } else {
        Some(format!("{what} and has no {}.", lacking.join(" or ")))
    }
}

pub fn check_drift(stack: &Member, drifts: &[Drift]) -> Vec<Concern> {
    let concern = |drift: &Drift| {
        let change = if drift.deleted {
            "deleted outside CloudFormation".to_owned()
        } else {
            format!("changed outside CloudFormation at {}", listed(drift.paths.clone()))
        };
        Concern::new(
            Code::Drift,
            stack,
            Some((&drift.logical_id, &drift.resource_type)),
            &format!("This {} was {change}. A rollback that touches it may fail.", drift.resource_type),
        )
    };
    drifts.iter().map(concern).collect()
}

async fn check_exports(account: &CachedAccount<'_>, root: &StackId, family: &[Member]) -> Result<Vec<Concern>> {
    let mut concerns = Vec::new();
    for Export { stack: exporter, name, .. } in account.exports(root.region()).await? {
        let Some(stack) = family.iter().find(|member| member.id == exporter) else { continue };
        let importers = account.importers(exporter.region(), name.expose()).await?;
        if !importers.is_empty() {
            let text = format!(
                "Export {} is imported by {}, so it cannot be changed or removed.",
                name.masked(),
                listed(importers)
            );
            concerns.push(Concern { export: Some(name), ..Concern::new(Code::ImportedExport, stack, None, &text) });
        }
    }
    Ok(concerns)
}
