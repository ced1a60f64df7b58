//! Holds a resource's properties. They can contain secrets, so they can only be compared and never read or printed.

use std::collections::BTreeSet;
use std::fmt;
use std::rc::Rc;

use serde_json::Value;

use crate::text::Masked;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Properties(Rc<str>);

impl Properties {
    pub fn new(json: &str) -> Self {
        Self(json.into())
    }

    /// Returns the paths at which the two differ, in the format that drift detection uses. The list is empty if either
    /// side's JSON was cut short.
    pub fn differences(&self, other: &Self) -> Vec<Masked> {
        let mut paths = Vec::new();
        if let (Ok(ours @ Value::Object(_)), Ok(theirs @ Value::Object(_))) =
            (serde_json::from_str(&self.0), serde_json::from_str(&other.0))
        {
            compare(&ours, &theirs, "", &mut paths);
        }
        paths
    }
}

impl fmt::Debug for Properties {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Properties")
    }
}

fn compare(a: &Value, b: &Value, path: &str, paths: &mut Vec<Masked>) {
    match (a, b) {
        (Value::Object(in_a), Value::Object(in_b)) => {
            for key in in_a.keys().chain(in_b.keys()).collect::<BTreeSet<_>>() {
                compare(&a[key], &b[key], &format!("{path}/{key}"), paths);
            }
        }
        (Value::Array(in_a), Value::Array(in_b)) => {
            for index in 0..in_a.len().max(in_b.len()) {
                compare(&a[index], &b[index], &format!("{path}/{index}"), paths);
            }
        }
        _ if as_text(a) == as_text(b) => {}
        _ => paths.push(Masked::new(path)),
    }
}

/// Returns a value as text for comparison, because events write numbers and booleans as strings only sometimes.
fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_differs_is_named_and_never_its_value() {
        let new =
            Properties::new(r#"{"A": "1", "Env": {"Db": "new", "Added": {"X": "y"}}, "List": ["a", "b"], "On": true}"#);
        let old = Properties::new(r#"{"On": "true", "List": ["a"], "Env": {"Db": "old"}, "A": 1}"#);
        assert_eq!(new.differences(&old), ["/Env/Added", "/Env/Db", "/List/1"]);
        assert_eq!(new.differences(&Properties::new(r#"{"A": "2", "Env": {"D"#)), [""; 0]);
    }
}
