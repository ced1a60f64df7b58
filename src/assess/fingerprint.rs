//! Tells whether two warnings are about the same failure.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde_json::json;

use crate::diagnosis::Failure;
use crate::model::{Status, stable_hash};

/// The parts of a message that differ each time the same thing goes wrong: UUIDs, dates and times, hex ids, and the
/// random endings of the names that CloudFormation generates.
const VARYING: &str = concat!(
    r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
    r"|\d{4}[-/]\d\d[-/]\d\dT?|\d\d:\d\d:\d\d(?:[.,]\d+)?",
    r"|\b(?<hex>[0-9a-f]{8,})\b",
    r"|-(?<ending>[0-9A-Za-z]{12,13})\b",
);

/// Returns a hash of the status, resource, cause and message, which is the same when a failure repeats.
pub fn fingerprint(status: Status, failure: &Failure) -> String {
    let resource = &failure.resource;
    let mut message = failure.message().to_string();
    // A resource that is created again after a rollback has another physical id each time.
    if let Some(physical_id) = &resource.physical_id {
        message = message.replace(physical_id.expose(), "");
    }
    let parts = json!([status, resource.path, resource.logical_id, failure.cause(), without_varying_parts(&message)]);
    stable_hash(&parts.to_string())
}

fn without_varying_parts(message: &str) -> String {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(VARYING).expect("a test compiles it"));
    let is_a_word = |text: &str| text.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    let is_a_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let keep_if_meaningful = |found: &Captures| match found.name("hex").or(found.name("ending")) {
        // A plain word or number, such as a migration's number, may be the only difference between two errors.
        Some(part) if is_a_word(part.as_str()) || is_a_number(part.as_str()) => found[0].to_owned(),
        _ => String::new(),
    };
    PATTERN.replace_all(message, keep_if_meaningful).into_owned()
}

#[test]
fn only_what_is_generated_may_differ_between_repeats() {
    for (first, second, is_same) in [
        ("id 0b6f3a1e-77aa-4c1d-9e21-0123456789ab", "id 9a6f3a1e-12ab-4c1d-8e21-ba9876543210", true),
        ("Stream: 2026/03/02/[$LATEST]0af1b2c3d4e5f607", "Stream: 2026/03/03/[$LATEST]77f1b2c3d4e5f6aa", true),
        ("at 2026-03-02T03:10:00.123Z", "at 2026-03-02T04:55:09.001Z", true),
        ("role shop-Role-1A2B3C4D5E6F7 is in use", "role shop-Role-QXZKWMNBVCPL is in use", true),
        ("sg-0a1b2c3d has a dependent object", "sg-9f8e7d6c has a dependent object", true),
        ("migration 0042 failed", "migration 0043 failed", false),
        ("migration 20260301 failed", "migration 20260302 failed", false),
        ("table shop-transactions is locked", "table shop-subscriptions is locked", false),
    ] {
        assert_eq!(without_varying_parts(first) == without_varying_parts(second), is_same, "{first}");
    }
}
