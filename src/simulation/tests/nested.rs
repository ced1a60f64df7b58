//! Tests a nested stack that someone updated directly, and that is stuck under a healthy root stack.

use chrono::TimeDelta;

use super::*;
use crate::model::StackId;

/// Returns a healthy root stack and its stuck nested stack. The nested stack's rollback fails one level further down,
/// for a cause that would be retried in a root stack.
fn stuck_nested_stack(world: &World) -> (StackId, StackId) {
    let shop = world.root("shop");
    let data = world.child(&shop, "Data");
    world.fail_update(&data, &in_own_stack(&[INVALID]));
    world.end_rollback(&data, &[(&["Queues"], EXPIRED)]);
    (shop, data)
}

#[tokio::test(start_paused = true)]
async fn a_stuck_nested_stack_is_reported_once_to_its_root_stacks_team_is_never_continued_and_closes() {
    for has_events in [true, false] {
        let world = world();
        world.policy.borrow_mut().chat_buttons = true;
        let (shop, data) = stuck_nested_stack(&world);
        world.give_to_team(&shop, "red");
        if has_events {
            world.deliver(&world.child(&data, "Queues")).await.unwrap();
            world.deliver(&data).await.unwrap();
            assert_eq!(world.report_labels(), ["no-safe-action"]);
        }
        world.wait(20, 2).await;
        assert_eq!((world.report_labels().len(), page_states(&world, Some("red")).len()), (1, 1));
        assert_eq!(world.reports()[0]["setback"], "nested-stack");
        assert!(!world.calls.borrow().contains_key("ContinueUpdateRollback"));
        assert!(!world.sent(Topic::Chat)[0].body.contains("medicStack"));
        world.person_continues(&data);
        world.end_rollback(&data, &[]);
        world.deploy(&shop);
        world.wait(4, 2).await;
        assert_eq!(world.report_labels(), ["no-safe-action", "resolved"]);
        assert_eq!(page_states(&world, Some("red")), ["ALARM", "OK"]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_root_stacks_name_decides_whether_a_nested_stack_is_ignored_quiet_or_muted() {
    let by_root = || vec![glob::Pattern::new("shop").unwrap()];
    for (policy, is_muted, reports) in [
        (Policy { ignore: by_root(), ..Policy::default() }, false, 0),
        (Policy { quiet: by_root(), ..Policy::default() }, false, 1),
        (Policy::default(), true, 1),
    ] {
        let world = world();
        world.policy.replace(policy);
        world.set_pauses(&[("shop", world.now() + TimeDelta::hours(1), is_muted)]);
        world.deliver(&stuck_nested_stack(&world).1).await.unwrap();
        world.calls.take();
        world.wait(20, 2).await;
        assert_eq!(
            (world.report_labels().len(), mail_and_chat_counts(&world), page_states(&world, None).len()),
            (reports, [0, 0], 0)
        );
        assert!(!world.calls.take().contains_key("DescribeStacks"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_nested_stack_that_fails_in_its_root_stacks_operation_has_no_alert_or_ok_of_its_own() {
    let world = world();
    let shop = world.root("shop");
    world.fail_update(&shop, &in_own_stack(&[INVALID]));
    world.end_rollback(&shop, &[(&["Data"], MISSING)]);
    let data = world.child(&shop, "Data");
    world.deliver(&data).await.unwrap();
    world.wait(2, 2).await;
    for id in [&data, &shop] {
        world.person_continues(id);
        world.end_rollback(id, &[]);
        world.deliver(id).await.unwrap();
    }
    assert_eq!(world.report_labels(), ["not-transient", "recovered"]);
    assert_eq!(page_states(&world, None), ["ALARM", "OK"]);
}

#[tokio::test(start_paused = true)]
async fn a_nested_stack_that_hangs_by_itself_is_reported_as_stuck() {
    let world = world();
    let data = world.child(&world.root("shop"), "Data");
    world.start(&data, UpdateInProgress);
    world.resource(&data, Fault("Load", "Custom::Load", ""), "UPDATE_IN_PROGRESS");
    world.wait(40, 2).await;
    assert_eq!(world.report_labels(), ["stuck"]);
}
