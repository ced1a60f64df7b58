//! Defines the result of working out a value in a template, any part of which can be unknown.

use std::collections::BTreeMap;

/// A value after its intrinsic functions have been applied. It can hold a secret, so it has no `Display`.
#[derive(Clone, PartialEq, Eq)]
#[cfg_attr(test, derive(Debug))]
pub enum Evaluated {
    /// The value depends on something that only a deployment would show. It may turn out to be absent.
    Unknown,
    /// The value is left out, or is `AWS::NoValue`.
    Absent,
    /// CloudFormation treats numbers and booleans as text too.
    Text(String),
    List(Vec<Self>),
    Map(BTreeMap<String, Self>),
}

/// No name, version or export is this long. The limit keeps nested functions from doubling a text without end.
const MAX_TEXT: usize = 4096;

impl Evaluated {
    /// Text in double braces is a dynamic reference or a change set's placeholder, and stands for another value.
    pub fn of_text(text: &str) -> Self {
        if text.len() > MAX_TEXT || text.contains("{{") { Self::Unknown } else { Self::Text(text.to_owned()) }
    }

    /// Joins the parts, which must all be text.
    pub fn joined<'a>(parts: impl IntoIterator<Item = &'a Self>, separator: &str) -> Self {
        let mut whole = String::new();
        for (position, part) in parts.into_iter().enumerate() {
            let Some(text) = part.text().filter(|_| whole.len() <= MAX_TEXT) else { return Self::Unknown };
            whole.extend([if position == 0 { "" } else { separator }, text]);
        }
        Self::of_text(&whole)
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn field(&self, name: &str) -> &Self {
        match self {
            Self::Map(fields) => fields.get(name).unwrap_or(&Self::Absent),
            Self::Absent => &Self::Absent,
            _ => &Self::Unknown,
        }
    }

    /// Returns the items of a list. An absent list has none.
    pub fn items(&self) -> Option<&[Self]> {
        match self {
            Self::List(items) => Some(items),
            Self::Absent => Some(&[]),
            _ => None,
        }
    }

    /// Returns `None` if it cannot be told whether the two are equal.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => None,
            (Self::Absent, Self::Absent) => Some(true),
            (Self::Text(a), Self::Text(b)) if a != b && may_be_one_scalar(a, b) => None,
            (Self::Text(a), Self::Text(b)) => Some(a == b),
            // An unknown item may be absent, which would move the items after it.
            (Self::List(a), Self::List(b)) if a.contains(&Self::Unknown) || b.contains(&Self::Unknown) => None,
            (Self::List(a), Self::List(b)) if a.len() == b.len() => all(a.iter().zip(b).map(|(a, b)| a.equals(b))),
            (Self::Map(a), Self::Map(b)) => all(a
                .keys()
                .chain(b.keys().filter(|name| !a.contains_key(*name)))
                .map(|name| self.field(name).equals(other.field(name)))),
            _ => Some(false),
        }
    }
}

/// A logical "and" in which `None` stands for an unknown answer.
pub fn all(answers: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(true);
    for answer in answers {
        match answer {
            Some(true) => {}
            Some(false) => return Some(false),
            None => result = None,
        }
    }
    result
}

/// True if the texts are two spellings of one number or boolean, such as `1.10` and `1.1`, or `yes` and `true`. YAML
/// parsers differ in which spellings they keep, so CloudFormation may find them equal or not.
fn may_be_one_scalar(a: &str, b: &str) -> bool {
    let boolean = |text: &str| match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "y" | "on" => Some(true),
        "false" | "no" | "n" | "off" => Some(false),
        _ => None,
    };
    let number = |text: &str| text.parse::<f64>().ok();
    (boolean(a).is_some() && boolean(a) == boolean(b)) || (number(a).is_some() && number(a) == number(b))
}
