//! Tests that each team gets its own alerts, and that an alert that its topics refuse goes to the default topics.

use super::*;

fn blocked_stacks_of_team(world: &World, team: &str, count: usize) -> Vec<crate::model::StackId> {
    let stacks: Vec<_> = (0..count).map(|n| world.blocked(&format!("{team}-{n:02}"), &[MISSING])).collect();
    for id in &stacks {
        world.give_to_team(id, team);
    }
    stacks
}

#[tokio::test(start_paused = true)]
async fn a_storm_uses_only_its_own_teams_slots_and_delays_no_page() {
    let world = world();
    for id in [blocked_stacks_of_team(&world, "search", 20), blocked_stacks_of_team(&world, "payments", 1)].concat() {
        world.deliver(&id).await.unwrap();
    }
    world.wait(4, 2).await;
    let mails = [Some("search"), Some("payments"), None].map(|team| world.sent_to(team, Topic::Text).len());
    assert_eq!((mails, page_states(&world, Some("search")).len()), ([9, 1, 0], 20));
}

#[tokio::test(start_paused = true)]
async fn teams_with_no_topics_share_the_default_rate_limit_and_one_digest() {
    let world = world();
    world.misbehaviour.borrow_mut().denied = vec!["Publish red", "Publish blue"];
    let stacks = [blocked_stacks_of_team(&world, "red", 12), blocked_stacks_of_team(&world, "blue", 12)].concat();
    for id in &stacks {
        world.deliver(id).await.unwrap();
        advance_seconds(1).await;
    }
    world.sweep().await.unwrap();
    let mails = world.sent_to(None, Topic::Text);
    assert_eq!((mails.len(), page_states(&world, None).len()), (9, 24));
    assert!(stacks.iter().all(|id| mails.iter().any(|mail| mail.body.contains(id.name()))));
}

#[tokio::test(start_paused = true)]
async fn an_ok_goes_only_to_the_topic_that_took_the_alarm() {
    for (at_first, expected) in [(vec!["red Page"], [0, 2]), (vec![], [2, 0])] {
        let world = world();
        let shop = blocked_stacks_of_team(&world, "red", 1).remove(0);
        world.misbehaviour.borrow_mut().denied = at_first;
        world.deliver(&shop).await.unwrap();
        world.misbehaviour.borrow_mut().denied.clear();
        world.give_to_team(&shop, "blue");
        world.delete(&shop);
        world.wait(4, 2).await;
        assert_eq!([Some("red"), None].map(|team| page_states(&world, team).len()), expected);
        assert_eq!(kinds(&world, Topic::Text).len(), world.sent_to(Some("red"), Topic::Text).len());
    }
}
