//! Works out the values in a template from its parameters, mappings and conditions. A value that depends on anything
//! else, such as another resource or a hidden parameter, is unknown.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;

use super::evaluated::{Evaluated, all};
use super::intrinsic::{SubPiece, function, is_function_name, one_or_many, sub_pieces};
use super::{Declared, Template};
use crate::model::{ParameterValue, StackId};
use crate::text::Unmasked;

/// Conditions that refer to each other more deeply than this, or in a circle, stay unknown.
const MAX_CONDITION_DEPTH: usize = 16;

/// The default evaluator stands for a template that could not be read, and knows nothing.
#[derive(Clone, Default)]
pub struct Evaluator {
    pub template: Rc<Template>,
    /// False if the template may not be what is, or will be, deployed. Nothing is then worked out from it.
    is_reliable: bool,
    /// What `Ref` gives for each parameter and pseudo parameter that is known.
    references: BTreeMap<String, Evaluated>,
    conditions: BTreeMap<String, bool>,
}

impl Evaluator {
    pub fn new(template: Template, stack: &StackId, parameters: &BTreeMap<String, ParameterValue>) -> Self {
        if template.has_macros() {
            return Self::without_values(template);
        }
        let mut references = pseudo_parameters(stack);
        for (name, value) in parameters {
            references.insert(name.clone(), parameter(&template.parameters[name], value));
        }
        let mut evaluator =
            Self { template: Rc::new(template), is_reliable: true, references, conditions: BTreeMap::new() };
        for _ in 0..MAX_CONDITION_DEPTH {
            let declared = evaluator.template.conditions.as_object().into_iter().flatten();
            let unknown = declared.filter(|(name, _)| !evaluator.conditions.contains_key(*name));
            let worked_out: Vec<(String, bool)> =
                unknown.filter_map(|(name, test)| Some((name.clone(), evaluator.holds(test)?))).collect();
            if worked_out.is_empty() {
                break;
            }
            evaluator.conditions.extend(worked_out);
        }
        evaluator
    }

    pub fn without_values(template: Template) -> Self {
        Self { template: Rc::new(template), ..Self::default() }
    }

    /// Returns the template, unless nothing can be worked out from it.
    pub(super) fn reliable_template(&self) -> Option<&Template> {
        self.is_reliable.then_some(&*self.template)
    }

    /// Returns the resource's entry, unless its values cannot be worked out.
    fn declared(&self, logical_id: &str) -> Option<Declared<'_>> {
        self.reliable_template()?.get(logical_id)
    }

    pub fn properties(&self, logical_id: &str) -> Evaluated {
        let Some(declared) = self.declared(logical_id) else { return Evaluated::Unknown };
        match self.value(&declared.resource["Properties"]) {
            Evaluated::Absent => Evaluated::Map(BTreeMap::new()),
            properties => properties,
        }
    }

    /// Works out the property at `path`, such as `Name` or `Settings/Id`.
    pub fn property(&self, logical_id: &str, path: &str) -> Evaluated {
        let Some(declared) = self.declared(logical_id) else { return Evaluated::Unknown };
        let mut names = path.split('/');
        let properties = &declared.resource["Properties"];
        if properties.as_object().is_some_and(|fields| fields.keys().any(|name| is_function_name(name))) {
            return Evaluated::Unknown;
        }
        let outermost = self.value(&properties[names.next().unwrap_or_default()]);
        names.fold(&outermost, |value, name| value.field(name)).clone()
    }

    /// Says whether the condition of a resource or an output lets it exist.
    pub(super) fn exists(&self, entry: &Value) -> Option<bool> {
        if entry["Condition"].is_null() { Some(true) } else { self.condition(&entry["Condition"]) }
    }

    pub(super) fn condition(&self, name: &Value) -> Option<bool> {
        self.conditions.get(name.as_str()?).copied()
    }

    pub(super) fn value(&self, value: &Value) -> Evaluated {
        if let Some((name, argument)) = function(value) {
            return self.call(name, argument).unwrap_or(Evaluated::Unknown);
        }
        let is_present = |value: &Evaluated| *value != Evaluated::Absent;
        match value {
            Value::Null => Evaluated::Absent,
            Value::String(text) => Evaluated::of_text(text),
            Value::Bool(_) | Value::Number(_) => Evaluated::Text(value.to_string()),
            Value::Array(items) => Evaluated::List(items.iter().map(|it| self.value(it)).filter(is_present).collect()),
            Value::Object(fields) if fields.keys().any(|name| is_function_name(name)) => Evaluated::Unknown,
            Value::Object(fields) => {
                Evaluated::Map(fields.iter().map(|(name, value)| (name.clone(), self.value(value))).collect())
            }
        }
    }

    /// Applies an intrinsic function. Returns `None` if its result is unknown.
    fn call(&self, name: &str, argument: &Value) -> Option<Evaluated> {
        let text = |value: &Value| self.value(value).text().map(str::to_owned);
        let arguments = one_or_many(argument);
        match (name, arguments) {
            ("Ref", [Value::String(name)]) => self.references.get(name).cloned(),
            ("If", [name, then, otherwise]) => Some(self.value(if self.condition(name)? { then } else { otherwise })),
            ("Sub", [Value::String(pattern)]) => self.substitute(pattern, &Value::Null),
            ("Sub", [Value::String(pattern), variables]) => self.substitute(pattern, variables),
            ("Join", [separator, list]) => {
                let Evaluated::List(items) = self.value(list) else { return None };
                Some(Evaluated::joined(&items, &text(separator)?))
            }
            ("Split", [separator, whole]) => {
                let separator = text(separator).filter(|separator| !separator.is_empty())?;
                Some(Evaluated::List(text(whole)?.split(&separator).map(Evaluated::of_text).collect()))
            }
            ("Select", [index, list]) => {
                // AWS does not say whether an absent item keeps its place, so none may come before the chosen one.
                let items = match list {
                    Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
                    _ => self.value(list).items()?.to_vec(),
                };
                let (chosen, earlier) = items.get(..=text(index)?.parse::<usize>().ok()?)?.split_last()?;
                let is_there = |item: &Evaluated| !matches!(item, Evaluated::Absent | Evaluated::Unknown);
                (earlier.iter().all(is_there) && is_there(chosen)).then(|| chosen.clone())
            }
            ("FindInMap", [map, outer, inner]) => {
                let found = self.template.mappings.get(text(map)?)?.get(text(outer)?)?.get(text(inner)?)?;
                // A mapping holds only plain values. Evaluating anything else could lead back to this call.
                let is_plain = |value: &Value| !value.is_object() && !value.is_array() && !value.is_null();
                found.as_array().map_or(is_plain(found), |items| items.iter().all(is_plain)).then(|| self.value(found))
            }
            _ => None,
        }
    }

    fn substitute(&self, pattern: &str, variables: &Value) -> Option<Evaluated> {
        let own = match self.value(variables) {
            Evaluated::Map(own) => own,
            Evaluated::Absent => BTreeMap::new(),
            _ => return None,
        };
        let pieces = sub_pieces(pattern)?;
        let literals: Vec<Evaluated> = pieces.iter().map(|piece| Evaluated::of_text(piece.literal)).collect();
        let mut parts = Vec::new();
        for (SubPiece { variable, .. }, literal) in pieces.iter().zip(&literals) {
            parts.push(literal);
            if let Some(name) = variable {
                parts.push(own.get(*name).or_else(|| self.references.get(*name))?);
            }
        }
        Some(Evaluated::joined(parts, ""))
    }

    fn holds(&self, test: &Value) -> Option<bool> {
        if let Some(name) = test.get("Condition") {
            return self.condition(name);
        }
        let (name, argument) = function(test)?;
        let arguments = one_or_many(argument);
        let is_false = |test: &Value| self.holds(test).map(|holds| !holds);
        match (name, arguments) {
            ("Not", [test]) => is_false(test),
            ("And", [_, ..]) => all(arguments.iter().map(|test| self.holds(test))),
            ("Or", [_, ..]) => all(arguments.iter().map(is_false)).map(|none_holds| !none_holds),
            // How CloudFormation compares lists and absent values is not documented.
            ("Equals", [a, b]) => match (self.value(a), self.value(b)) {
                (a @ Evaluated::Text(_), b @ Evaluated::Text(_)) => a.equals(&b),
                _ => None,
            },
            _ => None,
        }
    }
}

fn pseudo_parameters(stack: &StackId) -> BTreeMap<String, Evaluated> {
    let url_suffix = match stack.partition() {
        "aws" | "aws-us-gov" => Evaluated::of_text("amazonaws.com"),
        "aws-cn" => Evaluated::of_text("amazonaws.com.cn"),
        _ => Evaluated::Unknown,
    };
    let all = [
        ("AccountId", Evaluated::of_text(stack.account())),
        ("NoValue", Evaluated::Absent),
        ("Partition", Evaluated::of_text(stack.partition())),
        ("Region", Evaluated::of_text(stack.region())),
        ("StackId", Evaluated::of_text(stack.arn())),
        ("StackName", Evaluated::of_text(stack.name())),
        ("URLSuffix", url_suffix),
    ];
    all.into_iter().map(|(name, value)| (format!("AWS::{name}"), value)).collect()
}

/// Returns what `Ref` gives for a parameter. `declared` is its entry in the template.
fn parameter(declared: &Value, ParameterValue { given, resolved }: &ParameterValue) -> Evaluated {
    let Some(of_type) = declared["Type"].as_str() else { return Evaluated::Unknown };
    let value = if of_type.starts_with("AWS::SSM::Parameter::Value") { resolved } else { given };
    let is_hidden = match &declared["NoEcho"] {
        Value::Null | Value::Bool(false) => false,
        other => other != "false",
    };
    match value.as_ref().map(Unmasked::expose) {
        None | Some("****") => Evaluated::Unknown,
        Some(_) if is_hidden => Evaluated::Unknown,
        Some(text) if of_type.contains("List") && Evaluated::of_text(text) != Evaluated::Unknown => {
            Evaluated::List(text.split(',').map(|item| Evaluated::of_text(item.trim())).collect())
        }
        Some(text) => Evaluated::of_text(text),
    }
}
