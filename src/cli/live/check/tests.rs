use super::standing::of_template;
use super::template::Template;
use super::*;
use crate::model::{NESTED_STACK, StackId};
use crate::ports::{Called, Change, ChangeSet, Effect, Inspector};
use crate::simulation::script::{REGIONS, stack_id};
use crate::text::Masked;

const TEMPLATE: &str = "
Resources:
  Bare: {Type: AWS::DynamoDB::Table, Properties: {TableName: !Sub '${AWS::StackName}-a'}}
  Kept: {Type: AWS::S3::Bucket, DeletionPolicy: Retain, UpdateReplacePolicy: Retain}
  Maybe: {Type: AWS::S3::Bucket, DeletionPolicy: !If [Prod, Retain, Delete], UpdateReplacePolicy: Delete}
  Db: {Type: AWS::RDS::DBCluster, UpdateReplacePolicy: Delete}
  Reader: {Type: AWS::RDS::DBInstance, Properties: {DBClusterIdentifier: !Ref Db}}
  Seed: {Type: Custom::Seed, Properties: {ServiceToken: !GetAtt Handler.Arn}}
  Quick: {Type: Custom::Seed, Properties: {ServiceTimeout: 60}}
  Fn::ForEach::Topics: [Name, [a], {}]
";

/// Every stack has `TEMPLATE`. The change set `nested` replaces a table in `shop-Data`.
struct Canned(Change);

impl Inspector for Canned {
    async fn template(&self, _: &StackId, _: Option<&str>) -> Called<String> {
        Ok(TEMPLATE.into())
    }

    async fn children(&self, _: &StackId) -> Called<Vec<StackId>> {
        Ok(Vec::new())
    }

    async fn exports(&self, _: &str) -> Called<Vec<(StackId, Masked)>> {
        Ok(Vec::new())
    }

    async fn change_set(&self, stack: &StackId, name: &str) -> Called<ChangeSet> {
        Ok(match name {
            "nested" => ChangeSet {
                stack: stack_id("shop-Data", REGIONS[0]),
                changes: vec![change("Bare", "AWS::DynamoDB::Table", Effect::Replaced)],
            },
            _ => ChangeSet { stack: stack.clone(), changes: vec![self.0.clone()] },
        })
    }
}

fn change(logical_id: &str, resource_type: &str, effect: Effect) -> Change {
    let forced_by = [Masked::name("KeySchema")].into();
    Change {
        logical_id: Masked::name(logical_id),
        resource_type: Masked::name(resource_type),
        effect,
        forced_by,
        kept: None,
        child: None,
        child_change_set: None,
    }
}

fn summary(concerns: &[Concern]) -> String {
    concerns
        .iter()
        .map(|concern| format!("{:?} {}.{}", concern.code, concern.stack, concern.logical_id.as_ref().unwrap()))
        .collect::<Vec<_>>()
        .join(", ")
}

#[tokio::test]
async fn a_change_loses_data_unless_the_right_policy_keeps_it() {
    use Effect::*;
    let child = Some(stack_id("shop-Old", REGIONS[0]));
    for (change, expected) in [
        (change("Bare", "AWS::DynamoDB::Table", MaybeReplaced), "DataLoss shop.Bare"),
        (change("Bare", "AWS::DynamoDB::Table", Modified), ""),
        (
            Change { kept: Some(true), ..change("Bare", "AWS::DynamoDB::Table", Replaced) },
            "Replacement shop.Bare, StartsEmpty shop.Bare",
        ),
        (change("Kept", "AWS::S3::Bucket", Removed), "Replacement shop.Kept"),
        (change("Maybe", "AWS::S3::Bucket", Removed), "DataLoss shop.Maybe"),
        (change("Db", "AWS::RDS::DBCluster", Removed), "Replacement shop.Db"),
        (change("Db", "AWS::RDS::DBCluster", Replaced), "DataLoss shop.Db"),
        (change("Reader", "AWS::RDS::DBInstance", Replaced), "Replacement shop.Reader"),
        (change("Seed", "Custom::Seed", Removed), ""),
        (change("Data", NESTED_STACK, Modified), "NotChecked shop.Data"),
        (
            Change { child_change_set: Some("nested".into()), ..change("Data", NESTED_STACK, Modified) },
            "DataLoss shop-Data.Bare",
        ),
        (Change { child, ..change("Old", NESTED_STACK, Removed) }, "DataLoss shop-Old.Bare, DataLoss shop-Old.Maybe"),
    ] {
        let concerns =
            check_change_set(&Canned(change.clone()), &stack_id("shop", REGIONS[0]), "release").await.unwrap();
        assert_eq!(summary(&concerns), expected, "{change:?}");
    }
}

#[test]
fn a_template_is_read_as_yaml_with_short_tags_or_as_json() {
    let warnings = |text: &str| summary(&of_template(&stack_id("shop", REGIONS[0]), &Template::parse(text).unwrap()));
    let expected = "UnprotectedData shop.Bare, UnprotectedData shop.Db, NoServiceTimeout shop.Seed";
    assert_eq!(warnings(TEMPLATE), expected);
    assert_eq!(warnings(&format!("\u{feff}{}", TEMPLATE.replace('\n', "\r\n"))), expected);
    assert_eq!(
        warnings(r#"{"Description": "\ud83d\ude00", "Resources": {"A": {"Type": "AWS::SQS::Queue"}}}"#),
        "UnprotectedData shop.A"
    );
    assert!(Template::parse("Resources: [").is_err());
}

#[test]
fn a_template_that_would_explode_is_refused_and_one_with_ordinary_aliases_is_read() {
    let with = |metadata: &str| Template::parse(&format!("Resources:\n  A:\n    Metadata: {metadata}\n"));
    let aliases =
        |length: usize, count: usize| format!("{{a: &a {}, b: [{}]}}", "x".repeat(length), "*a,".repeat(count));
    assert!(with(&aliases(100, 500)).is_ok());
    assert!(with(&aliases(400_000, 20_000)).is_err());
    assert!(with(&("[".repeat(100_000) + &"]".repeat(100_000))).is_err());
}

#[test]
fn the_rule_that_names_the_resource_wins_and_between_equals_the_denial() {
    for (allow, deny, expected) in [
        ("starts-empty", "drift", (true, Level::Note)),
        ("starts-empty:Other", "drift", (false, Level::Note)),
        ("starts-empty:Orders", "starts-empty", (true, Level::Note)),
        ("starts-empty", "starts-empty:Orders", (false, Level::Problem)),
        ("starts-empty", "starts-empty", (false, Level::Problem)),
    ] {
        let mut concern = Concern::new(Code::StartsEmpty, &stack_id("shop", REGIONS[0]), Some("Orders"), "");
        concern.apply(&[allow.parse().unwrap()], &[deny.parse().unwrap()]);
        assert_eq!((concern.allowed, concern.level), expected, "{allow} {deny}");
    }
}
