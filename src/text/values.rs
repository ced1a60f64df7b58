//! Where a value ends, at any depth of quoting, and what it looks like.

use std::ops::Range;

use super::labels::is_among;

/// A quote as HTML, a URL and some JSON writers spell it.
const ENCODED_QUOTES: [&str; 6] = ["&quot;", "&#39;", "%22", "%27", "\\u0022", "\\u0027"];
/// What programs print where there is no secret.
const EMPTY: &str = "null nil none undefined true false yes no redacted";

pub struct Value {
    /// Without its quotes.
    pub range: Range<usize>,
    pub is_quoted: bool,
    /// Where the text after it begins.
    pub end: usize,
}

/// The quote that `text` begins with, and the backslashes that escape it.
pub fn quote(text: &str) -> Option<&str> {
    let backslashes = text.len() - text.trim_start_matches('\\').len();
    if text[backslashes..].starts_with(['"', '\'', '`']) {
        Some(&text[..=backslashes])
    } else {
        ENCODED_QUOTES.into_iter().find(|encoded| text.starts_with(encoded))
    }
}

impl Value {
    /// One whose end was cut off runs to the end of the line.
    pub fn at(line: &str, start: usize) -> Self {
        let opens_at = start + wrapper(&line[start..]);
        let rest = &line[opens_at..];
        if let Some(quote) = quote(rest) {
            let inside = opens_at + quote.len();
            let closes_at = inside + quoted_length(&line[inside..], quote);
            return Self { range: inside..closes_at, is_quoted: true, end: line.len().min(closes_at + quote.len()) };
        }
        let end = start + bracketed_length(rest).unwrap_or_else(|| bare_length(rest));
        Self { range: start..end, is_quoted: false, end }
    }
}

/// The length of what a language prints before a string's quote, as in `b'..'` and `Some("..")`.
fn wrapper(text: &str) -> usize {
    let name = text.len() - text.trim_start_matches(|c: char| c.is_ascii_alphabetic()).len();
    let length = if text[name..].starts_with('(') { name + 1 } else { name };
    let is_wrapper = length > name || is_among("b u r n e", &text[..name]);
    if is_wrapper && quote(&text[length..]).is_some() { length } else { 0 }
}

fn quoted_length(text: &str, quote: &str) -> usize {
    if ENCODED_QUOTES.contains(&quote) {
        return text.find(quote).unwrap_or(text.len());
    }
    let depth = quote.len() - 1;
    let mark = &quote[depth..];
    let closes = |&at: &usize| {
        // Each level of escaping doubles the backslashes, so their count tells a closing quote from an inner one.
        let backslashes = at - text[..at].trim_end_matches('\\').len();
        let is_doubled = text[at + 1..].starts_with(mark);
        let is_inside_a_word = text[at + 1..].starts_with(char::is_alphanumeric);
        backslashes % (2 * depth + 2) == depth && !is_doubled && !is_inside_a_word
    };
    text.match_indices(mark).map(|(at, _)| at).find(closes).map_or(text.len(), |at| at - depth)
}

/// A whole list or object. `None` for a bare value that only begins with a bracket.
fn bracketed_length(text: &str) -> Option<usize> {
    if !text.starts_with(['[', '{']) {
        return None;
    }
    let mut depth = 0;
    for (at, c) in text.char_indices() {
        match c {
            '[' | '{' => depth += 1,
            ']' | '}' if depth == 1 => return Some((at + 1).max(bare_length(text))),
            ']' | '}' => depth -= 1,
            _ => {}
        }
    }
    Some(text.len())
}

/// A password can hold any punctuation, so a bare value ends only at a space or where another field clearly begins.
fn bare_length(text: &str) -> usize {
    let ends_value = |&(at, c): &(usize, char)| {
        let after = &text[at + c.len_utf8()..];
        let after_name = after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let begins_field = after_name.len() < after.len() && after_name.starts_with('=');
        let closes_string = quote(&text[at..]).is_some_and(|quote| {
            let after_quote = &text[at + quote.len()..];
            after_quote.is_empty() || after_quote.starts_with([' ', ',', '}', ']', ')'])
        });
        c == ' ' || closes_string || (matches!(c, ',' | ';' | '&') && (begins_field || quote(after).is_some()))
    };
    let word = &text[..text.char_indices().find(ends_value).map_or(text.len(), |(at, _)| at)];
    word.trim_end_matches([',', ';', ')', ']', '}']).len()
}

/// An ordinary word, such as "expired" or "The".
pub fn is_plain_word(value: &str) -> bool {
    let word = value.trim_end_matches(['.', ',', ':', '!', '?']);
    let mut letters = word.chars();
    letters.next().is_some_and(char::is_alphabetic) && letters.all(|c| c.is_lowercase() || c == '\'') && word.len() < 16
}

/// Letters mixed with digits, as in nearly every key and password. A UUID is an id.
pub fn looks_generated(value: &str) -> bool {
    let is_uuid = value.trim_end_matches('.').split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    value.len() >= 6 && value.contains(|c: char| c.is_ascii_digit()) && value.contains(char::is_alphabetic) && !is_uuid
}

/// Nothing, something already hidden, or a reference to where the secret is kept.
pub fn is_no_secret(value: &str) -> bool {
    let word = value.trim_matches(|c: char| c.is_ascii_punctuation());
    word.is_empty() || is_among(EMPTY, word) || ["arn:", "{{resolve:"].iter().any(|prefix| value.starts_with(prefix))
}
