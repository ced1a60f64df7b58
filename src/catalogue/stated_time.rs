//! Reads the time at which a service says that it will accept a change that it has refused.

use chrono::{DateTime, NaiveDateTime, TimeDelta};

use crate::model::Time;

const BEFORE_A_TIME: [&str; 2] = ["can be made at ", "wait until "];
const BEFORE_A_DURATION: [&str; 5] =
    ["try again after ", "try again in ", "retry after ", "must wait ", "wait at least "];
/// Java's default date format, and the two longer formats that DynamoDB uses.
const FORMATS: [&str; 3] = [
    "%a %b %d %H:%M:%S UTC %Y",
    "%A, %B %d, %Y %I:%M:%S %p UTC",
    "%A, %B %d, %Y at %I:%M:%S %p Coordinated Universal Time",
];

/// Returns the time to try again, if the message gives one. A duration such as "6 hours" is counted from `failed`.
pub fn stated_time(message: &str, failed: Time) -> Option<Time> {
    let lower = message.to_ascii_lowercase();
    let after = |words: &&str| message.get(lower.find(words)? + words.len()..);
    let time = BEFORE_A_TIME.iter().filter_map(after).find_map(time_at_start);
    time.or_else(|| failed.checked_add_signed(BEFORE_A_DURATION.iter().filter_map(after).find_map(duration_at_start)?))
}

fn time_at_start(text: &str) -> Option<Time> {
    let in_words = FORMATS.iter().find_map(|format| NaiveDateTime::parse_and_remainder(text, format).ok());
    let in_digits = || DateTime::parse_from_rfc3339(text.split(' ').next()?.trim_end_matches('.')).ok();
    in_words.map(|(time, _)| time.and_utc()).or_else(|| in_digits().map(|time| time.to_utc()))
}

fn duration_at_start(text: &str) -> Option<TimeDelta> {
    let mut words = text.split(' ').skip_while(|word| ["approximately", "about", "at", "least"].contains(word));
    let count = i64::from(words.next()?.parse::<u16>().ok()?);
    match words.next()?.trim_end_matches(['.', ',']).trim_end_matches("(s)").trim_end_matches('s') {
        "second" => Some(TimeDelta::seconds(count)),
        "minute" => Some(TimeDelta::minutes(count)),
        "hour" => Some(TimeDelta::hours(count)),
        "day" => Some(TimeDelta::days(count)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_or_a_duration_is_read_and_nothing_else_is() {
        let failed: Time = "2026-03-02T03:00:00Z".parse().unwrap();
        for (message, expected) in [
            ("Next decrease can be made at Monday, March 2, 2026 4:15:00 PM UTC", Some("2026-03-02T16:15:00Z")),
            ("Next update can be made at Tue Mar 03 01:02:03 UTC 2026.", Some("2026-03-03T01:02:03Z")),
            ("Wait until 2026-03-02T09:30:00Z.", Some("2026-03-02T09:30:00Z")),
            ("Wait at least 6 hours between modifications", Some("2026-03-02T09:00:00Z")),
            ("Try again after approximately 20 minute(s).", Some("2026-03-02T03:20:00Z")),
            ("Try again in a few minutes", None),
            ("Wait until the instance is available", None),
            ("İİ retry after 99999999999 days", None),
        ] {
            assert_eq!(stated_time(message, failed), expected.map(|time| time.parse().unwrap()), "{message}");
        }
    }
}
