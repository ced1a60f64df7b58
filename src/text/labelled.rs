//! Finds secrets by the shape in which programs log them: a label, a separator and a value.

use std::ops::Range;

use super::labels::{Label, is_about_a_secret, is_among, may_hold_a_label};
use super::values::{Value, is_no_secret, is_plain_word, looks_generated, quote};

/// Longest first.
const ASSIGNMENTS: [&str; 7] = ["=>", ":=", "==", "->", "=", "%3D", "%3A"];
/// After these, `a-secret:b` is one name.
const BEFORE_A_NAME: &str = "export exports import imports name named image";
const AFTER_A_NAME: [&str; 4] = [" not found", " was not found", " does not exist", " already exists"];
/// After "password:", these begin a complaint and not the password.
const COMPLAINTS: &str = "a access an at can cannot could does empty error expected expired extraneous failed field incorrect invalid \
     is length malformed may missing must not only required should the this timeout too unable unauthorized value";
/// The fields of a pair such as `{"Name": "/db/password", "Value": ".."}`.
const NAME_FIELDS: &str = "name key parameterkey parametername optionname";
const VALUE_FIELDS: &str = "value parametervalue stringvalue";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Separator {
    /// `a=b`, `"a": b`, `--a b` or `<a>b</a>`, which only a program writes.
    Assignment,
    /// `a:b`, which can also be one name.
    TightColon,
    /// `a: b`, which can also be a sentence.
    Colon,
    /// `'a', 'b'`
    Comma,
    /// `a is b`
    Verb,
    /// `a b`
    Space,
}

struct Field<'a> {
    line: &'a str,
    name: Range<usize>,
    separator: Separator,
    value: Value,
}

pub fn find(line: &str) -> Vec<Range<usize>> {
    let mut secrets: Vec<Range<usize>> = Vec::new();
    if !may_hold_a_label(line) {
        return secrets;
    }
    let mut pair_fields = Vec::new();
    let mut previous = 0..0;
    for word in words(line) {
        let before = if &line[previous.end..word.start] == " " { &line[previous] } else { "" };
        previous = word.clone();
        if secrets.last().is_some_and(|secret| word.start < secret.end) {
            continue;
        }
        let name = line[word.clone()].trim_start_matches('-');
        if let Some(label) = Label::of(before, name) {
            secrets.extend(Field::after(line, word).and_then(|field| field.secret(label)));
        } else if is_among(NAME_FIELDS, name) || is_among(VALUE_FIELDS, name) || is_among("type", name) {
            pair_fields.extend(Field::after(line, word).filter(Field::is_assigned));
        }
    }
    let in_one_object = |a: &Field, b: &Field| !line[a.value.end.min(b.name.start)..b.name.start].contains(['{', '}']);
    secrets.extend(pair_fields.chunk_by(in_one_object).flat_map(secrets_in_pairs));
    secrets
}

pub fn words(line: &str) -> impl Iterator<Item = Range<usize>> {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    let mut at = 0;
    std::iter::from_fn(move || {
        let mut start = at + line[at..].find(is_in_word)?;
        at = line[start..].find(|c| !is_in_word(c)).map_or(line.len(), |length| start + length);
        // The letter of an escaped line break is no part of the word after it.
        if line[..start].ends_with('\\') && line[start..].starts_with(['n', 'r', 't']) {
            start += 1;
        }
        // A full stop ends a sentence, and a final hyphen belongs to an arrow.
        Some(start..start + line[start..at].trim_end_matches(['.', '-']).len())
    })
}

/// The values that their name, or the type `SecureString`, shows to be secret. Either can come first.
fn secrets_in_pairs(fields: &[Field]) -> Vec<Range<usize>> {
    let those = |list: &'static str| fields.iter().filter(move |field| is_among(list, field.name()));
    let is_secure = those("type").any(|field| field.text() == "SecureString");
    let starts = |list| those(list).next().map(|field| field.name.start);
    let names_come_first = starts(NAME_FIELDS) < starts(VALUE_FIELDS);
    let is_secret = |value: &&Field| {
        let name = if names_come_first {
            those(NAME_FIELDS).rfind(|name| name.name.start < value.name.start)
        } else {
            those(NAME_FIELDS).find(|name| name.name.start > value.name.start)
        };
        is_secure || name.is_some_and(|name| Label::of("", name.text()).is_some())
    };
    let values = those(VALUE_FIELDS).filter(|value| !is_no_secret(value.text()));
    values.filter(is_secret).map(|value| value.value.range.clone()).collect()
}

impl<'a> Field<'a> {
    /// The separator and the value that follow `name`, if any do.
    fn after(line: &'a str, name: Range<usize>) -> Option<Self> {
        let (separator, value) = match element(line, &name) {
            Some(value) => (Separator::Assignment, value),
            None => separator(line, &name).map(|(separator, at)| (separator, Value::at(line, at)))?,
        };
        Some(Self { line, name, separator, value })
    }

    fn name(&self) -> &'a str {
        self.line[self.name.clone()].trim_start_matches('-')
    }

    fn text(&self) -> &'a str {
        &self.line[self.value.range.clone()]
    }

    fn following(&self) -> &'a str {
        &self.line[self.value.end..]
    }

    fn is_assigned(&self) -> bool {
        matches!(self.separator, Separator::Assignment | Separator::TightColon | Separator::Colon)
    }

    fn secret(mut self, label: Label) -> Option<Range<usize>> {
        if label == Label::Authorization && self.is_assigned() && self.is_scheme() {
            self.value = Value::at(self.line, self.value.end + 1);
            return (!is_plain_word(self.text()) && !is_no_secret(self.text())).then_some(self.value.range);
        }
        if is_no_secret(self.text()) || !self.holds_secret(label) {
            return None;
        }
        let start = self.value.range.start;
        // One header holds many cookies.
        while is_among("cookie", self.name()) && !self.value.is_quoted && self.following().starts_with(';') {
            self.value = Value::at(self.line, self.line.len() - self.following().trim_start_matches([';', ' ']).len());
        }
        Some(start..self.value.range.end)
    }

    /// A word such as `Basic`, with the credentials after it.
    fn is_scheme(&self) -> bool {
        let is_name = self.text().chars().all(|c| c.is_ascii_alphabetic() || c == '-') && self.text().len() < 16;
        !self.value.is_quoted && is_name && self.following().starts_with(' ')
    }

    fn holds_secret(&self, label: Label) -> bool {
        let (text, is_quoted) = (self.text(), self.value.is_quoted);
        let is_sure = matches!(label, Label::Password | Label::Token);
        match self.separator {
            Separator::Assignment => label != Label::Vague || text.len() > 3,
            Separator::TightColon | Separator::Colon if self.is_part_of_a_name(label) => false,
            Separator::TightColon | Separator::Colon if is_quoted => true,
            Separator::TightColon | Separator::Colon if label == Label::Vague => looks_generated(text),
            Separator::TightColon => true,
            Separator::Colon => !self.begins_a_sentence(label),
            Separator::Comma => {
                let is_next_key = self.following().trim_start().starts_with(':');
                let is_tuple = self.line[..self.name.start].trim_end_matches(['\\', '"', '\'']).ends_with('(');
                is_quoted && !is_next_key && (is_tuple || looks_generated(text))
            }
            Separator::Verb => (is_sure || label == Label::Secret) && (is_quoted || looks_generated(text)),
            Separator::Space => is_sure && (is_quoted || looks_generated(text)),
        }
    }

    /// An ARN, a resource type, a dynamic reference or an export can hold a label and a colon.
    fn is_part_of_a_name(&self, label: Label) -> bool {
        let prefix =
            self.line[..self.name.start].rsplit([' ', '"', '\'', ',', '(', '[', '{', '=']).next().unwrap_or("");
        let is_qualified = prefix.starts_with("arn:") || prefix.starts_with("resolve:") || prefix.ends_with("::");
        let is_missing = label == Label::Secret && AFTER_A_NAME.iter().any(|end| self.following().starts_with(end));
        if self.separator != Separator::TightColon || self.value.is_quoted {
            return is_qualified || is_missing;
        }
        let introduced_by = self.line[..self.name.start - prefix.len()].split_whitespace().next_back().unwrap_or("");
        let text = self.text();
        let names_an_output = text.starts_with("ExportsOutput") || (is_about_a_secret(text) && !looks_generated(text));
        is_qualified || is_missing || names_an_output || is_among(BEFORE_A_NAME, introduced_by)
    }

    fn begins_a_sentence(&self, label: Label) -> bool {
        let word = self.text().trim_end_matches(['.', ':']);
        let is_error_code = ["Exception", "Error", "Denied", "NotFound"].iter().any(|end| word.ends_with(end));
        let next_word = self.following().split_whitespace().next().unwrap_or("");
        let is_prose = label != Label::Password && is_plain_word(word) && is_plain_word(next_word);
        is_among(COMPLAINTS, word) || is_error_code || is_prose
    }
}

/// The text of `<name>..</name>`.
fn element(line: &str, name: &Range<usize>) -> Option<Value> {
    let tag = line[..name.start].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == ':');
    if !tag.ends_with('<') || !line[name.end..].starts_with(['>', ' ']) {
        return None;
    }
    let start = name.end + line[name.end..].find('>')? + 1;
    let end = match line[start..].find("</") {
        Some(length) => start + length,
        // Either it was cut off, or it is a placeholder in a sentence.
        None => Value::at(line, start).end,
    };
    Some(Value { range: start..end, is_quoted: true, end })
}

/// What follows `name`, and where the value after that begins.
fn separator(line: &str, name: &Range<usize>) -> Option<(Separator, usize)> {
    let is_flag = line[name.clone()].starts_with('-');
    let closing_quote = quote(&line[name.end..]);
    // The bracket is for `env["PASSWORD"] = ..`.
    let after_name = line[name.end + closing_quote.map_or(0, str::len)..].trim_start_matches(']');
    let rest = after_name.trim_start();
    let is_spaced = rest.len() < after_name.len();
    let (separator, value) = if let Some(value) = ASSIGNMENTS.iter().find_map(|sign| rest.strip_prefix(sign)) {
        (Separator::Assignment, value)
    } else if let Some(value) = rest.strip_prefix(':') {
        match closing_quote {
            Some(_) => (Separator::Assignment, value),
            None if is_spaced || value.starts_with(' ') => (Separator::Colon, value),
            None => (Separator::TightColon, value),
        }
    } else if let (Some(value), Some(_)) = (rest.strip_prefix(','), closing_quote) {
        (Separator::Comma, value)
    } else if let Some(value) = ["is: ", "was: "].iter().find_map(|verb| rest.strip_prefix(verb)) {
        (Separator::Colon, value)
    } else if let Some(value) = ["is ", "was ", "set to "].iter().find_map(|verb| rest.strip_prefix(verb)) {
        (Separator::Verb, value)
    } else if let Some(value) = after_name.strip_prefix('(').filter(|value| quote(value).is_some()) {
        (Separator::Space, value)
    } else if is_spaced && (is_flag || closing_quote.is_none()) {
        (Separator::Space, rest)
    } else {
        return None;
    };
    let value = value.trim_start();
    // In YAML, these put the value on the next line.
    let on_next_line = ["| ", "|- ", "> ", ">- "].iter().find_map(|mark| value.strip_prefix(mark));
    let value = if separator == Separator::Colon { on_next_line.unwrap_or(value) } else { value };
    let at = line.len() - value.len();
    if is_flag && matches!(separator, Separator::Comma | Separator::Space) {
        let is_next_flag = value.trim_start_matches(['\\', '"', '\'']).starts_with("--");
        return (!is_next_flag).then_some((Separator::Assignment, at));
    }
    Some((separator, at))
}
