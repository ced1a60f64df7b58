//! Builds the steps that CloudFormation allows in each stack status. Every command that makes a change names the root
//! stack.

use std::collections::BTreeSet;

use super::commands::{cloudformation, list, make, move_step_with_names, read_events, words};
use super::{Step, aftermath, half_deployed, tools};
use crate::assess::{Assessment, Move};
use crate::catalogue::Cause;
use crate::diagnosis::{Diagnosis, Failure};
use crate::model::{Stack, Status, Tool};
use crate::text::listed;

/// Returns the arguments that keep a stack's template, parameters and capabilities as they are. Returns `None` if those
/// were not read, or cannot be written out in full.
pub fn unchanged_stack_arguments(stack: &Stack) -> Option<Vec<String>> {
    let stack = stack.described()?;
    let parameters =
        list("--parameters", stack.parameters.iter().map(|key| format!("ParameterKey={key},UsePreviousValue=true")))?;
    Some([words("--use-previous-template"), parameters, list("--capabilities", &stack.capabilities)?].concat())
}

/// Returns the steps for any failed status except `UPDATE_ROLLBACK_FAILED`, which the `rollback` module handles.
pub fn after_failure(stack: &Stack, diagnosis: &Diagnosis, assessment: &Assessment) -> Vec<Step> {
    let delete = |text: &str| {
        make(Move::Delete, text, stack, &[]).runnable_if(Move::Delete.works_now(
            &BTreeSet::new(),
            stack,
            diagnosis,
            assessment,
        ))
    };
    let moves = match stack.status() {
        Status::UpdateRollbackComplete | Status::ImportRollbackComplete => deploy_again(stack, diagnosis),
        Status::RollbackComplete if stack.tool() == Some(Tool::Cdk) => {
            let delete =
                delete("The CDK clears the failed stack away when it next deploys. To do that now, delete it.");
            [deploy_again(stack, diagnosis), vec![delete.in_alerts_if(false)]].concat()
        }
        Status::RollbackComplete => {
            [vec![delete("Delete the failed stack, so that it can be created again.")], deploy_again(stack, diagnosis)]
                .concat()
        }
        Status::RollbackFailed => {
            let text = "Once nothing blocks the cleanup, delete the stack.";
            [vec![delete(text)], aftermath::for_retained(stack, &diagnosis.retained)].concat()
        }
        Status::CreateFailed | Status::UpdateFailed => half_deployed::steps(stack, diagnosis),
        Status::DeleteFailed => {
            let is_transient = !diagnosis.blockers.is_empty() && diagnosis.blockers.iter().all(Failure::is_transient);
            let again = delete(if is_transient {
                "Delete the stack again."
            } else {
                "Once that is fixed, delete the stack again."
            });
            [vec![again], leave_blockers_behind(stack, diagnosis)].concat()
        }
        Status::ImportRollbackFailed => vec![Step::safe(
            "CloudFormation has no documented way out of this status. Open a case with AWS Support, and give them this \
             report and the stack's ARN.",
        )],
        Status::UpdateComplete => aftermath::for_abandoned(stack, &diagnosis.failures),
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
    let mut steps = Vec::new();
    if Move::Delete.is_allowed_in(stack.status()) && stack.is_termination_protected() {
        let step = Step::destructive(
            "The stack has termination protection, which refuses any delete. If it is meant to go, turn that off first.",
            "Anyone who may delete stacks can then delete this one.",
        );
        let arguments = words("--no-enable-termination-protection");
        steps.push(cloudformation(step, stack, "update-termination-protection", &arguments));
    }
    steps.extend(moves);
    steps
}

pub fn after_cancelled_delete(stack: &Stack) -> Step {
    if stack.described().is_some_and(|stack| stack.root.is_some()) {
        return for_nested_stack(stack);
    }
    make(Move::Delete, "If the stack is still meant to go, delete it again afterwards.", stack, &[]).runnable_if(false)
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
    Step::safe(text)
}

/// Returns the steps up to and including the next deployment, for a stack that accepts one.
pub fn deploy_again(stack: &Stack, diagnosis: &Diagnosis) -> Vec<Step> {
    let text = match diagnosis.first_failure() {
        Some(failure) if failure.is_transient() => "Deploy again.",
        Some(failure) if failure.cause() == Cause::UserCancelled => {
            "Once whatever it was cancelled for is dealt with, deploy again."
        }
        _ => "When that is fixed, deploy again.",
    };
    let deploy = tools::deploy(text, stack, diagnosis);
    // Without a command, this step tells the reader of an alert nothing new.
    let has_command = deploy.command.is_some();
    [
        aftermath::for_skipped(stack, &diagnosis.skipped),
        aftermath::for_retained(stack, &diagnosis.retained),
        aftermath::for_abandoned(stack, &diagnosis.abandoned),
        vec![deploy.in_alerts_if(has_command)],
    ]
    .concat()
}

fn leave_blockers_behind(stack: &Stack, diagnosis: &Diagnosis) -> Vec<Step> {
    let mut steps = Vec::new();
    let names = Move::Retain.names(&diagnosis.blockers);
    if !names.is_empty() {
        let is_nested = diagnosis.blockers.iter().any(|blocker| !blocker.resource.path.is_empty());
        let nested = if is_nested { " A nested stack is kept whole." } else { "" };
        let text = format!("Or delete the stack and leave {} behind.{nested}", listed(&names));
        steps.push(move_step_with_names(Move::Retain, text, stack, &names));
    }
    let text = "As a last resort, force the delete, which leaves behind whatever cannot be deleted.";
    steps.push(
        make(Move::Delete, text, stack, &words("--deletion-mode FORCE_DELETE_STACK")).in_alerts_if(names.is_empty()),
    );
    steps.into_iter().map(|step| step.runnable_if(!stack.is_termination_protected())).collect()
}

pub fn while_stuck(stack: &Stack, diagnosis: &Diagnosis) -> Vec<Step> {
    let mut steps = Vec::new();
    if diagnosis.waiting_on().is_empty() {
        steps.push(read_events(stack));
        steps.push(Step::safe(
            "If no resource is in progress in this stack or its nested stacks, the fault is in CloudFormation. Check the AWS \
             Health Dashboard, and open a case with AWS Support.",
        ));
    }
    if stack.status().is_cleanup() {
        steps.push(about_cleanup());
    }
    if Move::Cancel.is_allowed_in(stack.status()) {
        steps.push(make(Move::Cancel, "If it will not finish, cancel the update.", stack, &[]));
    }
    steps
}

pub fn about_cleanup() -> Step {
    Step::safe(
        "A cleanup cannot be cancelled. CloudFormation tries three times, and then leaves the resource behind and \
         finishes. Freeing the resource ends it sooner.",
    )
}
