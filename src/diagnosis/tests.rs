//! Tests the diagnosis of incidents that are scripted in the simulation.

use proptest::prelude::*;

use super::*;
use crate::assess::{Caller, Policy, Situation};
use crate::catalogue::Cause;
use crate::engine::MAX_EVENTS;
use crate::model::Status::*;
use crate::model::{MAX_DEPTH, NESTED_STACK};
use crate::ports::Clock;
use crate::simulation::World;
use crate::simulation::script::*;

fn names(failures: &[Failure]) -> Vec<String> {
    failures.iter().map(|failure| failure.resource.skip_name()).collect()
}

async fn blocked_twice_in_a_child(world: &World, first: Fault<'_>, second: Fault<'_>) -> StackId {
    let shop = world.root("shop");
    world.fail_update(&shop, &in_own_stack(&[INVALID]));
    world.end_rollback(&shop, &[(&["Data"], first)]);
    advance_seconds(60).await;
    world.start(&shop, UpdateRollbackInProgress);
    world.end_rollback(&shop, &[(&["Data"], second)]);
    shop
}

#[tokio::test(start_paused = true)]
async fn the_first_failure_and_the_blockers_are_found_separately_through_nested_stacks() {
    let world = world();
    let shop = world.root("shop");
    world.fail_update(&shop, &[(&[], CANCELLED), (&["Web"], INVALID)]);
    world.end_rollback(&shop, &[(&[], CANCELLED), (&["Data", "Queues"], MISSING)]);
    let diagnosis = world.diagnosis(&shop).await;
    assert_eq!(names(&diagnosis.failures), ["shop-Web.Api"]);
    assert_eq!(names(&diagnosis.blockers), ["shop-Data-Queues.Jobs"]);
    assert_eq!(diagnosis.blockers[0].resource.path, ["Data", "Queues"]);
    assert_eq!(world.calls.borrow()["DescribeStackEvents"], 4, "one read for each stack on a failing path");
}

#[tokio::test(start_paused = true)]
async fn an_earlier_deployment_is_not_blamed_and_its_events_are_not_all_read() {
    let world = world();
    let shop = world.root("shop");
    world.fail_update(&shop, &[vec![(&["Web"][..], MISSING); 300], in_own_stack(&[MISSING; 300])].concat());
    world.end_rollback(&shop, &[]);
    advance_seconds(60).await;
    world.fail_update(&shop, &[(&["Web"], INVALID)]);
    world.end_rollback(&shop, &[]);
    assert_eq!(names(&world.diagnosis(&shop).await.failures), ["shop-Web.Api"]);
    assert_eq!(world.calls.borrow()["DescribeStackEvents"], 2);
}

#[tokio::test(start_paused = true)]
async fn a_repeated_opening_status_is_not_the_start() {
    let world = world();
    let shop = world.root("shop");
    world.mark(&shop, CreateComplete, None, None);
    world.mark(&shop, UpdateInProgress, None, None);
    world.resource(&shop, INVALID, "UPDATE_FAILED");
    world.mark(&shop, UpdateInProgress, Some("Eventual consistency check initiated"), None);
    world.mark(&shop, UpdateFailed, None, None);
    assert_eq!(names(&world.diagnosis(&shop).await.failures), ["Api"]);
}

#[tokio::test(start_paused = true)]
async fn only_the_latest_attempt_gives_blockers() {
    let world = world();
    let shop = blocked_twice_in_a_child(&world, MISSING, EXPIRED).await;
    let diagnosis = world.diagnosis(&shop).await;
    assert_eq!((names(&diagnosis.blockers), diagnosis.continues.len()), (vec!["shop-Data.Cdn".to_owned()], 1));
}

#[tokio::test(start_paused = true)]
async fn a_child_that_still_shows_the_attempt_before_is_lagging() {
    let world = world();
    let shop = blocked_twice_in_a_child(&world, EXPIRED, MISSING).await;
    let child = world.child(&shop, "Data");
    world.edit(&child, |child| child.events.truncate(4));
    assert_eq!(world.diagnosis(&shop).await.gaps, [Gap::Lagging(child)]);
}

#[tokio::test(start_paused = true)]
async fn a_whole_attempt_that_is_not_listed_yet_is_lagging() {
    let world = world();
    let shop = world.blocked("shop", &[EXPIRED]);
    world.start(&shop, UpdateRollbackInProgress);
    world.end_rollback(&shop, &in_own_stack(&[MISSING]));
    world.edit(&shop, |shop| shop.events.truncate(shop.events.len() - 4));
    assert_eq!(world.diagnosis(&shop).await.gaps, [Gap::Lagging(shop)]);
}

#[tokio::test(start_paused = true)]
async fn if_a_child_explains_nothing_its_resource_in_the_parent_is_blamed() {
    let world = world();
    let shop = world.root("shop");
    world.fail_update(&shop, &[(&["Gone"], INVALID)]);
    world.end_rollback(&shop, &[(&[], EXPIRED), (&["Data"], CANCELLED)]);
    let gone = world.child(&shop, "Gone");
    world.stacks.borrow_mut().remove(&gone);
    let diagnosis = world.diagnosis(&shop).await;
    assert_eq!(diagnosis.first_failure().unwrap().cause(), Cause::NestedFailure);
    assert_eq!(names(&diagnosis.blockers), ["Cdn", "Data"]);
    assert!(!diagnosis.blockers[1].skippable, "a live nested stack cannot be skipped");
}

/// Scripts a rollback that the nested stack `Data` blocks. Its resource in the parent fails with `reason`, and the
/// faults in `inside` happen in the nested stack.
fn blocked_by_a_child(world: &World, reason: &str, inside: &[Fault<'static>]) -> StackId {
    let shop = world.root("shop");
    let data = world.child(&shop, "Data");
    world.fail_update(&shop, &in_own_stack(&[INVALID]));
    if !inside.is_empty() {
        world.start(&data, UpdateRollbackInProgress);
        world.end_rollback(&data, &in_own_stack(inside));
    }
    world.end_rollback(&shop, &[(&[], Fault("Data", NESTED_STACK, reason))]);
    shop
}

#[tokio::test(start_paused = true)]
async fn a_failed_nested_stack_is_followed_whatever_its_reason_says() {
    for reason in ["", EXPIRED.2, CANCELLED.2] {
        let world = world();
        let diagnosis = world.diagnosis(&blocked_by_a_child(&world, reason, &[MISSING])).await;
        assert_eq!(names(&diagnosis.blockers), ["shop-Data.Jobs"], "{reason}");
    }
}

#[tokio::test(start_paused = true)]
async fn if_a_child_shows_no_failure_the_reason_in_its_parent_is_used_and_there_is_no_gap() {
    let world = world();
    world.mark(&world.child(&world.root("shop"), "Data"), CreateComplete, None, None);
    advance_seconds(60).await;
    let diagnosis = world.diagnosis(&blocked_by_a_child(&world, THROTTLED.2, &[])).await;
    assert_eq!((diagnosis.blockers[0].cause(), diagnosis.gaps), (Cause::Throttled, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_child_that_has_failed_but_lists_none_of_it_yet_is_lagging() {
    let world = world();
    let child = world.child(&world.root("shop"), "Data");
    world.mark(&child, CreateComplete, None, None);
    advance_seconds(60).await;
    let shop = blocked_by_a_child(&world, EXPIRED.2, &[MISSING]);
    world.edit(&child, |child| child.events.truncate(1));
    assert_eq!(world.diagnosis(&shop).await.gaps, [Gap::Lagging(child)]);
}

#[tokio::test(start_paused = true)]
async fn a_child_that_the_last_attempt_never_reached_is_not_blamed_for_the_one_before() {
    let world = world();
    let shop = blocked_by_a_child(&world, "", &[MISSING]);
    advance_seconds(60).await;
    world.start(&shop, UpdateRollbackInProgress);
    world.end_rollback(&shop, &[(&[], Fault("Data", NESTED_STACK, THROTTLED.2))]);
    advance_seconds(180).await;
    let diagnosis = world.diagnosis(&shop).await;
    assert_eq!((names(&diagnosis.blockers), diagnosis.gaps), (vec!["Data".to_owned()], vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_childs_history_that_is_cut_short_or_empty_is_a_gap() {
    for (events_left, gap) in [(3, Gap::CutShort as fn(_) -> _), (1, Gap::CutShort), (0, Gap::Lagging)] {
        let world = world();
        let shop = blocked_by_a_child(&world, "", &[MISSING, EXPIRED]);
        let child = world.child(&shop, "Data");
        world.edit(&child, |child| drop(child.events.drain(..child.events.len() - events_left)));
        assert_eq!(world.diagnosis(&shop).await.gaps, [gap(child)]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_stacks_own_event_is_the_first_failure_if_no_resource_failed() {
    for (reason, cause) in [
        ("Export a cannot be deleted as it is in use by b", Cause::ExportInUse),
        ("User Initiated", Cause::UserCancelled),
    ] {
        let world = world();
        let shop = world.root("shop");
        world.start(&shop, UpdateInProgress);
        world.resource(&shop, CANCELLED, "UPDATE_FAILED");
        world.mark(&shop, UpdateRollbackInProgress, Some(reason), None);
        world.mark(&shop, UpdateRollbackFailed, Some("Rate exceeded"), None);
        let diagnosis = world.diagnosis(&shop).await;
        assert_eq!((diagnosis.first_failure().unwrap().cause(), diagnosis.blockers.len()), (cause, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn cleanup_blames_only_what_it_gave_up_on_in_any_stack() {
    let world = world();
    let shop = world.root("shop");
    let data = world.child(&shop, "Data");
    world.start(&shop, UpdateInProgress);
    world.resource(&shop, Fault("Data", NESTED_STACK, ""), "UPDATE_COMPLETE");
    world.mark(&shop, UpdateCleanup, None, None);
    world.resource(&shop, MISSING, "DELETE_FAILED");
    world.resource(&shop, MISSING, "DELETE_COMPLETE");
    world.mark(&data, UpdateCleanup, None, None);
    world.resource(&data, FULL, "DELETE_FAILED");
    world.mark(&shop, UpdateComplete, Some("Update successful. One or more resources could not be deleted."), None);
    assert_eq!(names(&world.diagnosis(&shop).await.failures), ["shop-Data.Logs"]);
}

#[tokio::test(start_paused = true)]
async fn a_skip_counts_only_after_a_failure_in_the_rollback() {
    let world = world();
    let shop = world.blocked("shop", &[MISSING]);
    world.start(&shop, UpdateRollbackInProgress);
    for fault in [MISSING, INVALID] {
        world.resource(&shop, Fault(fault.0, fault.1, "Resource skipped during UpdateRollback"), "UPDATE_COMPLETE");
    }
    world.end_rollback(&shop, &[]);
    let skipped: Vec<String> =
        world.diagnosis(&shop).await.skipped.iter().map(|skipped| skipped.resource.skip_name()).collect();
    assert_eq!(skipped, ["Jobs"]);
}

#[tokio::test(start_paused = true)]
async fn a_hang_names_the_deepest_resource_and_allows_for_slow_types() {
    for (resource_type, minutes) in [("Custom::Seed", 30), ("AWS::RDS::DBInstance", 90)] {
        let world = world();
        let shop = world.root("shop");
        let data = world.child(&shop, "Data");
        world.start(&shop, UpdateInProgress);
        world.resource(&shop, Fault("Data", NESTED_STACK, ""), "UPDATE_IN_PROGRESS");
        world.start(&data, UpdateInProgress);
        advance_seconds(600).await;
        world.resource(&data, Fault("Slow", resource_type, ""), "UPDATE_IN_PROGRESS");
        let examination = world.examine(&shop).await;
        let wait = examination.diagnosis.wait.as_ref().unwrap();
        assert_eq!(wait.on.iter().map(Resource::skip_name).collect::<Vec<_>>(), ["shop-Data.Slow"]);
        let look_again = world.now() + chrono::TimeDelta::minutes(minutes);
        // With evidence, the next look would come at once, to check for doom.
        let policy = Policy { gathers_evidence: false, ..Policy::default() };
        let assessment = examination.assess(Caller::CommandLine, &policy, None);
        assert_eq!(assessment.situation, Situation::Running { look_again, our_attempt: None });
    }
}

#[tokio::test(start_paused = true)]
async fn an_incident_past_a_limit_is_incomplete() {
    let world = world();
    let long = world.blocked("long", &vec![EXPIRED; MAX_EVENTS / 2]);
    let deep = world.root("deep");
    world.fail_update(&deep, &[(&["N"; MAX_DEPTH], INVALID)]);
    world.end_rollback(&deep, &[]);
    for id in [long, deep] {
        assert!(matches!(world.diagnosis(&id).await.gaps[..], [Gap::OverLimit(_)]), "{id}");
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    /// Generates arbitrary events in any order, including nested stacks that refer to each other in a cycle.
    #[test]
    fn any_event_stream_gives_a_report_within_the_limits(
        steps in prop::collection::vec((0..3usize, 0..9usize, 0..Status::ALL.len(), 0..3usize, "\\PC{0,20}"), 0..60),
    ) {
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap().block_on(async {
            let world = world();
            let root = world.root("shop");
            let stacks = [root.clone(), world.child(&root, "A"), world.child(&root, "B")];
            for (stack, kind, status, target, text) in steps {
                let (id, status) = (&stacks[stack], Status::ALL[status]);
                let pointer = format!("Embedded stack {} failed", stacks[target].arn());
                match kind {
                    0 => world.start(id, status),
                    1 | 2 => world.mark(id, status, Some(&text), None),
                    3 | 4 => world.resource(id, Fault(["A", "B", "C"][target], NESTED_STACK, &pointer), status.name()),
                    5 => world.resource(id, Fault(&text, &text, &text), status.name()),
                    6 => advance_seconds(3600).await,
                    _ => world.resource(id, [EXPIRED, CANCELLED, MISSING][target], status.name()),
                }
            }
            let diagnosis = world.diagnosis(&root).await;
            for blocker in &diagnosis.blockers {
                assert!(blocker.cause() != Cause::Cancelled && blocker.resource.logical_id != "shop");
            }
            world.deliver(&root).await.ok();
            world.wait(120, 40).await;
            world.assert_within_limits();
        });
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_from_cloudtrail_brings_its_own_message_and_facts() {
    let world = world();
    let shop = world.root("shop");
    world.fail_update(&shop, &in_own_stack(&[INVALID]));
    world.end_rollback(&shop, &[]);
    let mut failure = world.diagnosis(&shop).await.failures.remove(0);
    assert!(!failure.facts().contains_key("action"));
    let error = "User: arn:aws:iam::123456789012:user/ci is not authorized to perform: sqs:TagQueue";
    failure.looked_up_mut().hidden_error = HiddenError::Found(error.into());
    let with_hidden_error = failure.with_hidden_error();
    assert_eq!(*with_hidden_error.message(), error);
    assert_eq!(with_hidden_error.facts()["action"], "sqs:TagQueue");
}
