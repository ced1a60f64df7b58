//! Finds where a value ends, at any depth of quoting, and judges whether it looks like a secret.

use std::ops::Range;

use super::labels::is_among;

/// The ways in which HTML, URLs and some JSON writers encode a quote.
const ENCODED_QUOTES: [&str; 6] = ["&quot;", "&#39;", "%22", "%27", "\\u0022", "\\u0027"];
/// The words that programs print where there is no secret.
const HARMLESS_VALUES: &str = "null nil none undefined true false yes no redacted";

/// The position of a value in a line.
pub struct Value {
    /// The bytes of the value, without its quotes.
    pub range: Range<usize>,
    pub is_quoted: bool,
    /// The offset at which the text after the value and its closing quote begins.
    pub end: usize,
}

/// Returns the quote that `text` begins with, including the backslashes that escape it.
pub fn leading_quote(text: &str) -> Option<&str> {
    let backslashes = text.len() - text.trim_start_matches('\\').len();
    if text[backslashes..].starts_with(['"', '\'', '`']) {
        Some(&text[..=backslashes])
    } else {
        ENCODED_QUOTES.into_iter().find(|encoded| text.starts_with(encoded))
    }
}

impl Value {
    /// Parses the value that begins at `start`. A value whose end was cut off runs to the end of the line.
    pub fn at(line: &str, start: usize) -> Self {
        let opens_at = start + string_prefix_length(&line[start..]);
        let rest = &line[opens_at..];
        if let Some(quote) = leading_quote(rest) {
            let inside = opens_at + quote.len();
            let closes_at = inside + quoted_length(&line[inside..], quote);
            return Self { range: inside..closes_at, is_quoted: true, end: line.len().min(closes_at + quote.len()) };
        }
        let end = start + bracketed_length(rest).unwrap_or_else(|| unquoted_length(rest));
        Self { range: start..end, is_quoted: false, end }
    }
}

/// Returns the length of what a language prints before a string's quote, as in `b'..'` and `Some("..")`.
fn string_prefix_length(text: &str) -> usize {
    let name = text.len() - text.trim_start_matches(|c: char| c.is_ascii_alphabetic()).len();
    let length = if text[name..].starts_with('(') { name + 1 } else { name };
    let is_wrapper = length > name || is_among("b u r n e", &text[..name]);
    if is_wrapper && leading_quote(&text[length..]).is_some() { length } else { 0 }
}

/// Returns the length of `text` up to the quote that closes the opening `quote`, or its whole length if none does.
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

/// Returns the length of the list or object that `text` begins with, including any text that is attached to its closing
/// bracket. Returns `None` if `text` does not begin with a bracket.
fn bracketed_length(text: &str) -> Option<usize> {
    if !text.starts_with(['[', '{']) {
        return None;
    }
    let mut depth = 0;
    for (at, c) in text.char_indices() {
        match c {
            '[' | '{' => depth += 1,
            ']' | '}' if depth == 1 => return Some((at + 1).max(unquoted_length(text))),
            ']' | '}' => depth -= 1,
            _ => {}
        }
    }
    Some(text.len())
}

/// Returns the length of an unquoted value. A password can hold any punctuation, so the value ends only at a space, at
/// the end of an enclosing string, or where another field clearly begins.
fn unquoted_length(text: &str) -> usize {
    let ends_value = |&(at, c): &(usize, char)| {
        let after = &text[at + c.len_utf8()..];
        let after_name = after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let begins_field = after_name.len() < after.len() && after_name.starts_with('=');
        let closes_string = leading_quote(&text[at..]).is_some_and(|quote| {
            let after_quote = &text[at + quote.len()..];
            after_quote.is_empty() || after_quote.starts_with([' ', ',', '}', ']', ')'])
        });
        c == ' ' || closes_string || (matches!(c, ',' | ';' | '&') && (begins_field || leading_quote(after).is_some()))
    };
    let word = &text[..text.char_indices().find(ends_value).map_or(text.len(), |(at, _)| at)];
    word.trim_end_matches([',', ';', ')', ']', '}']).len()
}

/// True if the value is an ordinary word, such as "expired" or "The".
pub fn is_plain_word(value: &str) -> bool {
    let word = value.trim_end_matches(['.', ',', ':', '!', '?']);
    let mut letters = word.chars();
    letters.next().is_some_and(char::is_alphabetic) && letters.all(|c| c.is_lowercase() || c == '\'') && word.len() < 16
}

/// True if the value mixes letters with digits, as nearly every key and password does. A UUID does not count, because
/// it is usually an id.
pub fn looks_generated(value: &str) -> bool {
    let is_uuid = value.trim_end_matches('.').split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    value.len() >= 6 && value.contains(|c: char| c.is_ascii_digit()) && value.contains(char::is_alphabetic) && !is_uuid
}

/// True if the value is empty, is a word such as "null", is already masked, or refers to where the secret is kept.
pub fn is_harmless(value: &str) -> bool {
    let word = value.trim_matches(|c: char| c.is_ascii_punctuation());
    word.is_empty()
        || is_among(HARMLESS_VALUES, word)
        || ["arn:", "{{resolve:"].iter().any(|prefix| value.starts_with(prefix))
}
