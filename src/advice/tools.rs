//! Builds steps that use the commands of the tool that deploys the stack: the CDK, SAM, Serverless or Amplify.

use super::Step;
use crate::catalogue::Risk;
use crate::diagnosis::Diagnosis;
use crate::model::{Stack, Tool};
use crate::text::{Masked, Unmasked};

/// Returns the step that deploys the fix, or `None` if the tool is unknown or its command could deploy another stack.
pub fn deploy(stack: &Stack, diagnosis: &Diagnosis) -> Option<Step> {
    let (name, region) = (stack.id().name(), stack.id().region());
    let step =
        |text: &str| Step::new(Risk::Safe, format!("Deploy the fix, through your pipeline if it has one. {text}"));
    let described = stack.described()?;
    match stack.tool()? {
        Tool::Cdk => Some(cdk("deploy", step("cdk diff previews it."), stack, diagnosis)),
        Tool::Sam => {
            let step = step("Run sam build first, and add the --config-env that this stack is deployed with.");
            Some(step.run(["sam", "deploy", "--stack-name", name, "--confirm-changeset"], region))
        }
        Tool::Serverless => {
            let stage = described.tag("STAGE").map(Unmasked::masked).filter(is_argument)?;
            Some(step("Run this in the service's folder.").run(["serverless", "deploy", "--stage", &stage], region))
        }
        Tool::Amplify => match described.tag("amplify:deployment-type").map(Unmasked::expose) {
            None => Some(step("First check out this stack's environment.").with_exact_command(["amplify", "push"])),
            Some("sandbox") => Some(
                Step::new(Risk::Safe, "Deploy the fix to your sandbox.").with_exact_command(["npx", "ampx", "sandbox"]),
            ),
            Some(_) => Some(Step::new(Risk::Safe, "Push the fix to this stack's branch, and Amplify deploys it.")),
        },
    }
}

/// Returns the step that deploys the fix with rollback disabled. A stack that was left half-deployed accepts only
/// another deployment with rollback disabled.
pub fn deploy_without_rollback(stack: &Stack, diagnosis: &Diagnosis) -> Option<Step> {
    let flag = match stack.tool()? {
        Tool::Cdk => "--no-rollback",
        Tool::Sam => "--disable-rollback",
        Tool::Serverless | Tool::Amplify => return None,
    };
    let Step { text, command, risk } = deploy(stack, diagnosis)?;
    Some(Step {
        text: format!("If instead the cause is in the template: {text}"),
        command: Some(format!("{} {flag}", command?)),
        risk,
    })
}

/// Returns the step that continues a rollback from the CDK, which is the only one of these tools that can do so.
pub fn continue_rollback(stack: &Stack, diagnosis: &Diagnosis) -> Option<Step> {
    let step = Step::new(Risk::Safe, "Or do the same from the CDK app, if its bootstrap is version 23 or later.");
    if stack.tool() == Some(Tool::Cdk) { Some(cdk("rollback", step, stack, diagnosis)) } else { None }
}

/// Adds a `cdk` command to the step. The CDK identifies a stack by its path in the app. Unless the app sets a name, the
/// stack's name is that path with hyphens for slashes, so the path is looked for in the failures' constructs.
fn cdk(verb: &str, step: Step, stack: &Stack, diagnosis: &Diagnosis) -> Step {
    let name = stack.id().name();
    let failures = diagnosis.blockers.iter().chain(diagnosis.first_failure());
    let mut paths =
        failures.filter_map(|failure| failure.resource.construct.as_ref()?.get(..=name.len())?.strip_suffix('/'));
    match paths.find(|path| path.replace('/', "-") == name) {
        Some(path) => step.with_exact_command(["cdk", verb, path]),
        None => Step {
            text: format!("{} If the app has another name for the stack, cdk list shows it.", step.text),
            ..step
        }
        .with_exact_command(["cdk", verb, name]),
    }
}

fn is_argument(value: &Masked) -> bool {
    value.is_unaltered() && value.starts_with(|c: char| c.is_ascii_alphanumeric())
}
