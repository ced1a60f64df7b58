//! Tests that every incident is closed, and that its page is cleared with it.

use serde_json::Value;

use super::*;
use crate::model::StackId;

/// Adds a blocked stack and delivers its event, which sends a page.
async fn paged(world: &World) -> StackId {
    let shop = world.blocked("shop", &[MISSING]);
    world.deliver(&shop).await.unwrap();
    shop
}

fn continue_by_hand(world: &World, shop: &StackId) {
    world.person_continues(shop);
    world.end_rollback(shop, &[]);
}

fn continue_and_deploy(world: &World, shop: &StackId) {
    continue_by_hand(world, shop);
    world.deploy(shop);
}

/// Removes the stack, so that CloudFormation says that it does not exist.
fn vanish(world: &World, shop: &StackId) {
    world.stacks.borrow_mut().remove(shop);
}

#[tokio::test(start_paused = true)]
async fn a_first_create_that_cannot_be_cleaned_up_is_a_warning_and_pages_nobody() {
    let world = world();
    let shop = world.root("shop");
    world.start(&shop, CreateInProgress);
    world.fail(&shop, &in_own_stack(&[INVALID]), CreateInProgress, RollbackInProgress);
    world.fail(&shop, &in_own_stack(&[FULL]), DeleteInProgress, RollbackFailed);
    world.deliver(&shop).await.unwrap();
    assert_eq!((mail_and_chat_counts(&world), page_states(&world, None).len()), ([1, 1], 0));
    assert_eq!(world.reports()[0]["severity"], "warning");
}

#[tokio::test(start_paused = true)]
async fn an_incident_closes_once_however_it_is_resolved() {
    type Ending = fn(&World, &StackId);
    let endings: [(Ending, &str); 4] = [
        (continue_by_hand, "recovered"),
        (continue_and_deploy, "resolved"),
        (World::delete, "resolved"),
        (vanish, "resolved"),
    ];
    for (end, kind) in endings {
        let world = world();
        end(&world, &paged(&world).await);
        world.wait(60, 2).await;
        assert_eq!(kinds(&world, Topic::Text), ["needs-human", kind]);
        assert_eq!(page_states(&world, None), ["ALARM", "OK"]);
        assert_eq!(world.reports()[0]["incident"], world.reports()[1]["incident"]);
        let names: Vec<Value> = world
            .sent(Topic::Page)
            .iter()
            .map(|page| serde_json::from_str::<Value>(&page.body).unwrap()["AlarmName"].take())
            .collect();
        assert_eq!(names[0], names[1]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_missed_resolution_is_reported_before_the_next_failure() {
    let world = world();
    let shop = paged(&world).await;
    continue_by_hand(&world, &shop);
    advance_seconds(600).await;
    world.fail_update(&shop, &in_own_stack(&[INVALID]));
    world.end_rollback(&shop, &[]);
    world.deliver(&shop).await.unwrap();
    assert_eq!(kinds(&world, Topic::Text), ["needs-human", "resolved", "needs-human"]);
    assert_eq!(world.reports()[0]["incident"], world.reports()[1]["incident"]);
}

#[tokio::test(start_paused = true)]
async fn a_healthy_status_that_the_events_do_not_confirm_closes_no_incident() {
    let world = world();
    let shop = paged(&world).await;
    world.edit(&shop, |shop| shop.stack.state.status = UpdateComplete);
    world.wait(30, 2).await;
    assert_eq!((page_states(&world, None), world.report_labels().len()), (vec!["ALARM".to_owned()], 1));
}

#[tokio::test(start_paused = true)]
async fn a_stack_that_was_last_described_as_resolved_gets_no_partial_alert() {
    for end in [World::delete, vanish, continue_and_deploy] {
        let world = world();
        let shop = world.blocked("shop", &[THROTTLED]);
        world.deliver(&shop).await.unwrap();
        end(&world, &shop);
        world.outage(&["DescribeStackEvents"]);
        world.wait(6, 2).await;
        world.outage(&ALL_OF_CLOUDFORMATION);
        world.wait(30, 2).await;
        world.outage(&[]);
        world.wait(16, 2).await;
        assert_eq!(world.report_labels(), ["recovering", "resolved"]);
        assert!(page_states(&world, None).is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_resolution_that_cannot_be_read_gets_its_own_ten_minutes_before_the_sweep_fails() {
    let world = world();
    let shop = world.blocked("shop", &[MISSING]);
    world.outage(&["DescribeStackEvents"]);
    world.wait(20, 2).await;
    assert_eq!(world.report_labels(), ["incomplete-history"]);
    world.delete(&shop);
    advance_seconds(600).await;
    world.sweep().await.unwrap();
    world.wait(8, 2).await;
    advance_seconds(180).await;
    assert!(world.sweep().await.unwrap_err().is::<StillUnreadable>());
}

#[tokio::test(start_paused = true)]
async fn a_page_stays_open_while_the_stack_is_being_worked_on() {
    let world = world();
    let shop = paged(&world).await;
    world.start(&shop, DeleteInProgress);
    world.wait(10, 2).await;
    world.fail(&shop, &in_own_stack(&[FULL]), DeleteInProgress, DeleteFailed);
    world.wait(10, 2).await;
    assert_eq!(page_states(&world, None), ["ALARM"]);
    world.delete(&shop);
    world.wait(2, 2).await;
    assert_eq!(page_states(&world, None), ["ALARM", "OK"]);
}

#[tokio::test(start_paused = true)]
async fn an_ok_and_a_resolved_that_were_refused_are_sent_later() {
    let world = world();
    world.delete(&paged(&world).await);
    world.outage(&["Page", "Chat"]);
    world.wait(20, 2).await;
    world.outage(&[]);
    world.wait(20, 2).await;
    assert_eq!((page_states(&world, None).len(), mail_and_chat_counts(&world)), (2, [2, 2]));
}

#[tokio::test(start_paused = true)]
async fn the_ok_is_still_sent_if_the_invocation_that_paged_was_killed() {
    let world = world();
    world.misbehaviour.borrow_mut().max_latency_ms = 50;
    let shop = world.blocked("shop", &[MISSING]);
    let has_paged = async {
        while page_states(&world, None).is_empty() {
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        }
    };
    tokio::select! { _ = world.deliver(&shop) => panic!("it was not killed"), () = has_paged => {} }
    world.delete(&shop);
    world.wait(4, 2).await;
    assert_eq!(page_states(&world, None), ["ALARM", "OK"]);
}

#[tokio::test(start_paused = true)]
async fn a_paged_stack_that_becomes_ignored_is_not_read_until_it_is_resolved_and_then_gets_its_ok() {
    let world = world();
    let shop = paged(&world).await;
    world.policy.borrow_mut().ignore = vec![glob::Pattern::new("shop").unwrap()];
    world.wait(4, 2).await;
    world.calls.take();
    world.wait(4, 2).await;
    assert!(!world.calls.take().contains_key("DescribeStacks"));
    world.delete(&shop);
    world.wait(2, 2).await;
    assert_eq!(page_states(&world, None), ["ALARM", "OK"]);
}

#[tokio::test(start_paused = true)]
async fn after_an_upgrade_only_what_is_still_open_closes_and_nothing_is_paged() {
    let world = world();
    let [open, ended] = ["open", "ended"].map(|name| world.blocked(name, &[MISSING]));
    world.wait(2, 2).await;
    for item in world.items.borrow_mut().values_mut().filter(|item| item.key.starts_with("stack#")) {
        let mut body: Value = serde_json::from_str(&item.body).unwrap();
        body.as_object_mut().unwrap().remove("open");
        body["notices"][0].as_object_mut().unwrap().remove("paged");
        item.body = body.to_string();
    }
    let incident =
        world.reports().into_iter().find(|report| report["stack"]["name"] == "open").unwrap()["incident"].take();
    world.happenings.take();
    world.delete(&ended);
    world.wait(4, 2).await;
    world.delete(&open);
    world.wait(4, 2).await;
    assert_eq!((world.report_labels(), page_states(&world, None).len()), (vec!["resolved".to_owned()], 0));
    assert_eq!(world.reports()[0]["incident"], incident);
}

#[tokio::test(start_paused = true)]
async fn partial_and_full_alerts_share_their_incident_and_two_incidents_never_do() {
    let world = world();
    let shop = world.root("shop");
    for blocker in [MISSING, MISSING, EXPIRED] {
        world.fail_update(&shop, &in_own_stack(&[INVALID]));
        world.end_rollback(&shop, &in_own_stack(&[blocker]));
        if blocker.0 == EXPIRED.0 {
            // Here the full alert comes first, and the partial one is about the rollback's second failure.
            world.deliver(&shop).await.unwrap();
            advance_seconds(60).await;
            world.end_rollback(&shop, &in_own_stack(&[MISSING]));
        }
        world.misbehaviour.borrow_mut().denied = vec!["DescribeStackEvents"];
        world.deliver(&shop).await.unwrap();
        world.misbehaviour.borrow_mut().denied.clear();
        world.wait(4, 2).await;
        continue_by_hand(&world, &shop);
        world.wait(20, 20).await;
        advance_seconds(60).await;
    }
    let incidents: Vec<Value> = world.reports().iter().map(|report| report["incident"].clone()).collect();
    let reports_per_incident: Vec<usize> = incidents.chunk_by(|a, b| a == b).map(<[Value]>::len).collect();
    assert_eq!(reports_per_incident, [3, 3, 4]);
}

#[tokio::test(start_paused = true)]
async fn an_ok_has_the_attributes_of_its_alarm_and_each_subject_says_what_happened() {
    let world = world();
    let shop = world.blocked("shop", &[MISSING]);
    world.give_to_team(&shop, "red");
    world.deliver(&shop).await.unwrap();
    continue_and_deploy(&world, &shop);
    world.wait(2, 2).await;
    let [alarm, ok] = world.sent(Topic::Page).try_into().unwrap();
    assert_eq!((alarm.attributes.len(), &alarm.attributes), (8, &ok.attributes));
    assert!(alarm.subject.unwrap().starts_with("ALARM: shop cannot roll back: Jobs"));
    assert_eq!(ok.subject.unwrap(), "OK: shop is in UPDATE_COMPLETE, and needs nobody now");
}

#[tokio::test(start_paused = true)]
async fn a_page_that_was_sent_without_the_ledger_gets_its_ok_however_the_incident_ends() {
    type Then = fn(&World, &StackId);
    let nothing: Then = |_, _| {};
    let fail_again: Then = |world, shop| {
        world.fail_update(shop, &in_own_stack(&[INVALID]));
        world.end_rollback(shop, &[]);
    };
    let endings: [(Then, Then); 4] = [
        (continue_by_hand, nothing),
        (continue_by_hand, World::deploy),
        (continue_by_hand, fail_again),
        (World::delete, nothing),
    ];
    for ((end, afterwards), outage) in
        endings.into_iter().flat_map(|it| [(it, &[][..]), (it, &["ledger"]), (it, &["PutItem"])])
    {
        let world = world();
        world.outage(&["ledger"]);
        let shop = paged(&world).await;
        advance_seconds(600).await;
        end(&world, &shop);
        let event = world.event(&shop).unwrap();
        advance_seconds(5).await;
        afterwards(&world, &shop);
        world.outage(outage);
        world.invoke(&event).await.ok();
        assert_eq!(page_states(&world, None), ["ALARM", "OK"], "{outage:?}");
        let [alarm, ok] = world.sent(Topic::Page).try_into().unwrap();
        assert_eq!(alarm.attributes[..6], ok.attributes[..6]);
    }
}

#[tokio::test(start_paused = true)]
async fn no_ok_is_sent_for_a_stack_that_never_needed_a_person() {
    for blockers in [&[][..], &[EXPIRED], &[THROTTLED]] {
        let world = world();
        let shop = world.blocked("shop", blockers);
        world.deliver(&shop).await.unwrap();
        world.delete(&shop);
        world.deliver(&shop).await.unwrap();
        assert!(page_states(&world, None).is_empty(), "{blockers:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_alert_about_a_failed_delete_does_not_hide_a_page_that_was_sent_without_the_ledger() {
    let world = world();
    world.outage(&["ledger"]);
    let shop = world.blocked("shop", &[MISSING]);
    world.deliver(&shop).await.unwrap();
    world.outage(&[]);
    world.start(&shop, DeleteInProgress);
    world.fail(&shop, &in_own_stack(&[FULL]), DeleteInProgress, DeleteFailed);
    world.deliver(&shop).await.unwrap();
    world.delete(&shop);
    world.deliver(&shop).await.unwrap();
    assert_eq!(page_states(&world, None), ["ALARM", "OK"]);
}

#[tokio::test(start_paused = true)]
async fn an_incident_from_before_an_upgrade_keeps_its_id_through_a_look_that_reads_no_events() {
    let world = world();
    let shop = world.blocked("shop", &[THROTTLED]);
    world.deliver(&shop).await.unwrap();
    for item in world.items.borrow_mut().values_mut().filter(|item| item.key.starts_with("stack#")) {
        let mut body: Value = serde_json::from_str(&item.body).unwrap();
        body.as_object_mut().unwrap().remove("incident");
        item.body = body.to_string();
    }
    world.outage(&["DescribeStackEvents"]);
    world.wait(4, 2).await;
    world.outage(&[]);
    world.wait(2, 2).await;
    world.end_rollback(&shop, &[]);
    world.wait(4, 2).await;
    assert_eq!(world.report_labels(), ["recovering", "recovered"]);
    assert_eq!(world.reports()[0]["incident"], world.reports()[1]["incident"]);
}
