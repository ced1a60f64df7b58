//! Tests `check` against fake templates and change sets.

use super::changes::check_changes;
use super::concern::Level;
use super::proposals::read_proposals;
use super::rules::refuse_ambiguous;
use super::standing::check_template;
use super::unchecked::UncheckedNotes;
use super::*;
use crate::cli::rule::Rule;
use crate::forecast::tests::{change_set, root, stack};
use crate::model::{Change, ChangeSet, Disposal, Effect, Export, NESTED_STACK, StackId, StackInputs};
use crate::ports::{CallError, CallResult, ErrorKind, Inspector, ListedResource};
use crate::template::Template;
use crate::text::{Masked, joined};

const TABLE: &str = "AWS::DynamoDB::Table";
const DATABASE: &str = "AWS::RDS::DBInstance";
const TEMPLATE: &str = "
Parameters: {Cluster: {Type: String}}
Resources:
  Bare: {Type: AWS::DynamoDB::Table, Properties: {TableName: !Sub '${AWS::StackName}-a'}}
  Kept: {Type: AWS::S3::Bucket, DeletionPolicy: Retain, UpdateReplacePolicy: Retain}
  Maybe: {Type: AWS::S3::Bucket, DeletionPolicy: !If [Prod, Retain, Delete], UpdateReplacePolicy: Delete}
  Hopeful: {Type: AWS::DynamoDB::Table, DeletionPolicy: Snapshot, UpdateReplacePolicy: Snapshot}
  Db: {Type: AWS::RDS::DBCluster, UpdateReplacePolicy: Delete}
  Reader: {Type: AWS::RDS::DBInstance, Properties: {DBClusterIdentifier: !Ref Db}}
  Web: {Type: AWS::EC2::Instance}
  Seed: {Type: Custom::Seed, Properties: {ServiceToken: !GetAtt Handler.Arn}}
  Quick: {Type: Custom::Seed, Properties: {ServiceTimeout: 60}}
  Fn::ForEach::Topics: [Name, [a], {}]
";
/// The nested stacks. Each has a logical id, a template and the logical ids of the stacks nested in it.
const NESTED: [(&str, &str, &[&str]); 5] = [
    (
        "Tables",
        "Resources: {Orders: {Type: AWS::DynamoDB::Table}, Kept: {Type: AWS::S3::Bucket, DeletionPolicy: Retain}}",
        &[],
    ),
    ("Topics", "Resources: {News: {Type: AWS::SNS::Topic}}", &[]),
    ("Outer", "Resources: {}", &["Tables"]),
    ("Keeper", "Resources: {Tables: {Type: AWS::CloudFormation::Stack, DeletionPolicy: Retain}}", &["Tables"]),
    ("Garbled", "Resources: [", &[]),
];

/// A fake account in which the change set named `nested` replaces a table in the stack `Tables`. Every other change set
/// contains only `change`.
struct FakeInspector {
    change: Change,
    deployed: String,
    proposed: String,
}

impl Inspector for FakeInspector {
    async fn template(&self, stack: &StackId, change_set: Option<&str>) -> CallResult<String> {
        let of_root = if change_set.is_some() { &self.proposed } else { &self.deployed };
        Ok(NESTED
            .iter()
            .find(|(name, ..)| *name == stack.name())
            .map_or(of_root.as_str(), |nested| nested.1)
            .to_owned())
    }

    async fn inputs(&self, _: &StackId) -> CallResult<StackInputs> {
        Ok(StackInputs::default())
    }

    async fn resources(&self, parent: &StackId) -> CallResult<Vec<ListedResource>> {
        let children = match NESTED.iter().find(|(name, ..)| *name == parent.name()) {
            Some((.., children)) => children.to_vec(),
            None if parent.name() == "shop" => NESTED.map(|(name, ..)| name).to_vec(),
            None => return Err(CallError::new(ErrorKind::Refused, "denied")),
        };
        let listed = |name| ListedResource {
            skip: None,
            owned: None,
            logical_id: Masked::name(name),
            resource_type: Masked::name(NESTED_STACK),
            child: Some(stack(name)),
        };
        Ok(children.into_iter().map(listed).collect())
    }

    async fn exports(&self, _: &str) -> CallResult<Vec<Export>> {
        Ok(Vec::new())
    }

    async fn change_set(&self, root: &StackId, name: &str) -> CallResult<ChangeSet> {
        Ok(match name {
            "nested" => change_set(stack("Tables"), vec![change("Orders", TABLE, Effect::Replaced)]),
            _ => change_set(root.clone(), vec![self.change.clone()]),
        })
    }
}

fn change(logical_id: &str, resource_type: &str, effect: Effect) -> Change {
    Change { forced_by: [Masked::name("KeySchema")].into(), ..Change::new(logical_id, resource_type, effect) }
}

/// Writes each finding as `--allow` would name it, with `!` after a problem.
fn summary(concerns: &[Concern]) -> String {
    let mark = |concern: &Concern| if concern.level == Level::Problem { "!" } else { "" };
    joined(concerns.iter().map(|concern| format!("{}{}", concern.exact_rule(), mark(concern))), " ")
}

async fn findings(change: Change, deployed: &str, proposed: &str) -> String {
    let inspector = FakeInspector { change, deployed: deployed.into(), proposed: proposed.into() };
    let change_set = inspector.change_set(&stack("shop"), "release").await.unwrap();
    let proposals =
        read_proposals(&inspector, &root("shop"), "release", change_set, &UncheckedNotes::default()).await.unwrap();
    summary(&check_changes(&inspector, &proposals).await)
}

#[tokio::test]
async fn a_change_loses_data_unless_the_policy_that_applies_keeps_it() {
    use Effect::*;
    let with_disposal = |disposal, change| Change { disposal: Some(disposal), ..change };
    for (change, expected) in [
        (change("Bare", TABLE, MaybeReplaced), "data-loss:/Bare!"),
        (change("Bare", TABLE, Modified), ""),
        (with_disposal(Disposal::Retain, change("Bare", TABLE, Replaced)), "replacement:/Bare starts-empty:/Bare"),
        (with_disposal(Disposal::Snapshot, change("Bare", TABLE, Replaced)), "data-loss:/Bare!"),
        (change("Hopeful", TABLE, Replaced), "data-loss:/Hopeful!"),
        (change("Hopeful", TABLE, Removed), "data-loss:/Hopeful!"),
        (change("Kept", "AWS::S3::Bucket", Removed), "replacement:/Kept"),
        (change("Maybe", "AWS::S3::Bucket", Removed), "data-loss:/Maybe!"),
        (change("Db", "AWS::RDS::DBCluster", Removed), "replacement:/Db"),
        (change("Db", "AWS::RDS::DBCluster", Replaced), "data-loss:/Db!"),
        (
            with_disposal(Disposal::Snapshot, change("Db", "AWS::RDS::DBCluster", Replaced)),
            "replacement:/Db starts-empty:/Db",
        ),
        (change("Reader", DATABASE, Replaced), "replacement:/Reader"),
        (change("Web", "AWS::EC2::Instance", MaybeReplaced), "replacement:/Web"),
        (change("Web", "AWS::EC2::Instance", Replaced), "data-loss:/Web!"),
        (change("Web", "AWS::EC2::Instance", Removed), "data-loss:/Web!"),
        (change("Todo", "Custom::AmplifyDynamoDBTable", Removed), "data-loss:/Todo!"),
        (change("Seed", "Custom::Seed", Removed), "removal:/Seed"),
    ] {
        assert_eq!(findings(change.clone(), TEMPLATE, TEMPLATE).await, expected, "{change:?}");
    }
}

#[tokio::test]
async fn only_an_instance_that_is_surely_in_a_cluster_now_holds_no_data() {
    let template = |properties: &str| {
        format!("Parameters: {{Name: {{}}}}\nResources: {{Db: {{Type: {DATABASE}, Properties: {{{properties}}}}}}}")
    };
    let proposed = template("Engine: aurora-mysql, DBClusterIdentifier: shop");
    for (deployed, is_lost) in [
        ("Engine: mysql", true),
        ("DBClusterIdentifier: !If [Aurora, shop, !Ref AWS::NoValue]", true),
        ("DBClusterIdentifier: {'Fn::If': [Aurora, shop, '']}, Engine: aurora-mysql", true),
        ("DBClusterIdentifier: !Ref AWS::NoValue", true),
        ("DBClusterIdentifier: ''", true),
        ("DBClusterIdentifier: !Ref Name", true),
        ("DBClusterIdentifier: !Ref Name, Engine: aurora-mysql", false),
        ("DBClusterIdentifier: {Ref: Cluster}", false),
        ("DBClusterIdentifier: !ImportValue shop", false),
        ("DBClusterIdentifier: shop", false),
    ] {
        let found = findings(change("Db", DATABASE, Effect::Replaced), &template(deployed), &proposed).await;
        assert_eq!(found.starts_with("data-loss"), is_lost, "{deployed}");
    }
    let conditional = template("DBClusterIdentifier: !If [Aurora, shop, !Ref AWS::NoValue]");
    assert_eq!(findings(change("Db", DATABASE, Effect::Removed), &conditional, "").await, "data-loss:/Db!");
}

#[tokio::test]
async fn memcached_has_no_snapshots() {
    let cache = "AWS::ElastiCache::CacheCluster";
    for (engine, is_lost) in [("redis", false), ("memcached", true), ("!Ref Engine", true)] {
        let template =
            format!("Resources: {{A: {{Type: {cache}, DeletionPolicy: Snapshot, Properties: {{Engine: {engine}}}}}}}");
        let found = findings(change("A", cache, Effect::Removed), &template, "").await;
        assert_eq!(found.starts_with("data-loss"), is_lost, "{engine}");
    }
}

#[tokio::test]
async fn a_nested_stack_passes_only_if_its_changes_were_read_or_it_holds_no_data() {
    use Effect::*;
    let nested = |name, effect| change(name, NESTED_STACK, effect);
    for (change, expected) in [
        (Change { child_change_set: Some("nested".into()), ..nested("Tables", Modified) }, "data-loss:Tables/Orders!"),
        (nested("Topics", Modified), "not-checked:/Topics"),
        (nested("Tables", Modified), "not-checked:/Tables!"),
        (nested("Outer", MaybeReplaced), "replacement:/Outer not-checked:/Outer!"),
        (nested("Garbled", Modified), "not-checked:/Garbled!"),
        (nested("Unlisted", Modified), "not-checked:/Unlisted!"),
        (
            Change { physical_id: Some(stack("Denied").arn().into()), ..nested("Denied", Removed) },
            "removal:/Denied not-checked:/Denied!",
        ),
        (nested("Topics", Removed), "removal:/Topics removal:Topics/News"),
        (
            nested("Outer", Removed),
            "removal:/Outer removal:Outer/Tables removal:Outer/Tables/Kept data-loss:Outer/Tables/Orders!",
        ),
        (nested("Keeper", Removed), "removal:/Keeper removal:Keeper/Tables"),
        (Change { disposal: Some(Disposal::Retain), ..nested("Tables", Removed) }, "removal:/Tables"),
        (
            Change { disposal: Some(Disposal::Snapshot), ..nested("Tables", Removed) },
            "removal:/Tables removal:Tables/Kept data-loss:Tables/Orders!",
        ),
    ] {
        assert_eq!(findings(change.clone(), TEMPLATE, TEMPLATE).await, expected, "{change:?}");
    }
}

#[test]
fn a_template_is_read_as_yaml_with_short_tags_or_as_json() {
    let warnings =
        |text: &str| summary(&check_template(&Member::root(&stack("shop")), &Template::parse(text).unwrap()));
    let expected = "unprotected-data:/Bare unprotected-data:/Db unprotected-data:/Hopeful no-service-timeout:/Seed";
    assert_eq!(warnings(TEMPLATE), expected);
    assert_eq!(warnings(&format!("\u{feff}{}", TEMPLATE.replace('\n', "\r\n"))), expected);
    assert_eq!(
        warnings(r#"{"Description": "\ud83d\ude00", "Resources": {"A": {"Type": "AWS::SQS::Queue"}}}"#),
        "unprotected-data:/A"
    );
    assert!(Template::parse("Resources: [").is_err());
}

#[test]
fn a_template_that_is_too_deep_or_expands_too_far_is_refused_and_one_with_ordinary_aliases_is_read() {
    let with = |metadata: &str| Template::parse(&format!("Resources:\n  A:\n    Metadata: {metadata}\n"));
    let aliases =
        |length: usize, count: usize| format!("{{a: &a {}, b: [{}]}}", "x".repeat(length), "*a,".repeat(count));
    assert!(with(&aliases(100, 500)).is_ok());
    assert!(with(&aliases(400_000, 20_000)).is_err());
    assert!(with(&("[".repeat(100_000) + &"]".repeat(100_000))).is_err());
}

fn orders_in(path: &[&str]) -> Concern {
    let stack = Member { id: stack("shop"), path: path.iter().map(|id| Masked::name(id)).collect() };
    Concern::new(Code::StartsEmpty, &stack, Some(("Orders", "AWS::DynamoDB::Table")), "")
}

#[test]
fn the_most_specific_rule_wins_and_deny_wins_a_tie() {
    for (allow, deny, expected) in [
        ("starts-empty", "drift", (true, Level::Note)),
        ("starts-empty:Other", "drift", (false, Level::Note)),
        ("starts-empty:/Orders", "drift", (false, Level::Note)),
        ("starts-empty:Cache/Orders", "drift", (false, Level::Note)),
        ("starts-empty:Orders", "starts-empty", (true, Level::Note)),
        ("starts-empty:Data/Orders", "starts-empty:Orders", (true, Level::Note)),
        ("starts-empty", "starts-empty:Orders", (false, Level::Problem)),
        ("starts-empty", "starts-empty", (false, Level::Problem)),
    ] {
        let mut concern = orders_in(&["Data"]);
        concern.apply(&[allow.parse().unwrap()], &[deny.parse().unwrap()]);
        assert_eq!((concern.allowed, concern.level), expected, "{allow} {deny}");
    }
}

#[test]
fn an_allow_rule_that_matches_several_stacks_is_refused_and_the_error_lists_exact_rules() {
    let concerns = [orders_in(&[]), orders_in(&["Data", "Eu"])];
    let refusal = |rule: &str| refuse_ambiguous(&[rule.parse().unwrap()], &[&concerns]).err().map(|it| it.to_string());
    assert!(refusal("starts-empty:Orders").unwrap().ends_with("starts-empty:/Orders and starts-empty:Data/Eu/Orders."));
    assert_eq!(["starts-empty", "starts-empty:/Orders", "data-loss:Orders"].map(refusal), [None, None, None]);
    let across_roots = refuse_ambiguous(&["starts-empty:/Orders".parse().unwrap()], &[&concerns, &concerns]);
    assert!(across_roots.unwrap_err().to_string().contains("several root stacks"));
    assert!(
        ["drift:", "drift:/", "drift:A//B", "drift:A/", "drift:A.B"].iter().all(|rule| rule.parse::<Rule>().is_err())
    );
}
