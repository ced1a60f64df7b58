//! Tests that cfn-medic keeps within AWS's rate limits and its own rate limit on mail, even if the ledger is damaged.

use super::*;
use crate::model::StackId;
use crate::simulation::Happening;

/// Adds a root stack whose rollback fails for a transient cause in each of its nested stacks.
pub fn wide_tree(world: &World, name: &str, children: usize) -> StackId {
    let root = world.root(name);
    let paths: Vec<[&str; 1]> = (0..children).map(|n| [&*format!("Part{n}").leak()]).collect();
    let faults: Vec<FaultAtPath> = paths.iter().map(|path| (&path[..], EXPIRED)).collect();
    world.fail_update(&root, &faults);
    world.end_rollback(&root, &faults);
    root
}

fn throttles(world: &World) -> usize {
    world.happenings.borrow().iter().filter(|(_, happening)| matches!(happening, Happening::Throttled { .. })).count()
}

fn storm(world: &World, count: usize) -> Vec<StackId> {
    (0..count).map(|n| world.blocked(&format!("service-{n:02}"), &[MISSING])).collect()
}

fn single_mails(world: &World) -> usize {
    kinds(world, Topic::Text).iter().filter(|kind| *kind != "digest").count()
}

fn mail_names_all(world: &World, stacks: &[StackId]) -> bool {
    stacks.iter().all(|id| world.sent(Topic::Text).iter().any(|message| message.body.contains(id.name())))
}

#[tokio::test(start_paused = true)]
async fn trees_that_no_sweep_could_read_together_are_read_in_turn() {
    let world = world();
    world.misbehaviour.borrow_mut().max_latency_ms = 50;
    (0..12).for_each(|n| drop(wide_tree(&world, &format!("shop{n}"), 200)));
    world.wait(40, 2).await;
    assert_eq!((world.continues(), throttles(&world)), (12, 0));
}

#[tokio::test(start_paused = true)]
async fn a_sweep_continues_at_nearly_the_rate_that_aws_allows() {
    let world = world();
    world.misbehaviour.borrow_mut().max_latency_ms = 100;
    (0..100).for_each(|n| drop(world.blocked(&format!("shop{n}"), &[EXPIRED])));
    world.sweep().await.unwrap();
    assert_eq!((world.continues(), throttles(&world)), (100, 0));
}

#[tokio::test(start_paused = true)]
async fn a_sparse_listing_does_not_make_the_sweep_read_a_reported_stack_again() {
    let world = world();
    world.misbehaviour.borrow_mut().has_sparse_listings = true;
    tokio::time::sleep(std::time::Duration::from_millis(300)).await;
    world.deliver(&world.blocked("shop", &[MISSING])).await.unwrap();
    world.calls.take();
    world.wait(2, 2).await;
    assert!(world.calls.take().into_keys().eq(["ListStacks", "ledger:GetItem", "ledger:Scan"]));
}

#[tokio::test(start_paused = true)]
async fn the_sweep_backs_off_while_every_topic_fails() {
    let world = world();
    world.outage(&["Publish"]);
    world.blocked("shop", &[MISSING]);
    world.wait(240, 2).await;
    assert!(world.calls.borrow()["DescribeStackEvents"] < 30);
    world.outage(&[]);
    world.wait(16, 2).await;
    assert_eq!(mail_and_chat_counts(&world), [1, 1]);
}

#[tokio::test(start_paused = true)]
async fn the_limit_on_mail_holds_whatever_is_broken_and_every_stack_is_named() {
    for broken in ["Chat", "pace", "digests"] {
        let world = world();
        world.outage(&[broken]);
        let stacks = storm(&world, 30);
        for wave in stacks.chunks(10) {
            join_all(wave.iter().map(|id| world.deliver(id))).await;
            world.wait(2, 2).await;
        }
        assert!(single_mails(&world) <= 8 && mail_names_all(&world, &stacks), "{broken}");
    }
}

#[tokio::test(start_paused = true)]
async fn damaged_shared_items_leave_no_stack_unreported() {
    let world = world();
    let first = storm(&world, 10);
    world.wait(2, 2).await;
    for key in ["pace", "digests"] {
        world.items.borrow_mut().get_mut(key).unwrap().body = "damaged".into();
    }
    let later = world.blocked("later", &[MISSING]);
    world.wait(20, 2).await;
    assert!(mail_names_all(&world, &first) && mail_names_all(&world, &[later]));
    assert_eq!(world.sent(Topic::Text).len(), 10);
}

#[tokio::test(start_paused = true)]
async fn a_damaged_case_is_replaced_and_its_stack_is_reported_once_and_not_continued() {
    let world = world();
    let shop = world.blocked("shop", &[THROTTLED]);
    world.deliver(&shop).await.unwrap();
    world.items.borrow_mut().values_mut().for_each(|item| item.body = "{".into());
    world.wait(60, 2).await;
    world.sweep().await.unwrap();
    assert_eq!((world.continues(), world.report_labels()), (0, vec!["recovering".into(), "record-lost".into()]));
}

#[tokio::test(start_paused = true)]
async fn a_page_whose_case_is_damaged_still_gets_its_ok() {
    let world = world();
    let shop = world.blocked("shop", &[MISSING]);
    world.deliver(&shop).await.unwrap();
    world.items.borrow_mut().values_mut().for_each(|item| item.body = "{".into());
    world.delete(&shop);
    world.wait(10, 2).await;
    assert_eq!(page_states(&world, None), ["ALARM", "OK"]);
}

#[tokio::test(start_paused = true)]
async fn damaged_pauses_and_a_later_versions_case_are_never_taken_for_empty() {
    for (key, format) in [("pauses".to_owned(), 1), (format!("stack#{}", stack_id("shop", REGIONS[0]).arn()), 2)] {
        let world = world();
        let expires = world.now() + chrono::TimeDelta::days(1);
        let item = crate::ports::Item { key: key.clone(), format, revision: "1".into(), expires, body: "{".into() };
        world.items.borrow_mut().insert(key.clone(), item);
        world.blocked("shop", &[EXPIRED]);
        assert!(world.sweep().await.is_err());
        assert_eq!((world.continues(), world.items.borrow()[&key].body.as_str()), (0, "{"));
    }
}

#[tokio::test(start_paused = true)]
async fn cases_that_cannot_be_read_do_not_lift_the_limit_on_mail() {
    let world = world();
    world.outage(&["stack#"]);
    let stacks = storm(&world, 30);
    let results = join_all(stacks.iter().map(|id| world.deliver(id))).await;
    assert_eq!((single_mails(&world), results.iter().filter(|result| result.is_err()).count()), (8, 22));
}

#[tokio::test(start_paused = true)]
async fn no_digest_is_repeated_while_the_ledger_refuses_writes() {
    let world = world();
    join_all(storm(&world, 10).iter().map(|id| world.deliver(id))).await;
    world.outage(&["PutItem"]);
    world.wait(20, 2).await;
    assert_eq!(world.sent(Topic::Text).len(), 8);
}

#[tokio::test(start_paused = true)]
async fn drift_that_cannot_be_read_is_tried_less_and_less_often_and_is_not_lost() {
    let world = world();
    let shop = world.root("shop");
    world.edit(&shop, |shop| shop.drifts = vec![Drift::new("Jobs", MISSING.1, true, [])]);
    world.outage(&["Drifts"]);
    world.deliver_drift(&shop).await.unwrap();
    world.wait(240, 2).await;
    assert!(world.calls.borrow()["DescribeStackResourceDrifts"] < 30);
    world.outage(&[]);
    world.wait(16, 2).await;
    assert_eq!(mail_and_chat_counts(&world), [1, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_digest_that_keeps_failing_is_tried_less_and_less_often_and_is_not_lost() {
    let world = world();
    world.give_to_team(&storm(&world, 2)[0], "red");
    advance_seconds(2 * 86_400).await;
    world.outage(&["Chat"]);
    world.wait(240, 2).await;
    world.calls.take();
    world.wait(30, 2).await;
    assert!(world.calls.take()["Publish"] <= 4);
    world.outage(&[]);
    world.wait(16, 2).await;
    assert_eq!(mail_and_chat_counts(&world), [2, 2]);
}
