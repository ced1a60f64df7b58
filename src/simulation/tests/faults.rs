//! Odd answers, outages and late events: nothing is dropped, and nothing is left over.

use chrono::TimeDelta;

use super::*;
use crate::engine::Outcome;
use crate::model::StackId;
use crate::simulation::weather::Weather;

/// In a region that only forwards its events, so that no listing makes up for a mistake.
fn unswept(world: &World, blockers: &[Fault<'static>]) -> StackId {
    let id = stack_id("far", "ap-south-1");
    world.add(&id, None);
    world.fail_update(&id, &own(&[INVALID]));
    world.end_rollback(&id, &own(blockers));
    id
}

/// No alert has gone out for this failure yet, so no open incident keeps its case alive.
async fn waiting_to_be_read(world: &World) -> StackId {
    let far = unswept(world, &[MISSING]);
    world.outage(&["DescribeStackEvents"]);
    world.deliver(&far).await.unwrap();
    world.outage(&[]);
    far
}

#[tokio::test(start_paused = true)]
async fn one_wrong_description_or_any_number_of_unknown_statuses_lose_no_alert() {
    for (wrong_status, looks) in [(UpdateComplete, 1), (Unrecognized, 3)] {
        let world = world();
        let far = waiting_to_be_read(&world).await;
        world.edit(&far, |far| far.stack.state.status = wrong_status);
        world.wait(2 * looks, 2).await;
        world.edit(&far, |far| far.stack.state.status = UpdateRollbackFailed);
        world.wait(2, 2).await;
        assert_eq!(world.told(), ["not-transient"], "{wrong_status}");
    }
}

#[tokio::test(start_paused = true)]
async fn one_odd_description_does_not_end_a_wait() {
    for seed in 0..9 {
        let world = world();
        world.deliver(&unswept(&world, &[THROTTLED])).await.unwrap();
        fastrand::seed(seed);
        world.weather.borrow_mut().odd_rate = 1.0;
        world.wait(3, 3).await;
        world.weather.borrow_mut().odd_rate = 0.0;
        world.wait(2, 2).await;
        assert_eq!(world.continues(), 1, "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_earlier_incidents_hold_does_not_pass_for_that_of_a_failure_that_cannot_be_read() {
    let world = world();
    let far = unswept(&world, &[MISSING]);
    world.deliver(&far).await.unwrap();
    pass(600).await;
    world.person_continues(&far);
    world.end_rollback(&far, &[]);
    world.fail_update(&far, &own(&[INVALID]));
    world.end_rollback(&far, &own(&[EXPIRED]));
    world.outage(&["DescribeStackEvents"]);
    world.deliver(&far).await.unwrap();
    world.outage(&READS);
    world.wait(14, 2).await;
    assert_eq!(world.told(), ["not-transient", "incomplete-history"]);
    world.outage(&[]);
    world.wait(20, 2).await;
    assert_eq!(world.continues(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_status_that_is_not_known_never_ends_a_wait() {
    let world = world();
    let far = unswept(&world, &[THROTTLED]);
    world.deliver(&far).await.unwrap();
    world.edit(&far, |far| far.stack.state.status = Unrecognized);
    world.wait(8, 2).await;
    world.edit(&far, |far| far.stack.state.status = UpdateRollbackFailed);
    world.wait(2, 2).await;
    assert_eq!(world.continues(), 1);
}

#[tokio::test(start_paused = true)]
async fn waiting_for_a_stack_that_cannot_be_read_is_no_error_until_it_can_be_told_no_other_way() {
    let world = world();
    let shop = world.blocked("shop", &[EXPIRED]);
    world.outage(&["DescribeStackEvents"]);
    assert_eq!(world.deliver(&shop).await.unwrap(), Outcome::LookAgain);
    world.outage(&[]);
    world.wait(2, 2).await;
    world.outage(&["DescribeStackEvents"]);
    world.sweep().await.unwrap();
    pass(600).await;
    assert!(world.sweep().await.unwrap_err().is::<StillUnreadable>());
    assert_eq!(world.told(), ["recovering"]);
}

#[tokio::test(start_paused = true)]
async fn an_outage_after_our_continue_is_not_reported_as_a_failed_rollback() {
    let world = world();
    let shop = world.blocked("shop", &[EXPIRED]);
    world.deliver(&shop).await.unwrap();
    world.end_rollback(&shop, &[]);
    world.outage(&READS);
    world.wait(60, 2).await;
    world.outage(&[]);
    world.wait(16, 2).await;
    assert_eq!(world.told(), ["recovering", "recovered"]);
}

#[tokio::test(start_paused = true)]
async fn a_bare_alert_after_our_continue_does_not_say_that_nothing_was_changed() {
    let world = world();
    let shop = world.blocked("shop", &[EXPIRED]);
    world.deliver(&shop).await.unwrap();
    pass(60).await;
    world.end_rollback(&shop, &own(&[MISSING]));
    world.weather.borrow_mut().denied = READS.into();
    world.deliver(&shop).await.unwrap();
    assert!(
        world.reports()[1]["decision"]["explanation"].as_str().unwrap().starts_with("cfn-medic leaves this to you")
    );
}

#[tokio::test(start_paused = true)]
async fn each_failure_has_its_own_patience_and_its_own_bare_alert() {
    let world = world();
    let shop = unswept(&world, &[EXPIRED]);
    world.outage(&READS);
    for alerts in [0, 1] {
        world.deliver(&shop).await.unwrap();
        world.wait(8, 2).await;
        assert_eq!(world.told().len(), alerts);
        world.wait(4, 2).await;
        assert_eq!(world.told().len(), alerts + 1);
        pass(60).await;
        world.person_continues(&shop);
        world.end_rollback(&shop, &own(&[EXPIRED]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_late_event_that_cannot_be_checked_raises_no_alarm() {
    for (minutes_late, was_seen_since) in [(5, true), (60, false)] {
        let world = world();
        let shop = world.blocked("shop", &[MISSING]);
        let event = world.event(&shop).unwrap();
        world.person_continues(&shop);
        pass(minutes_late * 60).await;
        world.end_rollback(&shop, &[]);
        if was_seen_since {
            world.sweep().await.unwrap();
        }
        world.weather.borrow_mut().denied = READS.into();
        world.invoke(&event).await.unwrap();
        world.wait(60, 2).await;
        assert!(!world.told().contains(&"incomplete-history".to_owned()), "{minutes_late} minutes late");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stack_that_has_left_the_listing_gets_no_bare_alert() {
    let world = world();
    let shop = world.blocked("shop", &[THROTTLED]);
    world.deliver(&shop).await.unwrap();
    world.delete(&shop);
    world.outage(&["DescribeStacks"]);
    world.wait(60, 2).await;
    assert_eq!(world.told(), ["recovering"]);
}

#[tokio::test(start_paused = true)]
async fn a_person_who_wins_the_race_is_not_taken_for_us() {
    let world = world();
    let shop = world.blocked("shop", &[EXPIRED]);
    world.weather.borrow_mut().race_rate = 1.0;
    world.deliver(&shop).await.unwrap();
    world.end_rollback(&shop, &own(&[EXPIRED]));
    world.wait(20, 2).await;
    assert_eq!((world.continues(), world.told()), (0, vec!["someone-else-acting".into()]));
}

#[tokio::test(start_paused = true)]
async fn a_continue_whose_answer_was_lost_is_not_taken_for_a_persons() {
    for lost_answers in [1, usize::MAX] {
        let world = world();
        let shop = world.blocked("shop", &[EXPIRED]);
        world.weather.replace(Weather { lost_answers, hides_tokens: true, forgets_tokens: true, ..Weather::default() });
        world.deliver(&shop).await.unwrap();
        world.wait(4, 2).await;
        assert_eq!((world.continues(), world.told()), (1, vec!["recovering".into()]), "{lost_answers}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollback_that_fails_anew_during_a_long_read_is_not_continued() {
    let world = world();
    let shop = super::limits::wide_tree(&world, "shop", 60);
    let person = async {
        pass(3).await;
        world.person_continues(&shop);
        world.end_rollback(&shop, &own(&[MISSING]));
    };
    tokio::join!(world.deliver(&shop), person).0.unwrap();
    assert_eq!(world.continues(), 0);
}

#[tokio::test(start_paused = true)]
async fn an_event_that_meets_a_lease_is_not_lost() {
    let world = world();
    let shop = unswept(&world, &[]);
    world.weather.borrow_mut().max_latency_ms = 20;
    let is_claimed = async {
        while world.items.borrow().is_empty() {
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        }
    };
    // The first run stalls once it has the lease, and goes on only after the second event has given up.
    let mut first = std::pin::pin!(world.deliver(&shop));
    tokio::select! { biased; _ = &mut first => unreachable!(), () = is_claimed => {} }
    world.fail_update(&shop, &own(&[INVALID]));
    world.end_rollback(&shop, &own(&[MISSING]));
    assert_eq!(world.deliver(&shop).await.unwrap(), Outcome::LookAgain);
    first.await.unwrap();
    world.wait(2, 2).await;
    assert_eq!(world.told(), ["no-safe-action", "not-transient"]);
}

#[tokio::test(start_paused = true)]
async fn a_deleted_stack_leaves_the_ledger_within_days() {
    let world = world();
    // A failed create opens no incident, so only the sweep's own check notices that it is gone.
    let never_made = world.root("new");
    world.start(&never_made, CreateInProgress);
    world.fail(&never_made, &own(&[INVALID]), CreateInProgress, CreateFailed);
    let stacks = [world.blocked("shop", &[MISSING]), unswept(&world, &[MISSING]), never_made];
    for id in &stacks {
        world.edit(id, |stack| stack.drifts = vec![Drift::new("Jobs", MISSING.1, true, [])]);
        world.deliver(id).await.unwrap();
        world.deliver_drift(id).await.unwrap();
        world.delete(id);
    }
    let deleted = world.now();
    while !world.items.borrow().is_empty() {
        assert!(world.now() - deleted < TimeDelta::days(5));
        world.wait(60, 60).await;
    }
}

#[tokio::test(start_paused = true)]
async fn one_broken_topic_does_not_stop_the_others_reminder() {
    for broken in ["Json", "Chat"] {
        let world = world();
        world.outage(&[broken]);
        world.blocked("shop", &[MISSING]);
        world.wait(15 * DAY, DAY / 4).await;
        assert_eq!(kinds(&world, Topic::Text), ["needs-human", "digest", "digest"], "{broken}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stack_that_was_waiting_for_a_retry_is_not_paged_for_from_memory() {
    let world = world();
    let shop = world.blocked("shop", &[THROTTLED]);
    world.deliver(&shop).await.unwrap();
    world.person_continues(&shop);
    world.end_rollback(&shop, &[]);
    world.outage(&READS);
    world.wait(30, 2).await;
    assert_eq!((world.told(), pages(&world, None).len()), (vec!["recovering".to_owned()], 0));
}

#[tokio::test(start_paused = true)]
async fn an_event_that_says_a_stack_is_deleted_stops_the_partial_alert_about_its_failure() {
    let world = world();
    let far = unswept(&world, &[MISSING]);
    world.outage(&READS);
    world.deliver(&far).await.unwrap();
    pass(60).await;
    world.delete(&far);
    world.deliver(&far).await.unwrap();
    world.wait(30, 2).await;
    assert_eq!(world.told(), [""; 0]);
}
