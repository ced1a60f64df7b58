//! Builds the steps that CloudFormation allows in each stack status. Every command that makes a change names the root
//! stack.

use super::commands::{cloudformation, list, make, move_step_with_names, read_events, words};
use super::{Step, tools};
use crate::assess::Move;
use crate::catalogue::Risk;
use crate::diagnosis::{Diagnosis, Failure};
use crate::model::{Stack, Status};
use crate::text::listed;

/// Returns the arguments that keep a stack's template, parameters and capabilities as they are. Returns `None` if those
/// were not read, or cannot be written out in full.
pub fn unchanged_stack_arguments(stack: &Stack) -> Option<Vec<String>> {
    let stack = stack.described()?;
    let parameters =
        list("--parameters", stack.parameters.iter().map(|key| format!("ParameterKey={key},UsePreviousValue=true")))?;
    Some([words("--use-previous-template"), parameters, list("--capabilities", &stack.capabilities)?].concat())
}

/// Returns a step that lists the resources that could not be deleted. The report gives this command instead of their
/// physical ids, because a physical id can hold a secret.
fn find_leftovers(stack: &Stack, diagnosis: &Diagnosis) -> Step {
    let owner = diagnosis.first_failure().map_or(stack.id(), |failure| &failure.resource.stack);
    let query = "StackEvents[?ResourceStatus=='DELETE_FAILED'].[LogicalResourceId,PhysicalResourceId]";
    let words = [
        "aws",
        "cloudformation",
        "describe-stack-events",
        "--stack-name",
        owner.arn(),
        "--max-items",
        "100",
        "--query",
        query,
    ];
    Step::new(Risk::ReadOnly, "Get the ids of the resources that were left behind.").run(words, owner.region())
}

/// Returns the steps for any failed status except `UPDATE_ROLLBACK_FAILED`, which the `rollback` module handles.
pub fn after_failure(stack: &Stack, diagnosis: &Diagnosis) -> Vec<Step> {
    let delete = |text: &str| vec![make(Move::Delete, text, stack, &[])];
    let moves = match stack.status() {
        Status::UpdateRollbackComplete | Status::ImportRollbackComplete => deploy_again(stack, diagnosis),
        Status::RollbackComplete => {
            let text =
                "A stack whose first create failed can only be deleted. Delete it, then create it again with the fix.";
            delete(text).into_iter().chain(tools::deploy(stack, diagnosis)).collect()
        }
        Status::RollbackFailed => delete(
            "Once nothing blocks the cleanup, delete the stack. If that fails too, you can then retain what is left.",
        ),
        Status::CreateFailed | Status::UpdateFailed => retry_or_roll_back(stack, diagnosis),
        Status::DeleteFailed => delete_again(stack, diagnosis),
        Status::ImportRollbackFailed => {
            vec![Step::new(
                Risk::Safe,
                "CloudFormation has no documented way out of this status. Open a case with AWS Support, with this \
                 report and the stack's ARN.",
            )]
        }
        Status::UpdateComplete => vec![
            find_leftovers(stack, diagnosis),
            Step::new(
                Risk::Destructive,
                "The stack no longer tracks what it could not delete, and it may still cost money. Once nothing \
                 uses it, delete it by hand in its own service.",
            ),
        ],
        Status::CreateInProgress
        | Status::CreateComplete
        | Status::RollbackInProgress
        | Status::DeleteInProgress
        | Status::DeleteComplete
        | Status::UpdateInProgress
        | Status::UpdateCleanup
        | Status::UpdateRollbackInProgress
        | Status::UpdateRollbackFailed
        | Status::UpdateRollbackCleanup
        | Status::ReviewInProgress
        | Status::ImportInProgress
        | Status::ImportComplete
        | Status::ImportRollbackInProgress
        | Status::Unrecognized => Vec::new(),
    };
    let is_protected = stack.described().is_some_and(|stack| stack.termination_protected);
    let mut steps = Vec::new();
    if let Some(step) = deal_with_retained(stack, diagnosis) {
        steps.push(step);
    }
    if Move::Delete.is_allowed_in(stack.status()) && is_protected {
        let step = Step::new(
            Risk::Destructive,
            "The stack has termination protection, which refuses any delete. If it is meant to go, turn that off \
             first.",
        );
        let arguments = words("--no-enable-termination-protection");
        steps.push(cloudformation(step, stack, "update-termination-protection", &arguments));
    }
    steps.extend(moves);
    steps
}

pub fn after_setback(stack: &Stack, diagnosis: &Diagnosis) -> Vec<Step> {
    let again = tools::deploy(stack, diagnosis).unwrap_or_else(|| Step::new(Risk::Safe, "Deploy again with the fix."));
    deal_with_retained(stack, diagnosis).into_iter().chain([again]).collect()
}

pub fn after_cancelled_delete(stack: &Stack) -> Step {
    if stack.described().is_some_and(|stack| stack.root.is_some()) {
        return for_nested_stack(stack);
    }
    let text =
        format!("If it is still meant to go, delete it again afterwards. {}", Move::Delete.destroys(stack.status()));
    make(Move::Delete, text, stack, &[])
}

/// Returns the step for a nested stack that failed while its root stack is at rest. The step has no command, because
/// every change must be made through the root stack.
pub fn for_nested_stack(stack: &Stack) -> Step {
    let text = if stack.status().is_failed_rollback() {
        "CloudFormation continues a rollback only from the root stack, and only while that stack's own rollback has \
         failed. AWS documents no way out of this state, so open a case with AWS Support before anyone deploys the \
         root stack."
    } else {
        "Make the change by deploying the root stack. A nested stack that is changed directly no longer matches what \
         its root stack expects."
    };
    Step::new(Risk::Safe, text)
}

fn deploy_again(stack: &Stack, diagnosis: &Diagnosis) -> Vec<Step> {
    let mut steps = Vec::new();
    if !diagnosis.skipped.is_empty() {
        let skipped = listed(diagnosis.skipped.iter().map(|resource| &resource.logical_id));
        let text = format!(
            "Bring {skipped} back in line with the template before the next update. Drift detection will not \
             help: it shows skipped resources as NOT_CHECKED."
        );
        steps.push(Step::new(Risk::Safe, text));
    }
    if !diagnosis.abandoned.is_empty() {
        let abandoned = listed(diagnosis.abandoned.iter().map(|failure| &failure.resource.logical_id));
        let text = format!(
            "Check whether {abandoned} left anything behind. The stack no longer tracks it, so it may cost money \
             or hold its name."
        );
        steps.push(Step::new(Risk::Safe, text));
    }
    let again = tools::deploy(stack, diagnosis)
        .unwrap_or_else(|| Step::new(Risk::Safe, "Preview the next attempt with a change set, then deploy again."));
    steps.push(again);
    steps
}

/// True if the update failed because rollback was disabled. It would fail again with `--disable-rollback`.
pub fn is_caused_by_disabled_rollback(failure: &Failure) -> bool {
    failure.message().contains("disable-rollback")
}

fn retry_or_roll_back(stack: &Stack, diagnosis: &Diagnosis) -> Vec<Step> {
    let express = stack.described().and_then(|stack| stack.express);
    let roll_back = |opening: &str| {
        let arguments = if express.is_some() { words("--deployment-config Mode=EXPRESS") } else { Vec::new() };
        make(Move::RollBack, format!("{opening} {}", Move::RollBack.destroys(stack.status())), stack, &arguments)
    };
    if diagnosis.failures.iter().any(is_caused_by_disabled_rollback) {
        return vec![
            roll_back(
                "The change needs a replacement, which CloudFormation makes only with rollback on. Roll back first.",
            ),
            Step::new(Risk::Safe, "Then deploy the same change with rollback on, which in the CDK is --rollback."),
        ];
    }
    let same_mode = match express.map(|config| config.disable_rollback) {
        None => "--disable-rollback".to_owned(),
        Some(None) => "--deployment-config Mode=EXPRESS".to_owned(),
        Some(Some(disabled)) => format!("--deployment-config Mode=EXPRESS,DisableRollback={disabled}"),
    };
    let retry = "If the cause was outside the template, retry with the same template and parameters. \
                 It resumes at what failed.";
    let retry = match unchanged_stack_arguments(stack) {
        Some(arguments) => cloudformation(
            Step::new(Risk::Safe, retry),
            stack,
            "update-stack",
            &[arguments, words(&same_mode)].concat(),
        ),
        None => Step::new(
            Risk::Safe,
            format!(
                "{retry} Use update-stack --use-previous-template {same_mode}, \
                 with UsePreviousValue for each parameter."
            ),
        ),
    };
    let with_own_tool = if express.is_none() { tools::deploy_without_rollback(stack, diagnosis) } else { None };
    let deploy_fix = with_own_tool.unwrap_or_else(|| {
        Step::new(
            Risk::Safe,
            format!("If the cause is in the template, deploy the fix as an update, with {same_mode}."),
        )
    });
    vec![
        retry,
        deploy_fix,
        roll_back(if stack.status() == Status::CreateFailed {
            "Or give up."
        } else {
            "Or go back to the last stable state."
        }),
    ]
}

fn delete_again(stack: &Stack, diagnosis: &Diagnosis) -> Vec<Step> {
    let mut steps = vec![make(Move::Delete, "Once that is cleared, delete the stack again.", stack, &[])];
    let names = Move::Retain.names(&diagnosis.blockers);
    if !names.is_empty() {
        let is_nested = diagnosis.blockers.iter().any(|blocker| !blocker.resource.path.is_empty());
        let nested = if is_nested { " A nested stack is kept whole." } else { "" };
        let text = format!("Or leave {} behind. {}{nested}", listed(&names), Move::Retain.destroys(stack.status()));
        steps.push(move_step_with_names(Move::Retain, text, stack, &names));
    }
    let force = "As a last resort, force the delete. Everything that cannot be deleted is left behind.";
    steps.push(make(Move::Delete, force, stack, &words("--deletion-mode FORCE_DELETE_STACK")));
    steps
}

/// Returns a step about the resources that a rollback retained. They belong to no stack, but still hold their names.
fn deal_with_retained(stack: &Stack, diagnosis: &Diagnosis) -> Option<Step> {
    if diagnosis.retained.is_empty() || stack.status() == Status::DeleteFailed {
        return None;
    }
    let names = listed(diagnosis.retained.iter().map(|resource| &resource.logical_id));
    let text = format!(
        "The rollback retained {names}. With a fixed name, that blocks the next deployment: delete it in its own \
         service, or import it with a change set and --import-existing-resources. DeletionPolicy \
         RetainExceptOnCreate avoids this."
    );
    Some(Step::new(Risk::Safe, text))
}

pub fn while_stuck(stack: &Stack, diagnosis: &Diagnosis) -> Vec<Step> {
    let mut steps = Vec::new();
    if diagnosis.wait.as_ref().is_none_or(|wait| wait.on.is_empty()) {
        steps.push(read_events(stack));
        steps.push(Step::new(
            Risk::Safe,
            "If no resource is in progress anywhere in the tree, CloudFormation itself is frozen. Check the AWS \
             Health Dashboard, and open a case with AWS Support.",
        ));
    }
    if stack.status().is_cleanup() {
        steps.push(Step::new(
            Risk::Safe,
            "A cleanup cannot be cancelled. CloudFormation tries each delete three times, then leaves the \
             resource behind and finishes. Freeing the resource ends it sooner.",
        ));
    }
    if Move::Cancel.is_allowed_in(stack.status()) {
        let text = format!("If it will not finish, cancel the update. {}", Move::Cancel.destroys(stack.status()));
        steps.push(make(Move::Cancel, text, stack, &[]));
    }
    steps
}
