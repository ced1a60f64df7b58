//! Foresees that a stack's policy denies one of its changes.

use glob::Pattern;
use serde_json::Value;

use super::{Forecast, Proposal};
use crate::model::{Change, Effect};
use crate::template::one_or_many;

const MODIFY: &str = "Update:Modify";
const REPLACE: &str = "Update:Replace";
const DELETE: &str = "Update:Delete";

/// True if a policy could deny any of the changes. A policy never denies adding a resource.
pub fn is_worth_reading(proposal: &Proposal) -> bool {
    proposal.changes().iter().any(|change| !possible_actions(proposal, change).is_empty())
}

pub fn forecast(proposal: &Proposal, policy: &Value) -> Vec<Forecast> {
    let statements = one_or_many(&policy["Statement"]);
    if !statements.iter().all(Value::is_object) {
        return Vec::new();
    }
    let of_change = |change: &Change| {
        let actions = possible_actions(proposal, change);
        let denials: Vec<String> =
            actions.iter().map(|action| denial(statements, action, change)).collect::<Option<_>>()?;
        let verb = match *actions.first()? {
            DELETE => "remove",
            REPLACE => "replace",
            _ => "change",
        };
        let text = format!(
            "The update would fail, because the stack's policy does not let it {verb} this {}. {}",
            change.resource_type, denials[0]
        );
        Some(Forecast::of(change, text, proposal.steps(&proposal.failure(change, "Action denied by stack policy"))))
    };
    proposal.changes().iter().filter_map(of_change).collect()
}

/// Returns the actions of which the change is certain to need one.
fn possible_actions(proposal: &Proposal, change: &Change) -> &'static [&'static str] {
    match change.effect {
        Effect::Removed => &[DELETE],
        Effect::Replaced if proposal.surely_replaces(change) => &[REPLACE],
        Effect::Modified if proposal.surely_updates(change) => &[MODIFY],
        Effect::MaybeReplaced if proposal.surely_updates(change) => &[MODIFY, REPLACE],
        _ => &[],
    }
}

/// Says why the policy is certain to deny the action, or returns `None`.
fn denial(statements: &[Value], action: &str, change: &Change) -> Option<String> {
    let denies = |statement: &Value| statement["Effect"] == "Deny" && applies(statement, action, change) == Some(true);
    if let Some(position) = statements.iter().position(denies) {
        return Some(format!("Its statement {} denies {action}.", position + 1));
    }
    // CloudFormation evaluates the logical id and the type apart, and denies by default only if both are denied. So an
    // Allow with `NotResource` can still allow the resource that it leaves out.
    let may_allow = |statement: &Value| {
        statement["Effect"] != "Deny"
            && covers(statement, "Action", action) != Some(false)
            && (statement["Resource"].is_null() || applies(statement, action, change) != Some(false))
    };
    (!statements.iter().any(may_allow)).then(|| format!("None of its statements allows {action} for it."))
}

/// Returns `None` if the statement has something that is not understood.
fn applies(statement: &Value, action: &str, change: &Change) -> Option<bool> {
    let resource = format!("LogicalResourceId/{}", change.logical_id);
    let mut applies = covers(statement, "Action", action)? && covers(statement, "Resource", &resource)?;
    if !statement["Condition"].is_null() {
        for (operator, keys) in statement["Condition"].as_object()? {
            let types = keys.get("ResourceType").filter(|_| keys.as_object().is_some_and(|keys| keys.len() == 1))?;
            applies &= match operator.as_str() {
                "StringEquals" => one_or_many(types).iter().any(|known| known == &*change.resource_type),
                "StringLike" => matches_any(types, &change.resource_type)?,
                _ => return None,
            };
        }
    }
    Some(applies)
}

/// `element` is `Action` or `Resource`. The statement has that, or its negation.
fn covers(statement: &Value, element: &str, name: &str) -> Option<bool> {
    match statement.get(element) {
        Some(patterns) => matches_any(patterns, name),
        None => matches_any(statement.get(format!("Not{element}"))?, name).map(|is_left_out| !is_left_out),
    }
}

/// Returns `None` if the answer depends on whether case matters, which AWS does not say.
fn matches_any(patterns: &Value, name: &str) -> Option<bool> {
    let (mut exactly, mut in_any_case) = (false, false);
    for pattern in one_or_many(patterns) {
        let pattern = pattern.as_str().filter(|pattern| !pattern.contains('['))?;
        exactly |= Pattern::new(pattern).ok()?.matches(name);
        in_any_case |= Pattern::new(&pattern.to_lowercase()).ok()?.matches(&name.to_lowercase());
    }
    (exactly == in_any_case).then_some(exactly)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forecast::tests::{QUEUE, Scene, described};
    use crate::text::yaml;

    const ALLOW_ALL: &str = "{Effect: Allow, Action: 'Update:*', Resource: '*'}";

    fn foreseen(statements: &str, scene: Scene) -> String {
        described(forecast(&scene.build(), &yaml::parse(&format!("Statement: {statements}")).unwrap()))
    }

    fn jobs(effect: Effect) -> Scene {
        Scene::new("", "").change("Jobs", QUEUE, effect)
    }

    #[test]
    fn a_deny_must_be_certain_to_apply() {
        use Effect::*;
        let all = "Action: 'Update:*', Resource: '*'";
        for (deny, effect, is_denied) in [
            ("Action: 'Update:*', Resource: LogicalResourceId/Jo*", Modified, true),
            ("Action: 'Update:*', Resource: LogicalResourceId/Jo", Modified, false),
            ("Action: 'Update:*', Resource: LogicalResourceId/jobs", Modified, false),
            ("Action: 'Update:*', NotResource: LogicalResourceId/Jobs", Modified, false),
            ("NotAction: 'Update:Modify', Resource: '*'", Removed, true),
            ("Action: ['Update:Replace', 'Update:Delete'], Resource: '*'", Replaced, true),
            ("Action: ['Update:Replace', 'Update:Delete'], Resource: '*'", MaybeReplaced, false),
            (all, MaybeReplaced, true),
            (all, Added, false),
            (&format!("{all}, Condition: {{StringLike: {{ResourceType: ['AWS::SQS::*']}}}}"), Modified, true),
            (&format!("{all}, Condition: {{StringEquals: {{ResourceType: AWS::SQS::Queue}}}}"), Modified, true),
            (&format!("{all}, Condition: {{StringEquals: {{ResourceType: ['AWS::SQS::*']}}}}"), Modified, false),
            (&format!("{all}, Condition: {{StringNotEquals: {{ResourceType: Other}}}}"), Modified, false),
        ] {
            let text = foreseen(&format!("[{ALLOW_ALL}, {{Effect: Deny, {deny}}}]"), jobs(effect));
            assert_eq!(text.contains("Its statement 2 denies"), is_denied, "{deny} {effect:?}: {text}");
            assert_eq!(text.contains("allow it with set-stack-policy"), is_denied);
        }
        assert_eq!(foreseen(&format!("{{Effect: Deny, {all}}}"), jobs(Modified).nested_as("Data")), "");
        let only_refers = jobs(Modified).with(|change| change.is_definite = false);
        assert_eq!(foreseen(&format!("{{Effect: Deny, {all}}}"), only_refers), "");
    }

    #[test]
    fn what_no_statement_can_allow_is_denied() {
        for (statements, is_denied) in [
            ("[]", true),
            ("{Effect: Allow, Action: 'Update:Modify', Resource: '*'}", true),
            ("{Effect: Allow, NotAction: 'Update:Delete', NotResource: LogicalResourceId/Db}", true),
            ("{Effect: Allow, Action: 'Update:*', Resource: LogicalResourceId/Db}", true),
            ("{Effect: Allow, Action: 'Update:*', NotResource: LogicalResourceId/Jobs}", false),
            ("{Effect: Allow, Action: 'update:*', Resource: '*'}", false),
            ("{Effect: Allow, Action: '*', Resource: '*', Condition: {Other: {Key: a}}}", false),
            (ALLOW_ALL, false),
            ("null", false),
        ] {
            assert_eq!(!foreseen(statements, jobs(Effect::Removed)).is_empty(), is_denied, "{statements}");
        }
    }
}
