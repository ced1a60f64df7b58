//! What CloudFormation allows in each status. Every command here names the root stack.

use std::collections::BTreeSet;

use super::Step;
use crate::catalogue::Risk;
use crate::diagnosis::{Diagnosis, Failure};
use crate::model::{Stack, Status};
use crate::text::{Masked, listed};

pub const FAILED_EVENTS: &str =
    "StackEvents[?ResourceStatusReason].[Timestamp,LogicalResourceId,ResourceStatus,ResourceStatusReason]|[:30]";
/// A longer list would not fit a chat message, and a command is never cut.
const MAX_LIST_BYTES: usize = 1_500;

fn cloudformation(step: Step, stack: &Stack, verb: &str, arguments: &[String]) -> Step {
    // By the time someone pastes a delete, the name may belong to a new stack.
    let target = if matches!(verb, "delete-stack" | "rollback-stack") { stack.id().arn() } else { stack.id().name() };
    step.run(
        ["aws", "cloudformation", verb, "--stack-name", target].into_iter().chain(arguments.iter().map(String::as_str)),
        stack.id().region(),
    )
}

fn medic(step: Step, stack: &Stack, verb: &str) -> Step {
    step.run(["cfn-medic", verb, stack.id().name()], stack.id().region())
}

fn words(text: &str) -> Vec<String> {
    text.split(' ').map(str::to_owned).collect()
}

/// A flag and its values, unless they cannot be written out faithfully.
fn list(flag: &str, values: impl IntoIterator<Item = impl ToString>) -> Option<Vec<String>> {
    let values: Vec<String> = values.into_iter().map(|value| value.to_string()).collect();
    let fits = values.iter().map(|value| value.len() + 1).sum::<usize>() <= MAX_LIST_BYTES;
    (fits && values.iter().all(|value| !value.starts_with('-') && Masked::new(value).is_whole()))
        .then(|| values.first().map(|_| flag.to_owned()).into_iter().chain(values).collect())
}

/// The arguments that keep a stack's template, parameters and capabilities as they are, if those were read.
fn as_before(stack: &Stack) -> Option<Vec<String>> {
    let stack = stack.described()?;
    let parameters =
        list("--parameters", stack.parameters.iter().map(|key| format!("ParameterKey={key},UsePreviousValue=true")))?;
    Some([words("--use-previous-template"), parameters, list("--capabilities", &stack.capabilities)?].concat())
}

/// The names that `ResourcesToSkip` would accept for these blockers.
pub fn skippable<'a>(blockers: impl IntoIterator<Item = &'a Failure>) -> BTreeSet<String> {
    blockers.into_iter().filter(|blocker| blocker.skippable).map(|blocker| blocker.resource.skip_name()).collect()
}

/// The names that `RetainResources` would accept for these blockers.
pub fn retainable(blockers: &[Failure]) -> BTreeSet<String> {
    blockers.iter().map(|blocker| blocker.resource.retain_name().to_owned()).collect()
}

pub fn watch(stack: &Stack) -> Step {
    let step = Step::new(
        Risk::ReadOnly,
        "Nothing is needed from you yet. Do not deploy to it or continue its rollback meanwhile. To see where it stands:",
    );
    cloudformation(step, stack, "describe-stacks", &words("--query Stacks[].StackStatus"))
}

fn read_events(stack: &Stack) -> Step {
    let step = Step::new(Risk::ReadOnly, "Read the events with your own rights.");
    cloudformation(
        step,
        stack,
        "describe-stack-events",
        &["--query".into(), FAILED_EVENTS.into(), "--max-items".into(), "300".into()],
    )
}

/// A physical id can hold a secret, so the report gives the way to it and not the id.
fn find_leftovers(stack: &Stack, diagnosis: &Diagnosis) -> Step {
    let owner = diagnosis.root().map_or(stack.id(), |failure| &failure.resource.stack);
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
    Step::new(Risk::ReadOnly, "Get the ids of what was left.").run(words, owner.region())
}

pub fn after_failure(stack: &Stack, diagnosis: &Diagnosis) -> Vec<Step> {
    let unexplained = !diagnosis.gaps.is_empty()
        || diagnosis.leading().is_none()
        || (stack.status().is_blocked() && diagnosis.blockers.is_empty());
    let delete = |text: &str| cloudformation(Step::new(Risk::Destructive, text), stack, "delete-stack", &[]);
    let moves = match stack.status() {
        Status::UpdateRollbackFailed => continue_or_skip(stack, diagnosis),
        Status::UpdateRollbackComplete | Status::ImportRollbackComplete => deploy_again(diagnosis),
        Status::RollbackComplete => vec![delete(
            "A stack whose first create failed can only be deleted. Delete it, then create it again with the fix.",
        )],
        Status::RollbackFailed => {
            vec![delete(
                "Once nothing blocks the cleanup, delete the stack. If that fails too, you can then retain what is left.",
            )]
        }
        Status::CreateFailed | Status::UpdateFailed => retry_or_roll_back(stack),
        Status::DeleteFailed => delete_again(stack, diagnosis, delete("Once that is cleared, delete the stack again.")),
        Status::ImportRollbackFailed => {
            vec![Step::new(
                Risk::Safe,
                "CloudFormation has no documented way out of this status. Open a case with AWS Support, with this report and the stack's ARN.",
            )]
        }
        Status::UpdateComplete => vec![
            find_leftovers(stack, diagnosis),
            Step::new(
                Risk::Destructive,
                "The stack no longer tracks what it could not delete, and it may still cost money. Once nothing uses it, delete it by hand in its own service.",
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
        | Status::UpdateRollbackCleanup
        | Status::ReviewInProgress
        | Status::ImportInProgress
        | Status::ImportComplete
        | Status::ImportRollbackInProgress
        | Status::Unrecognized => Vec::new(),
    };
    let deletes = matches!(stack.status(), Status::RollbackComplete | Status::RollbackFailed | Status::DeleteFailed);
    let is_protected = stack.described().is_some_and(|stack| stack.termination_protected);
    let unprotect = (deletes && is_protected).then(|| {
        let step = Step::new(Risk::Destructive, "The stack has termination protection, which refuses any delete. If it is meant to go, turn that off first.");
        cloudformation(step, stack, "update-termination-protection", &words("--no-enable-termination-protection"))
    });
    unexplained.then(|| read_events(stack)).into_iter().chain(unprotect).chain(moves).collect()
}

fn continue_or_skip(stack: &Stack, diagnosis: &Diagnosis) -> Vec<Step> {
    let lasting: Vec<&Failure> = diagnosis.blockers.iter().filter(|blocker| !blocker.cause.is_transient()).collect();
    let text = match (diagnosis.blockers.is_empty() || !diagnosis.gaps.is_empty(), lasting.is_empty()) {
        (true, _) => "Once you know all that blocked it, and that is fixed, continue the rollback.",
        (false, true) => "Continue the rollback.",
        (false, false) => "Once that is fixed, continue the rollback.",
    };
    let mut steps = vec![cloudformation(Step::new(Risk::Safe, text), stack, "continue-update-rollback", &[])];
    let names = skippable(lasting);
    if !names.is_empty() {
        let skip = Step::new(
            Risk::Destructive,
            "As a last resort, skip what cannot be fixed. A skipped resource stays as it is and no longer matches the template, \
             and drift detection does not check it. Bring it back in line before the next update.",
        );
        steps.push(match list("--resources-to-skip", names) {
            Some(arguments) => cloudformation(skip, stack, "continue-update-rollback", &arguments),
            None => medic(skip, stack, "recover"),
        });
    }
    steps
}

fn deploy_again(diagnosis: &Diagnosis) -> Vec<Step> {
    let skipped = (!diagnosis.skipped.is_empty()).then(|| {
        let skipped = listed(diagnosis.skipped.iter().map(|resource| &resource.logical_id));
        format!("Bring {skipped} back in line with the template before the next update. Drift detection will not help: it shows skipped resources as NOT_CHECKED.")
    });
    let abandoned = (!diagnosis.abandoned.is_empty()).then(|| {
        let abandoned = listed(diagnosis.abandoned.iter().map(|failure| &failure.resource.logical_id));
        format!("Check whether {abandoned} left anything behind. The stack no longer tracks it, so it may cost money or hold its name.")
    });
    let again = "Preview the next attempt with a change set, then deploy again.".to_owned();
    [skipped, abandoned, Some(again)].into_iter().flatten().map(|text| Step::new(Risk::Safe, text)).collect()
}

fn retry_or_roll_back(stack: &Stack) -> Vec<Step> {
    let retry = Step::new(
        Risk::Safe,
        "If the cause was outside the template, retry with the same template and parameters. It resumes at what failed.",
    );
    let retry = match as_before(stack) {
        Some(arguments) => {
            cloudformation(retry, stack, "update-stack", &[arguments, words("--disable-rollback")].concat())
        }
        None => Step {
            text: format!(
                "{} Use update-stack --use-previous-template --disable-rollback, with UsePreviousValue for each parameter.",
                retry.text
            ),
            ..retry
        },
    };
    let give_up = match stack.status() {
        Status::CreateFailed => {
            "Or give up. This stack was never stable, so rolling it back deletes everything that it created."
        }
        _ => {
            "Or go back to the last stable state. This deletes what the update created, and the whole stack if it was never stable."
        }
    };
    vec![
        retry,
        Step::new(Risk::Safe, "If the cause is in the template, deploy the fix as an update, with --disable-rollback."),
        cloudformation(Step::new(Risk::Destructive, give_up), stack, "rollback-stack", &[]),
    ]
}

fn delete_again(stack: &Stack, diagnosis: &Diagnosis, again: Step) -> Vec<Step> {
    let mut steps = vec![again];
    let names = retainable(&diagnosis.blockers);
    if !names.is_empty() {
        let left = listed(&names);
        let nested = if diagnosis.blockers.iter().any(|blocker| !blocker.resource.path.is_empty()) {
            " A nested stack is kept whole."
        } else {
            ""
        };
        let keep = Step::new(
            Risk::Destructive,
            format!("Or delete the rest and leave {left} behind, in no stack and still costing money.{nested}"),
        );
        steps.push(match list("--retain-resources", names) {
            Some(arguments) => cloudformation(keep, stack, "delete-stack", &arguments),
            None => medic(keep, stack, "recover"),
        });
    }
    let force = Step::new(
        Risk::Destructive,
        "As a last resort, force the delete. Everything that cannot be deleted is left behind.",
    );
    steps.push(cloudformation(force, stack, "delete-stack", &words("--deletion-mode FORCE_DELETE_STACK")));
    steps
}

pub fn while_stuck(stack: &Stack, diagnosis: &Diagnosis) -> Vec<Step> {
    let mut steps = Vec::new();
    if diagnosis.wait.as_ref().is_none_or(|wait| wait.on.is_empty()) {
        steps.push(read_events(stack));
        steps.push(Step::new(Risk::Safe, "If no resource is in progress anywhere in the tree, CloudFormation itself is frozen. Check the AWS Health Dashboard, and open a case with AWS Support."));
    }
    if stack.status().is_cleanup() {
        steps.push(Step::new(Risk::Safe, "A cleanup cannot be cancelled. CloudFormation tries each delete three times, then leaves the resource behind and finishes. Freeing the resource ends it sooner."));
    }
    if stack.status() == Status::UpdateInProgress {
        let cancel = Step::new(
            Risk::Destructive,
            "If it will not finish, cancel the update. This rolls back everything that it has changed, and can itself wait on the same resource.",
        );
        steps.push(cloudformation(cancel, stack, "cancel-update-stack", &[]));
    }
    steps
}

/// `root` is the stack to deploy, which is not `drifted` when that is nested.
pub fn for_drift(drifted: &Stack, root: &Stack, any_deleted: bool) -> Vec<Step> {
    let look = Step::new(
        Risk::ReadOnly,
        "See the expected and actual values, which this report leaves out as they can be secret.",
    );
    let mut steps = vec![
        cloudformation(
            look,
            drifted,
            "describe-stack-resource-drifts",
            &words("--stack-resource-drift-status-filters MODIFIED DELETED"),
        ),
        Step::new(Risk::Safe, "If the change should stay, put it in the template and deploy."),
    ];
    let revert = Step::new(
        Risk::Safe,
        "If it should not, undo it by hand, or create a change set that reverts it, and read that before you execute it.",
    );
    let nested = if drifted.id() == root.id() { Vec::new() } else { words("--include-nested-stacks") };
    steps.push(match as_before(root) {
        Some(arguments) => cloudformation(
            revert,
            root,
            "create-change-set",
            &[words("--change-set-name revert-drift --deployment-mode REVERT_DRIFT"), arguments, nested].concat(),
        ),
        None => {
            Step { text: format!("{} Use create-change-set --deployment-mode REVERT_DRIFT.", revert.text), ..revert }
        }
    });
    if any_deleted {
        steps.push(Step::new(Risk::Safe, "Recreate each deleted resource with the same name, or take it out of the template. An update that touches it will fail, and so will its rollback."));
    }
    steps
}
