//! What is risky about a stack as it stands.

use anyhow::Result;

use super::template::Template;
use super::{Code, Concern};
use crate::model::{DescribedStack, Drift, StackId, Status, is_custom_resource};
use crate::ports::{Called, Evidence, Inspector, Stacks};
use crate::text::listed;

/// A stack and every stack below it.
pub async fn family(inspector: &impl Inspector, root: &StackId) -> Called<Vec<StackId>> {
    let mut family = vec![root.clone()];
    let mut next = 0;
    while let Some(parent) = family.get(next) {
        let mut children = inspector.children(parent).await?;
        children.retain(|child| !family.contains(child));
        family.extend(children);
        next += 1;
    }
    Ok(family)
}

/// What cannot be read becomes a warning, so that it is never taken for a pass.
pub async fn check_stack(account: &(impl Inspector + Stacks + Evidence), root: &DescribedStack) -> Vec<Concern> {
    let mut concerns = of_root(root);
    if root.state.status == Status::ReviewInProgress {
        return concerns;
    }
    let unchecked = |stack: &StackId, what: &str, error: anyhow::Error| {
        vec![Concern::new(Code::NotChecked, stack, None, &format!("Its {what} could not be checked: {error:#}"))]
    };
    let family = family(account, &root.id).await.unwrap_or_else(|error| {
        concerns.extend(unchecked(&root.id, "nested stacks", error.into()));
        vec![root.id.clone()]
    });
    for stack in &family {
        let template = Template::read(account, stack, None).await;
        concerns.extend(
            template
                .map_or_else(|error| unchecked(stack, "resources", error), |template| of_template(stack, &template)),
        );
        concerns.extend(check_drift(account, stack).await.unwrap_or_else(|error| unchecked(stack, "drift", error)));
    }
    concerns.extend(
        exports(account, &root.id, &family).await.unwrap_or_else(|error| unchecked(&root.id, "exports", error)),
    );
    concerns
}

fn of_root(root: &DescribedStack) -> Vec<Concern> {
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
        // A stack under review gets its role from its first change set.
        (
            root.role.is_none() && status != Status::ReviewInProgress,
            Code::NoServiceRole,
            "It has no service role, so by default cfn-medic would only report a failed rollback. Deploy with --role-arn.",
        ),
    ];
    checks
        .into_iter()
        .filter(|(applies, ..)| *applies)
        .map(|(_, code, text)| Concern::new(code, &root.id, None, text))
        .collect()
}

pub fn of_template(stack: &StackId, template: &Template) -> Vec<Concern> {
    let mut concerns = Vec::new();
    for (logical_id, declared) in template.resources() {
        let resource_type = declared.resource_type();
        let lacking = ["DeletionPolicy", "UpdateReplacePolicy"]
            .into_iter()
            .filter(|attribute| !declared.has(attribute))
            .collect::<Vec<_>>()
            .join(" or ");
        if declared.holds_data() && !lacking.is_empty() {
            concerns.push(Concern::new(
                Code::UnprotectedData,
                stack,
                Some(logical_id),
                &format!("This {resource_type} holds data and has no {lacking}."),
            ));
        }
        if is_custom_resource(resource_type) && !declared.has_property("ServiceTimeout") {
            let text =
                "This custom resource has no ServiceTimeout, so a silent handler would hold the stack for an hour.";
            concerns.push(Concern::new(Code::NoServiceTimeout, stack, Some(logical_id), text));
        }
    }
    concerns
}

pub async fn check_drift(stacks: &impl Stacks, stack: &StackId) -> Result<Vec<Concern>> {
    let concern = |drift: &Drift| {
        let change = if drift.deleted {
            "deleted outside CloudFormation".to_owned()
        } else {
            format!("changed outside CloudFormation at {}", listed(drift.paths.clone()))
        };
        Concern::new(
            Code::Drift,
            stack,
            Some(&drift.logical_id),
            &format!("This {} was {change}. A rollback that touches it may fail.", drift.resource_type),
        )
    };
    Ok(stacks.drifts(stack).await?.iter().map(concern).collect())
}

async fn exports(account: &(impl Inspector + Evidence), root: &StackId, family: &[StackId]) -> Result<Vec<Concern>> {
    let mut concerns = Vec::new();
    for (stack, export) in account.exports(root.region()).await?.iter().filter(|(stack, _)| family.contains(stack)) {
        let importers = account.importers(stack.region(), export).await?;
        if !importers.is_empty() {
            let text =
                format!("Export {export} is imported by {}, so it cannot be changed or removed.", listed(importers));
            concerns.push(Concern::new(Code::ImportedExport, stack, None, &text));
        }
    }
    Ok(concerns)
}
