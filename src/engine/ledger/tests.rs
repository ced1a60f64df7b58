//! Tests that stored items stay readable, and that compare-and-swap and leases keep concurrent runs apart.

use chrono::TimeDelta;
use serde_json::Value;

use super::stored::Record;
use super::*;
use crate::alerts::{RateLimit, Repeats};
use crate::assess::Memory;
use crate::ports::{Clock, Item};
use crate::simulation::script::*;

fn item(format: u32, body: &Value) -> Item {
    Item { key: "key".into(), format, revision: "1".into(), expires: Time::default(), body: body.to_string() }
}

/// True if `read` has every value that `stored` has, at any depth.
fn keeps(read: &Value, stored: &Value) -> bool {
    match (read, stored) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(name, value)| keeps(&read[name], value)),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| keeps(a, b)),
        _ => read == stored,
    }
}

/// `format-1.jsonl` is what released versions stored. Its lines must never be edited to make this pass.
#[test]
fn every_field_of_format_1_is_still_read() {
    fn reread<R: Record>(body: &Value) -> Value {
        let stored = Stored::<R>::parse(item(1, body)).unwrap();
        serde_json::to_value(R::Body::from(R::clone(&stored))).unwrap()
    }
    for line in include_str!("format-1.jsonl").lines() {
        let stored: Value = serde_json::from_str(line).unwrap();
        let (key, body) = (stored["id"].as_str().unwrap(), &stored["body"]);
        let read = match (subject_of_key(key), key) {
            (Some(subject), _) if case_key(&subject) == key => reread::<Case>(body),
            (_, Digests::KEY) => reread::<Digests>(body),
            (_, Pauses::KEY) => reread::<Pauses>(body),
            _ if key.starts_with("repeats#") => reread::<Repeats>(body),
            _ => reread::<RateLimit>(body),
        };
        assert!(keeps(&read, body), "{key} became {read}");
    }
}

#[test]
fn an_item_from_a_later_release_is_refused_by_name() {
    let error = Stored::<Case>::parse(item(2, &serde_json::json!({}))).unwrap_err();
    assert_eq!(error.to_string(), "ledger item key has format 2, and this release reads format 1");
}

#[tokio::test(start_paused = true)]
async fn a_stale_change_loses_and_an_amendment_keeps_both_changes() {
    let world = world();
    let lease = Lease { owner: "first".into(), until: world.now() };
    let (mut first, mut second) = (Stored::<Digests>::empty("key"), Stored::<Digests>::empty("key"));
    assert!(first.try_change(&world, |digests| digests.claim(&lease)).await.unwrap());
    assert!(!second.try_change(&world, |digests| digests.record_reminder(world.now())).await.unwrap());
    second.amend(&world, |digests| digests.record_reminder(world.now())).await.unwrap();
    assert_eq!(
        *Stored::<Digests>::load(&world, "key").await.unwrap(),
        Digests { lease: Some(lease), reminded: Some(world.now()), ..Digests::default() }
    );
}

#[test]
fn a_run_that_outlived_its_lease_cannot_release_the_next_lease() {
    let now = Time::default();
    let [late, current] =
        ["late", "current"].map(|owner| Lease { owner: owner.into(), until: now + TimeDelta::minutes(1) });
    let (mut case, mut digests) = (Case::default(), Digests::default());
    case.claim(Memory { unreadable_since: Some(now), ..Memory::default() }, &current, now);
    digests.claim(&current);
    let claimed = (case.clone(), digests.clone());
    case.release(&late, None, None, now);
    digests.release(&late);
    assert_eq!((&case, &digests), (&claimed.0, &claimed.1));
    case.release(&current, None, None, now);
    digests.release(&current);
    assert!(!case.is_leased(now) && !digests.is_leased(now));
}
