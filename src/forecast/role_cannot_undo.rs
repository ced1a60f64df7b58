//! Foresees that a rollback would be denied, because the stack's role may make a change and may not undo it.

use super::arns::arn_of;
use super::inverses::{Inverse, inverses};
use super::{Forecast, Proposal, SchemasByType};
use crate::diagnosis::Simulated;
use crate::model::{Change, Status};
use crate::text::Masked;

/// What to ask IAM's simulator about one change.
pub struct UndoQuestion<'a> {
    pub change: &'a Change,
    /// The resource's ARN. Without one, the simulator is asked about all resources.
    pub arn: Option<Masked>,
    pub proposal: &'a Proposal,
    inverse: Inverse,
}

impl UndoQuestion<'_> {
    /// Returns the action that makes the change, and the one that undoes it.
    pub fn actions(&self) -> [Masked; 2] {
        [self.inverse.makes.clone(), self.inverse.undoes.clone()]
    }
}

/// `all` is every proposal that is being checked.
pub fn questions<'a>(proposal: &'a Proposal, schemas: &SchemasByType, all: &[&Proposal]) -> Vec<UndoQuestion<'a>> {
    let mut questions = Vec::new();
    for change in proposal.changes().iter().filter(|change| proposal.has_other_changes(change, all)) {
        let Some(schema) = schemas.get(&change.resource_type) else { continue };
        for inverse in inverses(proposal, change, schema) {
            let arn = arn_of(proposal, change, schema).map(|arn| Masked::new(&arn)).filter(Masked::is_unaltered);
            questions.push(UndoQuestion { change, arn, proposal, inverse });
        }
    }
    questions
}

pub fn forecast(question: &UndoQuestion, role: &str, answers: &[(Masked, Simulated)]) -> Option<Forecast> {
    let UndoQuestion { change, arn, proposal, inverse: Inverse { makes, undoes, property } } = question;
    let answer = |action: &Masked| answers.iter().find(|(asked, _)| asked == action).map(|(_, answer)| *answer);
    // If both actions seem to be missing, the role's grants may be limited to resources that were not asked about.
    let is_explicit = match (answer(makes)?, answer(undoes)?) {
        (Simulated::Allowed, Simulated::NotAllowed) => false,
        (Simulated::Allowed | Simulated::CannotTell, Simulated::Denied) => true,
        _ => return None,
    };
    // An update's rollback deletes new resources in its cleanup, which gives up on them and does not stick.
    let outcome = match property {
        None if proposal.root.status() != Status::ReviewInProgress => {
            format!("will leave the new {} behind, in no stack", change.resource_type)
        }
        _ => "will stick here".to_owned(),
    };
    let what =
        property.map_or_else(|| "delete that resource".to_owned(), |property| format!("put its {property} back"));
    let doubt = match arn {
        None if !is_explicit => " The ARN is not known, so a grant that is limited to certain ARNs was not counted.",
        _ => "",
    };
    let text = format!(
        "If anything else in this deployment fails, the rollback {outcome}. IAM's simulator says that the stack's \
         role may not call {undoes}, which it needs to {what}.{doubt}"
    );
    let reason = format!(
        "User: {role} is not authorized to perform: {undoes}{} {}",
        arn.as_ref().map(|arn| format!(" on resource: {arn}")).unwrap_or_default(),
        if is_explicit { "with an explicit deny" } else { "because no identity-based policy allows it" }
    );
    Some(Forecast::of(change, text, proposal.steps(&proposal.failure(change, &reason))).at_property(*property))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forecast::tests::{FILTER, QUEUE, ROLE, Scene, TABLE, described, schemas};
    use crate::model::Effect;
    use crate::text::joined;

    fn beside_another(scene: Scene) -> Proposal {
        scene.change("Other", "Custom::Other", Effect::Added).build()
    }

    fn asked(proposal: &Proposal) -> String {
        let describe = |it: UndoQuestion| {
            let arn = it.arn.as_deref().unwrap_or("*").rsplit(':').next().unwrap().to_owned();
            format!("{} {arn}", it.inverse.undoes)
        };
        joined(questions(proposal, &schemas(), &[proposal]).into_iter().map(describe), ", ")
    }

    fn updates(resource_type: &str, before: &str, after: &str) -> Scene {
        let scene = Scene::of_resource(resource_type, before, after).change("Main", resource_type, Effect::Modified);
        scene.with(|change| change.physical_id = Some("main".into()))
    }

    #[test]
    fn only_the_inverse_of_what_an_update_does_is_asked_about() {
        let tagged = "Tags: [{Key: a, Value: b}]";
        for (resource_type, before, after, expected) in [
            (TABLE, "", tagged, "dynamodb:UntagResource table/main"),
            (TABLE, tagged, "", "dynamodb:TagResource table/main"),
            (TABLE, tagged, "Tags: [{Key: a, Value: !Ref Hidden}], Key: 2", ""),
            (TABLE, "", "Tags: [!If [IsHidden, {Key: a}, !Ref AWS::NoValue]]", ""),
            (QUEUE, "", "Tags: {a: b}", "sqs:UntagQueue main"),
            (ROLE, "", "PermissionsBoundary: a, Path: /app/", "iam:DeleteRolePermissionsBoundary role/app/main"),
            (ROLE, "PermissionsBoundary: a", "PermissionsBoundary: b", ""),
            (ROLE, "Policies: [{PolicyName: a}]", "Policies: [{PolicyName: a, PolicyDocument: b}]", ""),
            (
                ROLE,
                "ManagedPolicyArns: [a]",
                "ManagedPolicyArns: [b]",
                "iam:DetachRolePolicy role/main, iam:AttachRolePolicy role/main",
            ),
        ] {
            assert_eq!(asked(&beside_another(updates(resource_type, before, after))), expected, "{after}");
        }
        assert_eq!(asked(&updates(TABLE, "", tagged).build()), "");
        let mut tags_the_stack = beside_another(updates(TABLE, "", ""));
        tags_the_stack.change_set.inputs.tag_keys.insert("team".to_owned());
        assert_eq!(asked(&tags_the_stack), "dynamodb:UntagResource table/main");
    }

    #[test]
    fn a_new_resource_needs_its_delete_action_unless_it_is_retained() {
        let adds = |resource_type: &str, rest: &str| {
            let template = format!("Resources: {{Main: {{Type: {resource_type}, {rest}}}}}");
            asked(&beside_another(Scene::new("", &template).change("Main", resource_type, Effect::Added)))
        };
        assert_eq!(adds(QUEUE, "Properties: {QueueName: jobs}"), "sqs:DeleteQueue jobs");
        assert_eq!(adds(TABLE, "DeletionPolicy: RetainExceptOnCreate"), "dynamodb:DeleteTable table/shop-Main-*");
        assert_eq!(adds(ROLE, ""), "iam:DeleteRole role/shop-Main-*");
        assert_eq!(adds(FILTER, ""), "logs:DeleteSubscriptionFilter *");
        assert_eq!(adds(TABLE, "DeletionPolicy: Retain"), "");
    }

    #[test]
    fn a_warning_needs_the_change_to_be_allowed_and_its_inverse_not() {
        use Simulated::*;
        let proposal = beside_another(updates(TABLE, "", "Tags: [{Key: a}]"));
        let question = questions(&proposal, &schemas(), &[&proposal]).remove(0);
        for (answers, expected) in [
            (
                [Allowed, NotAllowed],
                r#"role/deploy: {"Effect":"Allow","Action":"dynamodb:UntagResource","Resource":"arn:"#,
            ),
            ([CannotTell, Denied], "A Deny statement"),
            ([Allowed, Allowed], ""),
            ([Allowed, CannotTell], ""),
            ([NotAllowed, NotAllowed], ""),
            ([CannotTell, NotAllowed], ""),
        ] {
            let answers: Vec<_> = question.actions().into_iter().zip(answers).collect();
            let text = described(forecast(&question, "arn:aws:iam::111122223333:role/deploy", &answers));
            assert!(text.contains(expected) && text.is_empty() == expected.is_empty(), "{answers:?}: {text}");
        }
    }
}
