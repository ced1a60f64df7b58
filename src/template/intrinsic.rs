//! Reads the syntax of intrinsic functions.

use serde_json::Value;

/// The functions that YAML can also write as a tag, such as `!Sub`. `Ref` and `Condition` have no prefix to add.
const TAGS: &str = "And Base64 Cidr Equals FindInMap GetAtt GetAZs GetStackOutput If ImportValue Join Length Not Or \
                    Select Split Sub ToJsonString Transform";

/// Gives each function that was written as a tag its long name. The parser turns `!Sub x` into `{Sub: x}`, so only the
/// template's `text` shows whether such a key can be a tag.
pub fn expand_tags(template: &mut Value, text: &str) {
    fn expand(value: &mut Value, tags: &[&str]) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| expand(item, tags)),
            Value::Object(fields) => {
                if fields.len() == 1
                    && let Some((tag, argument)) = tags.iter().find_map(|tag| fields.remove_entry(*tag))
                {
                    fields.insert(format!("Fn::{tag}"), argument);
                }
                fields.values_mut().for_each(|field| expand(field, tags));
            }
            _ => {}
        }
    }
    let used: Vec<&str> = TAGS.split(' ').filter(|tag| text.contains(&format!("!{tag}"))).collect();
    expand(template, &used);
}

pub fn is_function_name(key: &str) -> bool {
    key == "Ref" || key.starts_with("Fn::")
}

/// Returns the name of an intrinsic function, without `Fn::`, and its argument.
pub fn function(value: &Value) -> Option<(&str, &Value)> {
    let (name, argument) = value.as_object().filter(|fields| fields.len() == 1)?.iter().next()?;
    is_function_name(name).then(|| (name.trim_start_matches("Fn::"), argument))
}

/// Templates and policies can give one value where a list is expected.
pub fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Some text of a `Fn::Sub` pattern, and the variable that follows it.
pub struct SubPiece<'a> {
    pub literal: &'a str,
    pub variable: Option<&'a str>,
}

/// Splits a `Fn::Sub` pattern at its variables. Returns `None` if a variable is not closed.
pub fn sub_pieces(pattern: &str) -> Option<Vec<SubPiece<'_>>> {
    let mut pieces = Vec::new();
    let mut rest = pattern;
    while let Some((literal, inside)) = rest.split_once("${") {
        // `${!Name}` stands for the text `${Name}`.
        if let Some(escaped) = inside.strip_prefix('!') {
            pieces.extend([literal, "${"].map(|literal| SubPiece { literal, variable: None }));
            rest = escaped;
        } else {
            let (variable, after) = inside.split_once('}')?;
            pieces.push(SubPiece { literal, variable: Some(variable) });
            rest = after;
        }
    }
    pieces.push(SubPiece { literal: rest, variable: None });
    Some(pieces)
}
