//! Builds the steps for a stack that has drifted.

use super::Step;
use super::commands::{cloudformation, words};
use super::moves::unchanged_stack_arguments;
use crate::catalogue::Risk;
use crate::model::Stack;

/// Returns the steps to inspect the drift, and then keep or revert it. `root` is the stack to deploy, which differs
/// from `drifted` when `drifted` is a nested stack.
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
        "If it should not, undo it by hand, or create a change set that reverts it, and read that before you \
         execute it.",
    );
    let nested = if drifted.id() == root.id() { Vec::new() } else { words("--include-nested-stacks") };
    steps.push(match unchanged_stack_arguments(root) {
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
        steps.push(Step::new(
            Risk::Safe,
            "Recreate each deleted resource with the same name, or take it out of the template. An update that \
             touches it will fail, and so will its rollback.",
        ));
    }
    steps
}
