use std::collections::BTreeSet;

use proptest::prelude::*;

use super::*;
use crate::catalogue::{Risk, catalogue};
use crate::model::Status::*;
use crate::model::{DescribedStack, Gap, MentionedStack, State};
use crate::simulation::script::*;
use crate::text::Masked;

const NAMES: [(&str, &str); 12] = [
    ("principal_arn", "arn:aws:iam::111122223333:role/deploy"),
    ("region", "eu-west-1"),
    ("began", "2026-03-02T03:00:00Z"),
    ("ended", "2026-03-02T03:10:00Z"),
    ("began_ms", "1772420400000"),
    ("ended_ms", "1772421000000"),
    ("failed_events", moves::FAILED_EVENTS),
    ("denied_resource", "arn:aws:sqs:eu-west-1:111122223333:jobs"),
    ("action", "sqs:TagQueue"),
    ("type", "AWS::SQS::Queue"),
    ("hook", "Acme::Guard::Tags"),
    ("physical_id", "the-physical-id-of-the-resource"),
];

fn recipes() -> impl Iterator<Item = &'static Recipe> {
    catalogue().iter().flat_map(|entry| &entry.fixes).chain(&BY_RESOURCE.failed).chain(&BY_RESOURCE.waiting)
}

fn names_in(recipe: &Recipe) -> Vec<String> {
    let templates = [Some(&recipe.text), recipe.command.as_ref()];
    let used = templates
        .into_iter()
        .flatten()
        .flat_map(|text| text.split("${").skip(1))
        .map(|piece| piece.split_once('}').unwrap().0.to_owned());
    used.chain(recipe.needs.clone()).chain(recipe.unless.clone()).collect()
}

/// The advice for a stack in this status that a bucket blocks.
async fn advice_in(status: Status) -> Vec<Step> {
    let world = world();
    let id = world.blocked("shop", &[FULL, EXPIRED]);
    let mut diagnosis = world.diagnosis(&id).await;
    diagnosis.gaps.push(Gap::CutShort(id.clone()));
    let stack = Stack::Described(DescribedStack {
        state: State::of(status),
        termination_protected: true,
        parameters: vec![Masked::name("Env")],
        capabilities: vec![Masked::name("CAPABILITY_IAM")],
        ..world.stack(&id).unwrap()
    });
    if status.is_running() { for_hang(&stack, &diagnosis) } else { for_failure(&stack, &diagnosis) }
}

#[tokio::test(start_paused = true)]
async fn each_status_gets_its_legal_moves_and_no_others() {
    for &status in Status::ALL {
        let legal: &[&str] = match status {
            UpdateRollbackFailed => &["continue-update-rollback"],
            RollbackComplete | RollbackFailed | DeleteFailed => &["delete-stack", "update-termination-protection"],
            CreateFailed | UpdateFailed => &["rollback-stack", "update-stack"],
            UpdateInProgress => &["cancel-update-stack"],
            _ => &[],
        };
        let steps = advice_in(status).await;
        let changes = steps
            .iter()
            .filter(|step| step.risk != Risk::ReadOnly)
            .filter_map(|step| step.command.as_ref()?.strip_prefix("aws cloudformation ")?.split(' ').next());
        assert_eq!(changes.collect::<BTreeSet<_>>(), legal.iter().copied().collect(), "{status}");
        assert!(steps.is_sorted_by_key(|step| step.risk), "{status}");
    }
}

#[tokio::test(start_paused = true)]
async fn only_lasting_blockers_are_skipped_and_a_long_list_goes_to_recover() {
    let skip = advice_in(UpdateRollbackFailed).await.pop().unwrap();
    assert_eq!(
        skip.command.unwrap(),
        "aws cloudformation continue-update-rollback --stack-name shop --resources-to-skip Logs --region eu-west-1"
    );
    let world = world();
    let names: Vec<Fault> = (0..400).map(|n| Fault(format!("Queue{n}").leak(), MISSING.1, MISSING.2)).collect();
    let id = world.blocked("shop", &names);
    let skip = for_failure(&world.described(&id), &world.diagnosis(&id).await).pop().unwrap();
    assert_eq!(skip.command.unwrap(), "cfn-medic recover shop --region eu-west-1");
}

#[tokio::test(start_paused = true)]
async fn continuing_is_advised_without_a_condition_only_for_known_transient_blockers() {
    for (blocker, is_plain) in [(EXPIRED, true), (MISSING, false), (CANCELLED, false)] {
        let world = world();
        let id = world.blocked("shop", &[blocker]);
        let steps = for_failure(&world.described(&id), &world.diagnosis(&id).await);
        assert_eq!(steps.iter().any(|step| step.text == "Continue the rollback."), is_plain, "{blocker:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn parameters_that_were_not_read_are_not_taken_for_none() {
    let event = MentionedStack { id: stack_id("shop", REGIONS[0]), status: UpdateFailed, reason: None, time: None };
    let steps = for_failure(&Stack::Mentioned(event), &Diagnosis::default());
    assert!(steps.iter().any(|step| step.text.contains("UsePreviousValue for each parameter")));
    assert!(!steps.iter().filter_map(|step| step.command.as_ref()).any(|command| command.contains("update-stack")));
}

/// `tests/test_commands.py` gives each line to the AWS CLI's own parser.
#[tokio::test(start_paused = true)]
async fn the_list_of_every_command_is_current() {
    let mut steps = Vec::new();
    for recipe in recipes() {
        let mut variables = Variables::default();
        for name in names_in(recipe) {
            variables.set(&name, format!("some-{name}-of-a-real-resource").replace('_', "-"));
        }
        for (name, value) in NAMES {
            variables.set(name, value);
        }
        steps.push(recipe::fill(recipe, &variables).unwrap());
    }
    for &status in Status::ALL {
        steps.extend(advice_in(status).await);
    }
    let world = world();
    let stack = |name| {
        Stack::Described(DescribedStack {
            parameters: vec![Masked::name("Env")],
            ..world.stack(&world.root(name)).unwrap()
        })
    };
    steps.extend([for_drift(&stack("shop-Data"), &stack("shop"), true), while_recovering(&stack("shop"))].concat());
    let lines: BTreeSet<String> =
        steps.into_iter().filter_map(|step| Some(format!("{}\t{}\n", step.risk, step.command?))).collect();
    assert_generated("tests/commands.tsv", &lines.into_iter().collect::<String>());
}

#[test]
fn every_name_in_a_recipe_is_one_that_something_sets() {
    let setters =
        [include_str!("variables.rs"), include_str!("../services/ecs.rs"), include_str!("../catalogue/catalogue.toml")]
            .concat();
    for name in recipes().flat_map(names_in) {
        let stem = name.trim_end_matches("_ms");
        assert!(setters.contains(&format!("(\"{stem}\"")) || setters.contains(&format!("(?<{name}>")), "{name}");
    }
}

#[test]
fn a_denial_gets_the_statement_to_add_unless_an_allow_cannot_help() {
    let advice = |ending: &str| {
        let reason = format!(
            "User: arn:aws:sts::1:assumed-role/deploy/x is not authorized to perform: s3:PutObject on resource: arn:aws:s3:::b {ending}"
        );
        for_reason(Cause::PermissionDenied, Variables::of_reason(Cause::PermissionDenied, &reason.into()), None)
            .pop()
            .unwrap()
            .text
    };
    assert_eq!(
        advice(""),
        r#"Add this statement to arn:aws:iam::1:role/deploy: {"Effect":"Allow","Action":"s3:PutObject","Resource":"arn:aws:s3:::b"}"#
    );
    assert!(
        advice("with an explicit deny in a service control policy").starts_with("A service control policy denies this")
    );
}

#[test]
fn an_export_that_is_named_after_a_secret_keeps_its_command() {
    let reason = "Export shop-api-token:v2 cannot be deleted as it is in use by billing".into();
    let steps = for_reason(Cause::ExportInUse, Variables::of_reason(Cause::ExportInUse, &reason), None);
    assert!(steps[0].command.as_ref().unwrap().contains("--export-name shop-api-token:v2 "));
}

#[test]
fn a_value_that_is_secret_or_special_to_the_cli_is_never_used() {
    for value in ["--force", "file:///etc/passwd", "https://a.example/b?Signature=1", "a\nb", ""] {
        let mut variables = Variables::default();
        variables.set("name", value);
        assert_eq!(variables.fill("${name}"), None, "{value:?}");
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_word_stays_one_word(word in "[ -~]{0,30}|\\PC{0,10}") {
        let command = Step::new(Risk::Safe, "").run(["aws", &word], "eu-west-1").command.unwrap();
        prop_assert_eq!(shlex::split(&command).unwrap(), ["aws", &word, "--region", "eu-west-1"]);
    }
}
