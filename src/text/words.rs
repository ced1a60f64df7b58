//! Formats counts, lists, times and durations in English, and shortens text.

use chrono::{DateTime, TimeDelta, Utc};

const MAX_LISTED: usize = 8;

/// Returns the count with its noun, such as "1 stack" or "2 stacks".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Formats the names as "A, B and C". A long list shows the first few names and how many more there are.
pub fn listed(names: impl IntoIterator<Item = impl ToString>) -> String {
    let mut names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
    if names.len() > MAX_LISTED {
        let more = names.split_off(MAX_LISTED - 1).len();
        names.push(format!("{more} more"));
    }
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}

pub fn joined(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Formats a time as "2026-03-02 at 03:00 UTC".
pub fn format_time(time: DateTime<Utc>) -> String {
    format!("{} at {} UTC", time.date_naive(), &time.time().to_string()[..5])
}

/// Formats a duration in whole minutes, hours or days, such as "90 minutes" or "3 days".
pub fn format_duration(length: TimeDelta) -> String {
    let (count, unit) = match length.num_minutes() {
        minutes @ ..120 => (minutes, "minute"),
        120..2880 => (length.num_hours(), "hour"),
        _ => (length.num_days(), "day"),
    };
    counted(count.try_into().unwrap_or_default(), unit)
}

/// Cuts the text to at most `limit` bytes. The result ends in "..." if anything was dropped.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        text.to_owned()
    } else {
        format!("{}...", &text[..text.floor_char_boundary(limit.saturating_sub(3))])
    }
}
