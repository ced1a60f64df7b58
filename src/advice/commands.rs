//! The pieces that commands about a root stack are made of.

use std::collections::BTreeSet;

use super::Step;
use crate::assess::{Move, Policy};
use crate::catalogue::Risk;
use crate::model::Stack;
use crate::text::Masked;

pub const FAILED_EVENTS: &str =
    "StackEvents[?ResourceStatusReason].[Timestamp,LogicalResourceId,ResourceStatus,ResourceStatusReason]|[:30]";
pub const USUAL_DEPLOYMENT: &str = "cfn-medic";
/// A longer list would not fit a chat message, and a command is never cut.
const MAX_LIST_BYTES: usize = 1_500;

pub fn cloudformation(step: Step, stack: &Stack, verb: &str, arguments: &[String]) -> Step {
    // By the time someone pastes a delete, the name may belong to a new stack.
    let id = stack.id();
    let target = if matches!(verb, "delete-stack" | "rollback-stack") { id.arn_or_placeholder() } else { id.name() };
    step.run(
        ["aws", "cloudformation", verb, "--stack-name", target].into_iter().chain(arguments.iter().map(String::as_str)),
        stack.id().region(),
    )
}

fn medic(step: Step, stack: &Stack, verb: &str) -> Step {
    step.run(["cfn-medic", verb, stack.id().name()], stack.id().region())
}

pub fn diagnose_live(stack: &Stack) -> Step {
    medic(
        Step::new(Risk::ReadOnly, "With access to the account, see all of it, and how it stands now."),
        stack,
        "diagnose",
    )
}

/// `None` on the command line, which knows of no deployment.
pub fn pause(stack: &Stack, policy: &Policy) -> Option<Step> {
    let deployment = policy.own_stack.as_ref().map_or(USUAL_DEPLOYMENT, |own| own.name());
    let step =
        Step::new(Risk::Safe, "To keep cfn-medic from continuing it, pause it. This failure is then left to you.");
    Some(step.run(
        ["cfn-medic", "pause", stack.id().name(), "--for", "4h", "--deployment", deployment],
        policy.home.as_ref()?,
    ))
}

pub fn words(text: &str) -> Vec<String> {
    text.split(' ').map(str::to_owned).collect()
}

/// A flag and its values, unless they cannot be written out faithfully.
pub fn list(flag: &str, values: impl IntoIterator<Item = impl ToString>) -> Option<Vec<String>> {
    let values: Vec<String> = values.into_iter().map(|value| value.to_string()).collect();
    let fits = values.iter().map(|value| value.len() + 1).sum::<usize>() <= MAX_LIST_BYTES;
    (fits && values.iter().all(|value| !value.starts_with('-') && Masked::new(value).is_whole()))
        .then(|| values.first().map(|_| flag.to_owned()).into_iter().chain(values).collect())
}

pub fn read_events(stack: &Stack) -> Step {
    let step = Step::new(Risk::ReadOnly, "Read the events with your own rights.");
    cloudformation(
        step,
        stack,
        "describe-stack-events",
        &["--query".into(), FAILED_EVENTS.into(), "--max-items".into(), "300".into()],
    )
}

/// A step that makes one of the moves.
pub fn make(chosen: Move, text: impl Into<String>, stack: &Stack, arguments: &[String]) -> Step {
    cloudformation(Step::new(chosen.risk(), text), stack, chosen.command(), arguments)
}

/// A skip or a retain. A list that cannot be written out goes to `recover`, which offers it.
pub fn make_with_names(chosen: Move, text: String, stack: &Stack, names: &BTreeSet<String>) -> Step {
    match list(if chosen == Move::Skip { "--resources-to-skip" } else { "--retain-resources" }, names) {
        Some(arguments) => make(chosen, text, stack, &arguments),
        None => medic(Step::new(chosen.risk(), text), stack, "recover"),
    }
}
