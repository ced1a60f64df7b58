//! Tests `reconcile` and the sweep, one scripted situation at a time.

mod closing;
mod doom;
mod faults;
mod limits;
mod nested;
mod noise;
mod pauses;
mod stack_sets;
mod teams;
mod way_out;

use futures_util::future::join_all;

use super::script::*;
use super::{Line, World, replay};
use crate::assess::Policy;
use crate::engine::{Run, StillUnreadable};
use crate::model::Status::*;
use crate::model::{Drift, Recording};
use crate::ports::Clock;
use crate::report::{Message, Topic};

/// An outage that matches every call to CloudFormation.
const ALL_OF_CLOUDFORMATION: [&str; 1] = ["(cloudformation)"];

/// One day, in the minutes that `World::wait` takes.
const DAY: u64 = 24 * 60;

fn kinds(world: &World, topic: Topic) -> Vec<String> {
    world.sent(topic).into_iter().map(|message| message.attributes[0].1.clone()).collect()
}

/// Returns `ALARM` or `OK` for each page that the team's pager got.
fn page_states(world: &World, team: Option<&str>) -> Vec<String> {
    let state = |page: Message| page.subject.unwrap().split(':').next().unwrap().to_owned();
    world.sent_to(team, Topic::Page).into_iter().map(state).collect()
}

/// Returns the number of messages on the text topics and on the chat topics.
fn mail_and_chat_counts(world: &World) -> [usize; 2] {
    [Topic::Text, Topic::Chat].map(|topic| world.sent(topic).len())
}

#[tokio::test(start_paused = true)]
async fn three_attempts_end_in_one_alert_even_if_tokens_do_not_show() {
    let world = world();
    world.misbehaviour.borrow_mut().hides_tokens = true;
    let shop = world.blocked("shop", &[THROTTLED]);
    for _ in 0..60 {
        world.wait(2, 2).await;
        if world.status(&shop).unwrap() == UpdateRollbackInProgress {
            world.end_rollback(&shop, &in_own_stack(&[THROTTLED]));
        }
    }
    assert_eq!((world.continues(), world.report_labels()), (3, vec!["recovering".into(), "attempts-exhausted".into()]));
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_got_a_partial_alert_is_not_continued_once_it_can_be_read() {
    let world = world();
    let shop = world.blocked("shop", &[EXPIRED]);
    world.outage(&["DescribeStackEvents"]);
    world.wait(8, 2).await;
    assert!(world.report_labels().is_empty(), "the read is retried before any alert");
    world.wait(6, 2).await;
    world.outage(&[]);
    world.wait(6, 2).await;
    world.deliver(&shop).await.unwrap();
    assert_eq!((world.continues(), world.report_labels()), (0, vec!["incomplete-history".to_owned(); 2]));
    assert_eq!(world.reports()[1]["cause"], "credentials-expired", "the partial alert is followed by the cause");
}

#[tokio::test(start_paused = true)]
async fn a_topic_that_was_down_gets_the_full_alert_once() {
    let world = world();
    let shop = world.root("shop");
    world.start(&shop, UpdateInProgress);
    world.mark(&shop, UpdateCleanup, None, None);
    world.resource(&shop, FULL, "DELETE_FAILED");
    world.mark(&shop, UpdateComplete, Some("One or more resources could not be deleted."), None);
    world.outage(&["Chat"]);
    assert!(world.deliver(&shop).await.is_err());
    world.wait(60, 2).await;
    world.outage(&[]);
    world.wait(16, 2).await;
    assert_eq!(
        mail_and_chat_counts(&world),
        [1, 1],
        "no listing shows this stack, so only the ledger can prompt the retry"
    );
    assert!(world.sent(Topic::Chat)[0].body.contains("The bucket is not empty."));
}

#[tokio::test(start_paused = true)]
async fn a_topic_that_stays_broken_does_not_crowd_out_the_others() {
    let world = world();
    world.outage(&["Chat"]);
    for n in 0..20 {
        world.blocked(&format!("app-{n}"), &[MISSING]);
        world.wait(12, 2).await;
    }
    assert_eq!(kinds(&world, Topic::Text), ["needs-human"; 20]);
}

#[tokio::test(start_paused = true)]
async fn a_sweep_with_a_short_timeout_still_continues_a_rollback() {
    let world = world();
    world.blocked("shop", &[EXPIRED]);
    let policy = Policy::default();
    let run = Run::new(&policy, "short", world.now(), world.now() + chrono::TimeDelta::seconds(10));
    world.in_own_process(crate::engine::sweep(&run, &world, &[REGIONS[0].to_owned()])).await.unwrap();
    assert_eq!(world.continues(), 1);
}

#[tokio::test(start_paused = true)]
async fn without_the_ledger_nothing_is_continued_and_only_a_critical_event_alerts() {
    let world = world();
    world.outage(&["ledger"]);
    assert!(world.deliver(&world.blocked("transient", &[EXPIRED])).await.is_err());
    assert!(world.deliver(&world.blocked("rolled-back", &[])).await.is_err());
    world.deliver(&world.blocked("lasting", &[MISSING])).await.unwrap();
    assert!(world.sweep().await.is_err());
    assert_eq!((world.continues(), world.report_labels()), (0, vec!["not-transient".into()]));
}

#[tokio::test(start_paused = true)]
async fn a_storm_is_a_few_messages_that_name_every_stack() {
    let world = world();
    world.misbehaviour.borrow_mut().max_latency_ms = 30;
    let stacks: Vec<_> = (0..60).map(|n| world.blocked(&format!("service-{n:02}"), &[MISSING])).collect();
    join_all(stacks.iter().map(|id| world.deliver(id))).await;
    world.wait(20, 2).await;
    assert_eq!((mail_and_chat_counts(&world), world.report_labels().len()), ([9, 9], 60));
    for topic in [Topic::Text, Topic::Chat] {
        assert!(stacks.iter().all(|id| world.sent(topic).iter().any(|message| message.body.contains(id.name()))));
    }
}

#[tokio::test(start_paused = true)]
async fn a_backlog_too_large_for_one_sweep_is_one_digest_and_delays_no_new_failure() {
    let world = world();
    (0..700).for_each(|n| drop(world.blocked(&format!("old-{n}"), &[EXPIRED])));
    advance_seconds(3 * 86_400).await;
    world.blocked("zz-new", &[MISSING]);
    world.wait(2, 2).await;
    assert!((2..700).contains(&world.report_labels().len()) && world.sent(Topic::Text)[0].body.starts_with("zz-new"));
    world.wait(10, 2).await;
    assert_eq!((world.continues(), world.report_labels().len(), world.sent(Topic::Text).len()), (0, 701, 2));
}

#[tokio::test(start_paused = true)]
async fn a_blocked_stack_gets_a_weekly_reminder_and_no_broken_stack_is_reported_as_new_again() {
    let world = world();
    world.blocked("blocked", &[MISSING]);
    let stopped = world.root("stopped");
    world.start(&stopped, UpdateInProgress);
    world.fail(&stopped, &in_own_stack(&[INVALID]), UpdateInProgress, UpdateFailed);
    world.wait(2, 2).await;
    world.wait(200 * DAY, DAY / 2).await;
    let reminders = &world.sent(Topic::Text)[2..];
    assert_eq!((world.report_labels().len(), reminders.len()), (2, 200 / 7));
    assert!(reminders.iter().all(|digest| digest.body.contains("] blocked (") && !digest.body.contains("stopped")));
}

#[tokio::test(start_paused = true)]
async fn a_quiet_sweep_lists_each_region_scans_once_and_reads_no_stack() {
    let world = world();
    world.blocked("blocked", &[MISSING]);
    world.blocked("rolled-back", &[]);
    world.wait(2, 2).await;
    world.calls.take();
    world.wait(2, 2).await;
    assert_eq!(world.calls.take(), [("ledger:GetItem", 1), ("ledger:Scan", 1), ("ListStacks", REGIONS.len())].into());
}

#[tokio::test(start_paused = true)]
async fn a_create_that_is_about_to_roll_back_is_reported_once() {
    let world = world();
    let shop = world.root("shop");
    world.start(&shop, CreateInProgress);
    world.mark(&shop, CreateFailed, Some("Validation failed with 1 error(s)."), None);
    world.deliver(&shop).await.unwrap();
    world.mark(&shop, RollbackInProgress, None, None);
    world.mark(&shop, RollbackComplete, None, None);
    world.wait(6, 2).await;
    assert_eq!(world.report_labels(), ["no-safe-action"]);
}

#[tokio::test(start_paused = true)]
async fn the_same_drift_is_reported_once_until_it_is_repaired() {
    let world = world();
    let shop = world.root("shop");
    let mut report_counts = Vec::new();
    for paths in [&["/A"][..], &["/A"], &["/B", "/A"], &["/A", "/B"], &["/A"], &[], &["/A"]] {
        world.edit(&shop, |shop| {
            shop.drifts =
                paths.first().map(|_| Drift::new("Api", INVALID.1, false, paths.iter().copied())).into_iter().collect();
        });
        world.deliver_drift(&shop).await.unwrap();
        report_counts.push(world.report_labels().len());
        world.wait(30 * DAY, 30 * DAY).await;
    }
    assert_eq!(report_counts, [1, 1, 2, 2, 2, 2, 3]);
}

#[tokio::test(start_paused = true)]
async fn a_replay_finds_the_last_failure_and_gives_our_attempt_the_recorded_outcome() {
    let world = world();
    let shop = world.blocked("shop", &[EXPIRED]);
    for blockers in [in_own_stack(&[MISSING]), Vec::new()] {
        advance_seconds(3_600).await;
        world.start(&shop, UpdateRollbackInProgress);
        advance_seconds(60).await;
        world.end_rollback(&shop, &blockers);
    }
    world.start(&shop, UpdateInProgress);
    world.mark(&shop, UpdateComplete, None, None);
    let mut recording =
        Recording { stacks: world.stacks.take().into_iter().map(|(id, stack)| (id, stack.events)).collect() };
    assert!(recording.keep_last_failure(&shop));
    let lines = replay(recording, &shop, &Policy::default()).await.unwrap();
    let kinds = lines.iter().filter_map(|(_, line)| {
        if let Line::Sent(message) = line { Some(message.attributes[0].1.as_str()) } else { None }
    });
    assert_eq!(kinds.collect::<Vec<_>>(), ["recovering", "needs-human", "recovered"]);
}
