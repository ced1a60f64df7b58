//! Tests that repeated alerts are limited, and that new failures are still reported at once.

use super::*;
use crate::model::StackId;

async fn roll_back(world: &World, id: &StackId, fault: Fault<'static>) {
    world.fail_update(id, &in_own_stack(&[fault]));
    world.end_rollback(id, &[]);
    world.deliver(id).await.ok();
}

#[tokio::test(start_paused = true)]
async fn a_repeated_warning_is_only_counted_for_six_hours_and_a_different_one_is_sent_at_once() {
    let world = world();
    let dev = world.root("dev");
    for _ in 0..19 {
        roll_back(&world, &dev, INVALID).await;
        world.wait(20, 20).await;
    }
    assert_eq!((mail_and_chat_counts(&world), world.report_labels().len()), ([2, 2], 19));
    assert!(world.sent(Topic::Text)[1].body.contains("in the same way 17 more times since"));
    roll_back(&world, &dev, MISSING).await;
    assert_eq!(mail_and_chat_counts(&world), [3, 3]);
}

#[tokio::test(start_paused = true)]
async fn a_warning_that_nobody_got_does_not_silence_the_next() {
    let world = world();
    let dev = world.root("dev");
    world.outage(&["Text"]);
    roll_back(&world, &dev, INVALID).await;
    world.outage(&[]);
    advance_seconds(60).await;
    roll_back(&world, &dev, INVALID).await;
    assert_eq!(mail_and_chat_counts(&world), [1, 1]);
}

#[tokio::test(start_paused = true)]
async fn failed_creates_under_one_stack_name_count_as_repeats() {
    let world = world();
    for n in 0..5 {
        let dev = StackId::parse(&format!("arn:aws:cloudformation:{}:111122223333:stack/dev/{n}", REGIONS[0])).unwrap();
        world.add(&dev, None);
        world.start(&dev, CreateInProgress);
        world.fail(&dev, &in_own_stack(&[INVALID]), CreateInProgress, RollbackInProgress);
        world.mark(&dev, RollbackComplete, None, None);
        world.wait(20, 20).await;
        world.delete(&dev);
    }
    assert_eq!((mail_and_chat_counts(&world), world.report_labels().len()), ([1, 1], 5));
}

#[tokio::test(start_paused = true)]
async fn one_stack_takes_at_most_two_slots_and_a_sweep_sends_its_next_report_in_full() {
    let world = world();
    let dev = world.blocked("dev", &[MISSING]);
    for _ in 0..6 {
        world.deliver(&dev).await.unwrap();
        advance_seconds(10).await;
        world.person_continues(&dev);
        world.end_rollback(&dev, &in_own_stack(&[MISSING]));
    }
    world.deliver(&dev).await.unwrap();
    assert_eq!(mail_and_chat_counts(&world), [2, 2]);
    world.wait(6, 2).await;
    assert_eq!(kinds(&world, Topic::Text), ["needs-human"; 3]);
    assert!(world.sent(Topic::Text)[2].body.contains("--resources-to-skip Jobs"));
}

#[tokio::test(start_paused = true)]
async fn a_quiet_stack_is_recovered_never_pages_and_is_mentioned_hourly_even_if_it_loops() {
    let world = world();
    world.policy.borrow_mut().quiet = vec![glob::Pattern::new("pr-*").unwrap()];
    world.blocked("pr-1", &[MISSING]);
    world.blocked("pr-2", &[EXPIRED]);
    let looping = world.root("pr-3");
    for _ in 0..16 {
        roll_back(&world, &looping, INVALID).await;
        world.wait(10, 2).await;
    }
    assert_eq!((world.continues(), page_states(&world, None).len()), (1, 0));
    assert_eq!(kinds(&world, Topic::Text), ["digest"; 2]);
    assert!(world.sent(Topic::Text).iter().all(|digest| digest.body.contains("pr-3")));
    assert!(world.reports().iter().all(|report| report["severity"] != "critical"));
}

#[tokio::test(start_paused = true)]
async fn drift_that_lost_its_place_in_a_digest_is_reported_if_it_comes_back() {
    for (detections, named) in [(&["Api", "Jobs", "Api"][..], "Api"), (&["Api", "Jobs", "Api", "Jobs"], "Jobs")] {
        let world = world();
        world.policy.borrow_mut().quiet = vec![glob::Pattern::new("dev").unwrap()];
        let dev = world.root("dev");
        for logical_id in detections {
            world.edit(&dev, |dev| dev.drifts = vec![Drift::new(logical_id, INVALID.1, false, ["/A"])]);
            world.deliver_drift(&dev).await.unwrap();
        }
        world.wait(180, 2).await;
        assert_eq!(kinds(&world, Topic::Text), ["digest"]);
        assert!(world.sent(Topic::Text)[0].body.contains(&format!("has drifted: {named}")));
        assert_eq!(world.reports().len(), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_after_a_successful_deployment_is_no_repeat() {
    let world = world();
    let dev = world.root("dev");
    let mut mails = Vec::new();
    for is_deployed_first in [false, false, true, false] {
        if is_deployed_first {
            world.deploy(&dev);
            // cfn-medic never sees this failure. It is here so that the success is not the last status before the next
            // failure.
            world.fail_update(&dev, &in_own_stack(&[INVALID]));
            world.end_rollback(&dev, &[]);
        }
        roll_back(&world, &dev, INVALID).await;
        mails.push(mail_and_chat_counts(&world)[0]);
        advance_seconds(1_200).await;
    }
    assert_eq!(mails, [1, 1, 2, 2]);
}

#[tokio::test(start_paused = true)]
async fn another_message_from_the_same_resource_is_no_repeat() {
    let world = world();
    let dev = world.root("dev");
    for message in ["lock wait on carts", "lock wait on carts", "migration 0042 stopped"] {
        roll_back(&world, &dev, Fault("Migrate", "Custom::Migration", message)).await;
        advance_seconds(1_200).await;
    }
    assert_eq!(mail_and_chat_counts(&world), [2, 2]);
}

#[tokio::test(start_paused = true)]
async fn early_validation_is_no_repeat_because_its_words_are_the_same_for_every_error() {
    let world = world();
    let dev = world.root("dev");
    for _ in 0..2 {
        roll_back(&world, &dev, Fault("Logs", FULL.1, "Validation failed with 1 error(s). Call DescribeEvents")).await;
        advance_seconds(1_200).await;
    }
    assert_eq!(mail_and_chat_counts(&world), [2, 2]);
}

#[tokio::test(start_paused = true)]
async fn a_second_resource_that_fails_too_is_no_repeat() {
    let world = world();
    let dev = world.root("dev");
    roll_back(&world, &dev, INVALID).await;
    world.fail_update(&dev, &in_own_stack(&[INVALID, MISSING]));
    world.end_rollback(&dev, &[]);
    world.deliver(&dev).await.unwrap();
    assert_eq!(mail_and_chat_counts(&world), [2, 2]);
}
