//! The two types for text from AWS or users. Only one of them can be formatted or serialized.

use std::fmt;
use std::ops::{Deref, Range};

use serde::Serialize;

use super::{labelled, rejected, shapes, shorten};

const REDACTED: &str = "[redacted]";
const MAX_SHOWN: usize = 1_500;
/// Masking shortens text, so more is read than is shown.
const MAX_READ: usize = 4 * MAX_SHOWN;
/// The most of a secret that a cut can leave too short to be recognized.
const MAX_FRAGMENT: usize = 512;
/// A line of a PEM key has 64 characters, and an AWS secret key has 40.
const MIN_KEY_LINE: usize = 40;
/// CloudFormation's own limit on a logical id.
const MAX_NAME: usize = 255;

/// Outside text as it came. It has no `Display` or `Serialize`, so it cannot reach a report or a log.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Unmasked(String);

impl Unmasked {
    pub fn masked(&self) -> Masked {
        Masked::new(&self.0)
    }

    /// For matching and parsing, never for showing.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl<T: Into<String>> From<T> for Unmasked {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl fmt::Debug for Unmasked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.masked().fmt(f)
    }
}

/// Outside text that is safe to show: one bounded line, with no control characters and no known secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Masked(String);

impl Masked {
    pub fn new(text: &str) -> Self {
        let read = &text[..text.floor_char_boundary(MAX_READ)];
        let mut line = one_line(read);
        line = redact(&line, secrets_in(&line));
        if read.len() < text.len() {
            drop_fragment(&mut line);
        }
        Self(shorten(&line, MAX_SHOWN))
    }

    /// One line of a log, masked as one text with the lines around it, since a secret or its label can span lines.
    pub fn line_of(lines: &[&str], position: usize) -> Self {
        let (before, line_and_after) = lines.split_at(position.min(lines.len()));
        let Some((line, after)) = line_and_after.split_first() else { return Self::default() };
        // The lines that begin and end a key can be too far away, or outside the part of the log that was read.
        let is_base64 = line.trim().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
        if is_base64 && line.trim().len() >= MIN_KEY_LINE {
            return Self(REDACTED.to_owned());
        }
        let read = &line[..line.floor_char_boundary(MAX_READ)];
        let mut before =
            context(before.iter().rev(), |line| &line[line.ceil_char_boundary(line.len().saturating_sub(MAX_READ))..]);
        before.reverse();
        let after = context(after.iter(), |line| &line[..line.floor_char_boundary(MAX_READ)]);

        let (before, mut own) = (before.join(" "), one_line(read));
        let text = format!("{before} {own} {}", after.join(" "));
        let (start, end) = (before.len() + 1, before.len() + 1 + own.len());
        let overlaps = secrets_in(&text).into_iter().filter(|secret| secret.start < end && start < secret.end);
        own =
            redact(&own, overlaps.map(|secret| secret.start.max(start) - start..secret.end.min(end) - start).collect());
        if read.len() < line.len() {
            drop_fragment(&mut own);
        }
        // A quote that was left open nearby can hide from the search what the line alone shows.
        Self::new(&own)
    }

    /// A logical id, a resource type or a status. One in CloudFormation's own syntax stays as it is.
    pub fn name(text: &str) -> Self {
        let is_status = text.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
        let is_id_or_type = || text.split("::").all(|part| part.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        if is_status || is_id_or_type() {
            Self(shorten(text, MAX_NAME))
        } else {
            Self(shorten(&Self::new(text), MAX_NAME))
        }
    }

    /// An error with all its causes.
    pub fn error(error: &anyhow::Error) -> Self {
        Self::new(&format!("{error:#}"))
    }

    /// A piece of this text. Masking it again, out of its context, could take a name for a secret.
    pub fn part(&self, range: Range<usize>) -> Self {
        Self(self.0.get(range).unwrap_or_default().to_owned())
    }

    /// Whether nothing was hidden or cut off, so that it can stand in a command.
    pub fn is_whole(&self) -> bool {
        !self.0.contains(REDACTED) && !self.0.ends_with("...")
    }
}

impl Deref for Masked {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Masked {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl PartialEq<&str> for Masked {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl fmt::Display for Masked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Each search reads the text as it came, since hiding one secret first could take away a quote that delimits another.
fn secrets_in(line: &str) -> Vec<Range<usize>> {
    let by_shape = shapes::likely_in(line).flat_map(|shape| shape.find(line));
    by_shape.chain(rejected::find(line)).chain(labelled::find(line)).collect()
}

/// The nearest lines, until they are long enough to hold a whole private key. `nearest_part` cuts a line that is longer.
fn context<'a>(nearest_first: impl Iterator<Item = &'a &'a str>, nearest_part: fn(&str) -> &str) -> Vec<String> {
    let (mut lines, mut length) = (Vec::new(), 0);
    for line in nearest_first.map(|line| one_line(nearest_part(line))).filter(|line| !line.is_empty()) {
        length += line.len();
        lines.push(line);
        if length >= MAX_READ {
            break;
        }
    }
    lines
}

fn one_line(text: &str) -> String {
    let visible: String =
        text.chars().filter(|&c| !is_invisible(c)).map(|c| if c.is_control() { ' ' } else { c }).collect();
    visible.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Characters that hide or reorder text.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

fn redact(line: &str, mut secrets: Vec<Range<usize>>) -> String {
    secrets.sort_by_key(|secret| secret.start);
    let mut redacted = String::with_capacity(line.len());
    let mut copied_to = 0;
    for secret in secrets {
        if secret.start >= copied_to {
            redacted.push_str(&line[copied_to..secret.start]);
            redacted.push_str(REDACTED);
        }
        copied_to = copied_to.max(secret.end);
    }
    redacted + &line[copied_to..]
}

/// The last word before a cut can be half a secret, which no rule would know.
fn drop_fragment(line: &mut String) {
    let last_word = line.rfind(' ').map_or(0, |space| space + 1);
    let last_bytes = line.floor_char_boundary(line.len().saturating_sub(MAX_FRAGMENT));
    line.truncate(last_word.max(last_bytes));
    line.push_str("...");
}
