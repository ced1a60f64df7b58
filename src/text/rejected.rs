//! Finds the value that a validation error quotes, where the error is about a property with a secret's name.
//!
//! Validators name the property before the value or after it, in many wordings. So the values and the properties are
//! found separately, and a value is a secret if such a property is named in the same error.

use std::ops::Range;

use super::labelled::words;
use super::labels::{Label, is_among, may_hold_a_label};
use super::values::{Value, is_harmless, is_plain_word, leading_quote, looks_generated};

const BEFORE_A_VALUE: &str = "value input_value got received";
const AFTER_A_VALUE: [&str; 7] = [
    " does not match",
    " is not a valid",
    " is not valid",
    " is not one of",
    " is not of type",
    " is too ",
    " is invalid",
];
/// Quoted text after one of these words is the property's name, and not its value.
const BEFORE_A_PROPERTY: &str = "at for property parameter field";
/// The greatest distance, in bytes, between a value and the name of its property.
const MAX_DISTANCE: usize = 300;

/// Returns the byte ranges of the rejected values in the line that are secrets.
pub fn find(line: &str) -> Vec<Range<usize>> {
    if !may_hold_a_label(line) {
        return Vec::new();
    }
    let properties: Vec<usize> =
        words(line).filter(|word| is_secret_property(line, word)).map(|word| word.start).collect();
    if properties.is_empty() {
        return Vec::new();
    }
    let starts = error_starts(line);
    let is_named_in = |range: Range<usize>| properties.iter().any(|at| range.contains(at));
    let is_secret = |value: &Range<usize>| {
        let start = starts.iter().rfind(|&&start| start <= value.start).copied().unwrap_or_default();
        let end = starts.iter().find(|&&start| start >= value.end).copied().unwrap_or(line.len());
        !is_harmless(&line[value.clone()])
            && (is_named_in(start.max(value.start.saturating_sub(MAX_DISTANCE))..value.start)
                || is_named_in(value.end..end.min(value.end + MAX_DISTANCE)))
    };
    let introduced = words(line).filter_map(|word| value_after(line, &word));
    let rejections = AFTER_A_VALUE.iter().flat_map(|verdict| line.match_indices(verdict));
    introduced.chain(rejections.filter_map(|(at, _)| value_before(line, at))).filter(is_secret).collect()
}

/// Returns the offsets at which errors begin, because one message can list several. AWS's services put `; ` between
/// errors, and each schema error begins with a path.
fn error_starts(line: &str) -> Vec<usize> {
    let mut starts: Vec<usize> = line.match_indices("; ").map(|(at, _)| at).chain(schema_paths(line)).collect();
    starts.sort_unstable();
    starts
}

/// Returns the offset of each `#/Path/To/Property: `.
fn schema_paths(text: &str) -> impl Iterator<Item = usize> {
    let is_path = |at: &usize| text[at + 1..].trim_start_matches(is_in_path).starts_with(": ");
    text.match_indices("#/").map(|(at, _)| at).filter(is_path)
}

fn is_in_path(c: char) -> bool {
    c.is_ascii_alphanumeric() || "/_.-".contains(c)
}

/// True if the word names a property that holds a secret. Except for a password, the word must be quoted or look like
/// an identifier: "The token is invalid" is prose, and `db-secret` is a resource's name.
fn is_secret_property(line: &str, word: &Range<usize>) -> bool {
    let (name, before, after) = (&line[word.clone()], &line[..word.start], &line[word.end..]);
    let Some(label) = Label::of("", name) else { return false };
    // In a path only the last name is the property's, though an index or `Value` may follow it.
    let mut below = after[..after.len() - after.trim_start_matches(is_in_path).len()].split('/').skip(1);
    let is_a_parent = below.any(|name| name != "Value" && name.parse::<u32>().is_err());
    let is_quoted = before.ends_with(['\'', '"']) && leading_quote(after).is_some();
    let is_code = name.contains(['_', '.']) || name.contains(char::is_uppercase);
    match label {
        _ if is_a_parent => false,
        Label::Ambiguous => name.contains('_') || is_among("passwords secrets", name),
        Label::Password => true,
        Label::Token | Label::Secret | Label::Authorization => is_quoted || is_code,
    }
}

/// Returns the value that `word` introduces, as in `value 'x'`, `got: x` and `string [x]`.
fn value_after(line: &str, word: &Range<usize>) -> Option<Range<usize>> {
    let after = &line[word.end..];
    let rest = after.trim_start_matches([':', '=']).trim_start();
    let start = line.len() - rest.len();
    if &line[word.clone()] == "string" && after.starts_with(" [") {
        return Some(word.start..start + schema_string_length(rest));
    }
    // These words need a value that is quoted or looks generated, because "found: JSONObject" gives a type and "string"
    // is mostly prose.
    if is_among("found string", &line[word.clone()]) {
        let value = Value::at(line, start);
        return (value.is_quoted || looks_generated(&line[value.range.clone()])).then_some(value.range);
    }
    if !is_among(BEFORE_A_VALUE, &line[word.clone()]) || rest.len() == after.len() {
        return None;
    }
    // This is half of a pair such as `Key=Env,Value=prod`. The pair's own name decides whether it is a secret.
    if &line[word.clone()] == "Value" && after.starts_with('=') {
        return None;
    }
    if let Some(inside) = rest.strip_prefix('(') {
        return Some(start + 1..start + 1 + inside.find(") ").unwrap_or(inside.len()));
    }
    let value = Value::at(line, start);
    // In "the value must be", no value follows.
    let is_prose = !value.is_quoted && after.starts_with(' ') && is_plain_word(&line[value.range.clone()]);
    (!is_prose).then_some(value.range)
}

/// Returns the length of the `[..]` in a schema error's `string [..]`. CloudFormation escapes nothing between the
/// brackets, and it can cut off a long reason before the closing bracket.
fn schema_string_length(text: &str) -> usize {
    let error = &text[..schema_paths(text).next().unwrap_or(text.len())];
    let closings = AFTER_A_VALUE.iter().filter_map(|verdict| error.rfind(&format!("]{verdict}")));
    closings.max().map_or(error.trim_end().len(), |closing| closing + 1)
}

/// Returns the value before a phrase that rejects it, as in `'x' is too short`. The phrase begins at `end`.
fn value_before(line: &str, end: usize) -> Option<Range<usize>> {
    let before = &line[..end];
    let opening = match before.chars().next_back()? {
        '\'' => Some('\''),
        '"' => Some('"'),
        ']' => Some('['),
        _ => None,
    };
    if let Some(opening) = opening {
        // An apostrophe inside a word, as in `it's`, is not an opening quote.
        let opens = |&(at, _): &(usize, &str)| !before[..at].ends_with(char::is_alphanumeric);
        let (start, _) = before[..end - 1].rmatch_indices(opening).find(opens)?;
        let is_a_property =
            before[..start].split_whitespace().next_back().is_some_and(|it| is_among(BEFORE_A_PROPERTY, it));
        return (!is_a_property).then_some(start + 1..end - 1);
    }
    // When a value is not in an enum, the schema error prints it with no quotes or brackets.
    if let Some(path) = before.rfind("#/")
        && let Some(value) = before[path + 1..].trim_start_matches(is_in_path).strip_prefix(": ")
    {
        return Some(end - value.len()..end);
    }
    let word = before.rsplit(' ').next()?;
    looks_generated(word).then(|| end - word.len()..end)
}
