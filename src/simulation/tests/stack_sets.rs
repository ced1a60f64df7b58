//! Tests the alerts about a StackSet operation that fails in other accounts.

use serde_json::json;

use super::*;
use crate::model::{OperationId, OperationStatus, SetAction};
use crate::simulation::stack_sets::in_instance;

const NO_ROLE: &str = "Account 1 should have 'Exec' role with trust relationship to Role 'Admin'.";

async fn deliver(world: &World, id: &OperationId) {
    world.invoke(&world.operation_event(id)).await.ok();
}

#[tokio::test(start_paused = true)]
async fn an_operation_is_one_warning_with_its_instances_by_cause_and_is_never_paged_or_closed() {
    let world = world();
    let id = world.fail_operation("baseline", &[(2, NO_ROLE), (12, &in_instance(DENIED))]);
    join_all([&id; 3].map(|id| deliver(&world, id))).await;
    world.wait(2 * DAY, 60).await;
    assert_eq!(
        (kinds(&world, Topic::Json), mail_and_chat_counts(&world), page_states(&world, None).len()),
        (vec!["stack-set".into()], [1, 1], 0)
    );
    let report = &world.reports()[0];
    assert_eq!((&report["cause"], &report["instance_count"]), (&json!("permission-denied"), &json!(14)));
    assert_eq!(
        report["instances"][13],
        json!({"account": "444400000001", "region": "us-east-1", "cause": "role-not-assumable"})
    );
    let text = &world.sent(Topic::Text)[0];
    insta::assert_snapshot!(format!("{}\n\n{}", text.subject.as_ref().unwrap(), text.body));
}

#[tokio::test(start_paused = true)]
async fn a_huge_operation_is_counted_up_to_a_limit_and_fits_each_channel() {
    let world = world();
    deliver(&world, &world.fail_operation("baseline", &[(6_000, &in_instance(DENIED))])).await;
    let report = &world.reports()[0];
    assert_eq!((report["instances"].as_array().unwrap().len(), &report["instance_count"]), (100, &json!(5_000)));
    let chat = &world.sent(Topic::Chat)[0].body;
    assert!(chat.contains("the rest were not read") && chat.contains("update-stack-instances") && chat.len() < 4_000);
}

#[tokio::test(start_paused = true)]
async fn an_operation_that_cannot_be_read_gets_a_partial_alert_and_later_the_cause() {
    let world = world();
    let id = world.fail_operation("baseline", &[(1, NO_ROLE)]);
    world.outage(&["DescribeStackSet"]);
    deliver(&world, &id).await;
    world.wait(8, 2).await;
    assert_eq!(mail_and_chat_counts(&world), [0, 0], "the read is retried before any alert");
    world.wait(30, 2).await;
    world.outage(&[]);
    world.wait(30, 2).await;
    let causes: Vec<_> = world.reports().iter().map(|report| report["cause"].clone()).collect();
    assert_eq!(causes, [json!(null), json!("role-not-assumable")]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_operation_of_a_deleted_stack_set_is_reported_once_and_not_read_after_a_day() {
    let world = world();
    let id = world.fail_operation("baseline", &[]);
    world.operations.take();
    deliver(&world, &id).await;
    world.wait(2 * DAY, 30).await;
    world.calls.take();
    world.wait(DAY, 30).await;
    assert_eq!((mail_and_chat_counts(&world), world.calls.take().get("DescribeStackSet")), ([1, 1], None));
}

#[tokio::test(start_paused = true)]
async fn a_topic_that_was_down_gets_the_alert_from_a_sweep() {
    let world = world();
    world.outage(&["Chat"]);
    deliver(&world, &world.fail_operation("baseline", &[(1, NO_ROLE)])).await;
    world.outage(&[]);
    world.wait(10, 2).await;
    assert_eq!(mail_and_chat_counts(&world), [1, 1]);
}

#[tokio::test(start_paused = true)]
async fn many_operations_become_a_digest_and_the_settings_apply_by_name() {
    let world = world();
    world.policy.borrow_mut().ignore = vec![glob::Pattern::new("sandbox").unwrap()];
    for name in ["sandbox"; 1].into_iter().chain(["baseline"; 20]) {
        deliver(&world, &world.fail_operation(name, &[(1, NO_ROLE)])).await;
    }
    world.wait(10, 2).await;
    assert_eq!(kinds(&world, Topic::Text), ["stack-set", "stack-set", "digest"]);
    let digest = &world.sent(Topic::Text)[2].body;
    assert_eq!(digest.matches("baseline (eu-west-1, FAILED)").count(), 18);
    assert!(digest.contains("--stack-set NAME") && !digest.contains("sandbox"));
}

#[tokio::test(start_paused = true)]
async fn the_alert_for_a_control_tower_stack_set_points_to_control_tower_and_advises_no_changing_command() {
    let world = world();
    let id = world.fail_operation("AWSControlTowerBP-BASELINE-CONFIG", &[(1, &in_instance(FULL))]);
    world.operations.borrow_mut()[0].operation.action = SetAction::Delete;
    deliver(&world, &id).await;
    let report = &world.reports()[0];
    let steps = report["steps"].as_array().unwrap();
    assert!(steps.iter().all(|step| step["command"].is_null() || step["risk"] == "read-only"));
    assert!(report["way_out"] == "owner" && steps[0]["text"].as_str().unwrap().contains("Control Tower"));
}

#[tokio::test(start_paused = true)]
async fn an_operation_that_did_not_fail_is_reported_only_if_an_instance_did() {
    for status in [OperationStatus::Succeeded, OperationStatus::Stopped] {
        for failed_instances in [0, 3] {
            let world = world();
            let id = world.fail_operation("baseline", &[(failed_instances, NO_ROLE)]);
            world.operations.borrow_mut()[0].operation.status = status;
            world.outage(&["DescribeStackSet"]);
            deliver(&world, &id).await;
            world.wait(30, 2).await;
            assert_eq!(mail_and_chat_counts(&world), [0, 0], "nothing says yet that anything failed");
            world.outage(&[]);
            world.wait(16, 2).await;
            assert_eq!(mail_and_chat_counts(&world), [usize::from(failed_instances > 0); 2], "{status:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_success_whose_stack_set_is_gone_leaves_no_trace() {
    let world = world();
    let id = world.fail_operation("baseline", &[]);
    world.operations.borrow_mut()[0].operation.status = OperationStatus::Succeeded;
    let event = world.operation_event(&id);
    world.operations.take();
    world.invoke(&event).await.unwrap();
    assert_eq!((world.report_labels().len(), world.items.borrow().len()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_long_mute_loses_neither_an_unreadable_operation_nor_a_queued_one() {
    let world = world();
    world.policy.borrow_mut().quiet = vec![glob::Pattern::new("quiet").unwrap()];
    deliver(&world, &world.fail_operation("quiet", &[(1, NO_ROLE)])).await;
    world.set_pauses(&[("*", world.now() + chrono::TimeDelta::days(5), true)]);
    let gone = world.fail_operation("gone", &[]);
    world.operations.borrow_mut().pop();
    deliver(&world, &gone).await;
    world.wait(6 * DAY, 120).await;
    assert_eq!(kinds(&world, Topic::Text), ["stack-set", "digest"]);
}

#[tokio::test(start_paused = true)]
async fn sweeps_stop_reading_an_operation_that_is_gone_even_if_its_case_was_damaged() {
    let world = world();
    deliver(&world, &world.fail_operation("baseline", &[(1, NO_ROLE)])).await;
    world.operations.take();
    world.items.borrow_mut().values_mut().for_each(|item| item.body = "{".into());
    world.wait(2 * DAY, 30).await;
    world.calls.take();
    world.wait(60, 30).await;
    assert_eq!(world.calls.take().get("DescribeStackSet"), None);
}
