//! Tests that a pause stops cfn-medic from continuing rollbacks, and that a mute also stops alerts to people.

use chrono::TimeDelta;

use super::*;
use crate::assess::Mode;
use crate::services::Readiness;

fn pause(world: &World, pattern: &str, mutes: bool) {
    world.set_pauses(&[(pattern, world.now() + TimeDelta::hours(1), mutes)]);
}

#[tokio::test(start_paused = true)]
async fn a_pause_permanently_holds_a_waiting_retry_and_affects_no_other_stack() {
    let world = world();
    world.policy.borrow_mut().chat_buttons = true;
    world.deliver(&world.blocked("shop", &[THROTTLED])).await.unwrap();
    pause(&world, "sh*", false);
    world.wait(20, 2).await;
    assert_eq!(world.report_labels(), ["recovering", "paused"]);
    assert!(
        world.sent(Topic::Text)[1].body.contains("(a freeze)")
            && !world.sent(Topic::Chat)[1].body.contains("medicStack")
    );
    world.deliver(&world.blocked("billing", &[EXPIRED])).await.unwrap();
    world.wait(60, 2).await;
    assert_eq!(world.continues(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_pause_ends_the_watch_for_a_fix_whose_alert_gave_the_command() {
    let world = world();
    world.policy.replace(Policy { after_fix: Mode::Act, home: Some("us-east-1".into()), ..Policy::default() });
    let shop = world.blocked("shop", &[DENIED]);
    world.set_readiness(&shop, DENIED, Readiness::NotYet);
    world.deliver(&shop).await.unwrap();
    assert!(
        world.sent(Topic::Text)[0]
            .body
            .contains("cfn-medic pause shop --for 4h --deployment cfn-medic --region us-east-1")
    );
    pause(&world, "shop", false);
    world.set_readiness(&shop, DENIED, Readiness::Ready);
    world.wait(120, 2).await;
    assert_eq!(world.continues(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_pause_that_falls_between_two_probes_still_ends_the_watch_for_a_fix() {
    let world = world();
    world.policy.borrow_mut().after_fix = Mode::Act;
    let shop = world.blocked("shop", &[DENIED]);
    world.set_readiness(&shop, DENIED, Readiness::NotYet);
    world.deliver(&shop).await.unwrap();
    world.wait(180, 180).await;
    world.set_pauses(&[("shop", world.now() + TimeDelta::minutes(1), false)]);
    world.set_readiness(&shop, DENIED, Readiness::Ready);
    world.wait(60, 2).await;
    assert_eq!(world.continues(), 0);
}

#[tokio::test(start_paused = true)]
async fn an_ended_pause_holds_the_failure_that_it_overlapped_and_no_later_one() {
    let world = world();
    world.deliver(&world.blocked("shop", &[THROTTLED])).await.unwrap();
    world.set_pauses(&[("*", world.now() + TimeDelta::seconds(30), false)]);
    world.wait(10, 2).await;
    assert_eq!(world.report_labels(), ["recovering", "paused"]);
    world.deliver(&world.blocked("billing", &[EXPIRED])).await.unwrap();
    assert_eq!(world.continues(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_pause_of_a_nested_stack_holds_its_roots_rollback_and_mutes_nothing() {
    let world = world();
    pause(&world, "shop-Data-Queues", true);
    let shop = world.root("shop");
    world.fail_update(&shop, &in_own_stack(&[INVALID]));
    world.end_rollback(&shop, &[(&["Data", "Queues"], EXPIRED)]);
    world.deliver(&shop).await.unwrap();
    assert_eq!((world.report_labels(), mail_and_chat_counts(&world)), (vec!["paused".to_owned()], [1, 1]));
}

#[tokio::test(start_paused = true)]
async fn pauses_that_cannot_be_read_only_delay_a_continue() {
    let world = world();
    world.outage(&["pauses"]);
    world.deliver(&world.blocked("shop", &[EXPIRED])).await.unwrap();
    world.deliver(&world.blocked("lasting", &[MISSING])).await.unwrap();
    world.wait(10, 2).await;
    assert_eq!((world.continues(), mail_and_chat_counts(&world)), (0, [2, 2]));
    world.outage(&[]);
    world.wait(2, 2).await;
    assert_eq!(world.continues(), 1);
}

#[tokio::test(start_paused = true)]
async fn when_a_mute_ends_people_hear_of_what_is_still_broken_and_of_nothing_else() {
    for is_lifted in [true, false] {
        let world = world();
        pause(&world, "*", true);
        world.blocked("broken", &[MISSING]);
        world.blocked("rolled-back", &[]);
        world.wait(20, 2).await;
        assert_eq!(
            (world.report_labels().len(), mail_and_chat_counts(&world), page_states(&world, None).len()),
            (2, [0, 0], 0)
        );
        if is_lifted {
            world.set_pauses(&[]);
        }
        world.wait(if is_lifted { 2 } else { 44 }, 2).await;
        assert_eq!(
            (world.report_labels().len(), mail_and_chat_counts(&world), page_states(&world, None).len()),
            (2, [1, 1], 1)
        );
        assert!(world.sent(Topic::Text)[0].body.starts_with("broken"));
    }
}

#[tokio::test(start_paused = true)]
async fn an_ok_is_never_muted() {
    let world = world();
    let shop = world.blocked("shop", &[MISSING]);
    world.deliver(&shop).await.unwrap();
    pause(&world, "*", true);
    world.delete(&shop);
    world.wait(10, 2).await;
    assert_eq!((page_states(&world, None).len(), mail_and_chat_counts(&world)), (2, [1, 1]));
}

#[tokio::test(start_paused = true)]
async fn a_failure_pages_when_a_long_mute_ends_unless_it_was_already_old_when_first_seen() {
    let world = world();
    world.blocked("ancient", &[MISSING]);
    advance_seconds(2 * 86_400).await;
    world.set_pauses(&[("*", world.now() + TimeDelta::days(2), true)]);
    world.blocked("shop", &[MISSING]);
    world.wait(3 * DAY, 60).await;
    assert_eq!(kinds(&world, Topic::Text), ["needs-human", "digest"]);
    assert_eq!(page_states(&world, None), ["ALARM"]);
}

#[tokio::test(start_paused = true)]
async fn lifting_a_mute_releases_drift_and_stack_sets_too() {
    let world = world();
    world.set_pauses(&[("*", world.now() + TimeDelta::days(30), true)]);
    let shop = world.root("shop");
    world.edit(&shop, |shop| shop.drifts = vec![Drift::new("Jobs", MISSING.1, true, [])]);
    world.deliver_drift(&shop).await.unwrap();
    world.invoke(&world.operation_event(&world.fail_operation("baseline", &[(1, "It broke.")]))).await.unwrap();
    world.wait(20 * DAY, DAY).await;
    assert_eq!(mail_and_chat_counts(&world), [0, 0]);
    world.set_pauses(&[]);
    world.wait(2, 2).await;
    assert_eq!(mail_and_chat_counts(&world), [2, 2]);
}
