//! Helpers that build the `aws cloudformation` and `cfn-medic` commands in steps.

use std::collections::BTreeSet;

use super::{Step, StepKind};
use crate::assess::{Move, Policy};
use crate::catalogue::Risk;
use crate::model::{Stack, StackId};
use crate::text::Masked;

pub const FAILED_EVENTS: &str =
    "StackEvents[?ResourceStatusReason].[Timestamp,LogicalResourceId,ResourceStatus,ResourceStatusReason]|[:30]";
pub const DEFAULT_DEPLOYMENT: &str = "cfn-medic";
/// A longer list of values would not fit in a chat message, and a command is never truncated.
const MAX_LIST_BYTES: usize = 1_500;

pub fn cloudformation(step: Step, stack: &Stack, verb: &str, arguments: &[String]) -> Step {
    // A command that can delete the stack uses its ARN. By the time someone pastes the command, the name may belong to
    // a new stack.
    let id = stack.id();
    let target = if matches!(verb, "delete-stack" | "rollback-stack") { id.arn_or_placeholder() } else { id.name() };
    step.run(
        ["aws", "cloudformation", verb, "--stack-name", target].into_iter().chain(arguments.iter().map(String::as_str)),
        stack.id().region(),
    )
}

fn cfn_medic(step: Step, stack: &Stack, verb: &str) -> Step {
    step.run(["cfn-medic", verb, stack.id().name()], stack.id().region())
}

pub fn diagnose_live(stack: &Stack) -> Step {
    cfn_medic(
        Step::read_only("With access to the account, see the full report and the stack's current state."),
        stack,
        "diagnose",
    )
}

pub fn watch(stack: &Stack) -> Step {
    cfn_medic(Step::read_only("Follow the operation. On a terminal, this also quotes the log."), stack, "watch")
}

/// Returns the step that pauses cfn-medic for this stack. Returns `None` on the command line, which does not know where
/// cfn-medic is deployed.
pub fn pause(stack: &Stack, policy: &Policy) -> Option<Step> {
    let deployment = policy.own_stack.as_ref().map_or(DEFAULT_DEPLOYMENT, |own| own.name());
    let step = Step::safe("To keep cfn-medic from continuing it, pause it. This failure is then left to you.");
    Some(step.run(
        ["cfn-medic", "pause", stack.id().name(), "--for", "4h", "--deployment", deployment],
        policy.home.as_ref()?,
    ))
}

pub fn words(text: &str) -> Vec<String> {
    text.split(' ').map(str::to_owned).collect()
}

/// Returns the flag followed by its values, or no arguments if there are no values. Returns `None` if the list is too
/// long, or if a value looks like a flag or would be masked.
pub fn list(flag: &str, values: impl IntoIterator<Item = impl ToString>) -> Option<Vec<String>> {
    let values: Vec<String> = values.into_iter().map(|value| value.to_string()).collect();
    let fits = values.iter().map(|value| value.len() + 1).sum::<usize>() <= MAX_LIST_BYTES;
    if !fits || values.iter().any(|value| value.starts_with('-') || !Masked::new(value).is_unaltered()) {
        return None;
    }
    if values.is_empty() {
        return Some(Vec::new());
    }
    Some([vec![flag.to_owned()], values].concat())
}

pub fn read_events(stack: &Stack) -> Step {
    let step = Step::read_only("Read the events with your own permissions.");
    cloudformation(
        step,
        stack,
        "describe-stack-events",
        &["--query".into(), FAILED_EVENTS.into(), "--max-items".into(), "300".into()],
    )
}

/// Returns a step that makes a move. A destructive move's text ends by saying what it destroys.
pub fn make(chosen: Move, text: impl Into<String>, stack: &Stack, arguments: &[String]) -> Step {
    cloudformation(describe(chosen, text.into(), stack), stack, chosen.command(), arguments)
}

/// Returns a step that skips or retains the named resources, if there are any. If the names cannot be written out, the
/// step runs `cfn-medic recover` instead, which offers the same move.
pub fn move_step_with_names(chosen: Move, text: String, stack: &Stack, names: &BTreeSet<String>) -> Step {
    match list(if chosen == Move::Retain { "--retain-resources" } else { "--resources-to-skip" }, names) {
        Some(arguments) => make(chosen, text, stack, &arguments),
        None => cfn_medic(describe(chosen, text, stack), stack, "recover"),
    }
}

fn describe(chosen: Move, text: String, stack: &Stack) -> Step {
    let step = match chosen.risk() {
        Risk::Destructive => Step::destructive(text, chosen.destroys(stack.status())),
        Risk::Safe | Risk::ReadOnly => Step::safe(text),
    };
    step.of_kind(StepKind::Move(chosen))
}

/// Returns the `cfn-medic recover` command for this stack.
pub fn recover(stack: &StackId) -> Option<String> {
    Step::safe("").run(["cfn-medic", "recover", stack.name()], stack.region()).command
}
