use serde_json::Value;

use super::*;
use crate::simulation::script::*;

fn item(format: u32, body: &Value) -> Item {
    Item { key: "key".into(), format, revision: "1".into(), expires: Time::default(), body: body.to_string() }
}

/// `format-1.jsonl` is what a released version stored. It must never be edited to make this pass.
#[test]
fn every_field_of_format_1_is_still_read() {
    fn reread<R: Record>(body: &Value) -> Value {
        serde_json::to_value(Stored::<R>::parse(item(1, body)).unwrap().value).unwrap()
    }
    for line in include_str!("format-1.jsonl").lines() {
        let stored: Value = serde_json::from_str(line).unwrap();
        let (key, body) = (stored["id"].as_str().unwrap(), &stored["body"]);
        let read = match (Subject::from_key(key), key) {
            (Some(subject), _) if subject.key() == key => reread::<Case>(body),
            (_, Digests::KEY) => reread::<Digests>(body),
            _ => reread::<pace::Pace>(body),
        };
        body.as_object().unwrap().iter().for_each(|(field, value)| assert_eq!(&read[field], value, "{key} {field}"));
    }
}

#[test]
fn an_item_from_a_later_release_is_refused_by_name() {
    let error = Stored::<Case>::parse(item(2, &serde_json::json!({}))).unwrap_err();
    assert_eq!(error.to_string(), "ledger item key has format 2, and this release reads format 1");
}

#[tokio::test(start_paused = true)]
async fn a_stale_save_loses_and_an_amendment_keeps_both_changes() {
    let world = world();
    let (mut first, mut second) = (Stored::<Digests>::empty("key"), Stored::<Digests>::empty("key"));
    first.value.lease = Some(world.now());
    assert!(first.save(&world).await.unwrap());
    assert!(!second.save(&world).await.unwrap());
    second.amend(&world, |digests| digests.reminded = Some(world.now())).await.unwrap();
    assert_eq!(
        Stored::<Digests>::load(&world, "key").await.unwrap().value,
        Digests { lease: Some(world.now()), reminded: Some(world.now()) }
    );
}

#[tokio::test(start_paused = true)]
async fn lesser_news_leaves_room_for_the_critical() {
    let world = world();
    let mut admitted = Vec::new();
    for n in 0..20 {
        admitted.extend(admit(&world, &n.to_string(), n >= 10).await.unwrap().then_some(n));
    }
    assert_eq!(admitted, [0, 1, 2, 3, 4, 10, 11, 12]);
    assert!(admit(&world, "0", false).await.unwrap(), "a retry keeps its place");
    pass(600).await;
    assert!(admit(&world, "later", false).await.unwrap());
}
