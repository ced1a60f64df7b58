//! Builds the proposals, schemas and exports that the forecasts' tests use.

use std::rc::Rc;

use serde_json::json;

use super::{Forecast, Outlook, Proposal, SchemasByType};
use crate::model::{
    Change, ChangeSet, ChangeSetStatus, ChangeSetSummary, Effect, Export, SavedStack, Stack, StackId, StackInputs,
    Status, Time,
};
use crate::simulation::script::{REGIONS, stack_id};
use crate::template::tests::evaluator;
use crate::text::{Masked, joined};

pub const BUS: &str = "AWS::Events::EventBus";
pub const FILTER: &str = "AWS::Logs::SubscriptionFilter";
pub const QUEUE: &str = "AWS::SQS::Queue";
pub const ROLE: &str = "AWS::IAM::Role";
pub const TABLE: &str = "AWS::DynamoDB::Table";

pub fn stack(name: &str) -> StackId {
    stack_id(name, REGIONS[0])
}

pub fn root(name: &str) -> Stack {
    Stack::Saved(SavedStack { id: stack(name), status: Status::UpdateComplete, reason: None })
}

pub fn change_set(stack: StackId, changes: Vec<Change>) -> ChangeSet {
    let status = ChangeSetStatus::Other;
    let summary = ChangeSetSummary { arn: String::new(), stack, created: Time::default(), status, reason: "".into() };
    ChangeSet { summary, changes, inputs: StackInputs::default(), reverts_drift: false }
}

pub fn export(stack_name: &str, name: &str, value: &str) -> Export {
    Export { stack: stack(stack_name), name: name.into(), value: value.into() }
}

pub fn schemas() -> SchemasByType {
    let schema = |(resource_type, identifier, actions): (&str, &[&str], &str)| {
        let paths: Vec<String> = identifier.iter().map(|name| format!("/properties/{name}")).collect();
        let actions = json!({"permissions": actions.split(' ').collect::<Vec<_>>()});
        let schema = json!({
            "properties": {"QueueName": {}}, "primaryIdentifier": paths, "createOnlyProperties": paths,
            "readOnlyProperties": ["/properties/QueueUrl"],
            "replacementStrategy": if resource_type == FILTER { "delete_then_create" } else { "create_then_delete" },
            "handlers": {"create": actions, "delete": actions}, "tagging": actions,
        });
        (Masked::name(resource_type), Rc::new(serde_json::from_value(schema).unwrap()))
    };
    let all: [(&str, &[&str], &str); 5] = [
        (BUS, &["Name"], ""),
        (FILTER, &["FilterName", "LogGroupName"], "logs:PutSubscriptionFilter logs:DeleteSubscriptionFilter"),
        (QUEUE, &["QueueUrl"], "sqs:CreateQueue sqs:DeleteQueue sqs:TagQueue sqs:UntagQueue"),
        (ROLE, &["RoleName"], "iam:CreateRole iam:DeleteRole iam:PutRolePolicy iam:DeleteRolePolicy"),
        (
            TABLE,
            &["TableName"],
            "dynamodb:CreateTable dynamodb:CreateTableReplica dynamodb:DeleteTable dynamodb:TagResource \
             dynamodb:UntagResource",
        ),
    ];
    all.map(schema).into()
}

/// A proposal under construction. Its templates have the parameters and conditions of `template::tests::evaluator`.
pub struct Scene {
    root: &'static str,
    nested: Option<&'static str>,
    templates: [String; 2],
    changes: Vec<Change>,
}

impl Scene {
    pub fn new(before: &str, after: &str) -> Self {
        let templates = [before, after].map(|text| if text.is_empty() { "Resources: {}" } else { text }.to_owned());
        Self { root: "shop", nested: None, templates, changes: Vec::new() }
    }

    /// Both templates have the one resource `Main`, with these properties.
    pub fn of_resource(resource_type: &str, before: &str, after: &str) -> Self {
        let template = |it: &str| format!("Resources: {{Main: {{Type: '{resource_type}', Properties: {{{it}}}}}}}");
        Self::new(&template(before), &template(after))
    }

    pub fn change(mut self, logical_id: &str, resource_type: &str, effect: Effect) -> Self {
        self.changes.push(Change::new(logical_id, resource_type, effect));
        self
    }

    pub fn replace(self, logical_id: &str, resource_type: &str, forced_by: &str) -> Self {
        self.change(logical_id, resource_type, Effect::Replaced).with(|it| {
            it.forced_by = [Masked::name(forced_by)].into();
            it.always_forced_by = it.forced_by.clone();
        })
    }

    /// Edits the change that was added last.
    pub fn with(mut self, edit: impl FnOnce(&mut Change)) -> Self {
        edit(self.changes.last_mut().unwrap());
        self
    }

    pub fn of_stack(self, root: &'static str) -> Self {
        Self { root, ..self }
    }

    /// `name` is both the nested stack's logical id and its name.
    pub fn nested_as(self, name: &'static str) -> Self {
        Self { nested: Some(name), ..self }
    }

    pub fn build(self) -> Proposal {
        let own = stack(self.nested.unwrap_or(self.root));
        let [before, after] = self.templates.map(|text| evaluator(&text));
        Proposal {
            root: root(self.root),
            path: Vec::from_iter(self.nested.map(Masked::name)),
            change_set: change_set(own, self.changes),
            before,
            after,
            tag_keys_before: Some([].into()),
        }
    }
}

/// Writes each forecast as its logical id and property, its text and its steps.
pub fn described(forecasts: impl IntoIterator<Item = Forecast>) -> String {
    outlooks(forecasts.into_iter().map(Outlook::Finding))
}

pub fn outlooks(outlooks: impl IntoIterator<Item = Outlook>) -> String {
    let describe = |outlook| match outlook {
        Outlook::Note(text) => text,
        Outlook::Finding(Forecast { about, property, text, steps }) => {
            let place = format!("{}{}:", about.unwrap_or_default().0, property.unwrap_or_default());
            joined([place, text].into_iter().chain(steps.into_iter().map(|step| step.text)), " ")
        }
    };
    joined(outlooks.into_iter().map(describe), "\n")
}
