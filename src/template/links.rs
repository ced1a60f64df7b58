//! Finds what a template exports, and what it imports from other stacks.

use serde_json::Value;

use super::intrinsic::{function, sub_pieces};
use super::{Evaluated, Evaluator};

/// A call of `Fn::ImportValue` that a deployment makes, or may make.
pub struct ImportCall<'a> {
    /// The export's name, or `None` if it is unknown.
    pub name: Option<String>,
    /// False if the call depends on a condition that is unknown.
    pub is_certain: bool,
    /// The logical id of the resource or the output that has the call.
    pub logical_id: &'a str,
    /// The resource's top-level property that has the call. It is `None` in an output or in metadata.
    pub property: Option<&'a str>,
    pub is_in_output: bool,
}

/// An output that a deployment exports, or may export.
pub struct ExportedOutput<'a> {
    pub logical_id: &'a str,
    /// The export's name, or `None` if that, or the output's condition, is unknown.
    pub name: Option<String>,
    pub value: Evaluated,
    /// The resources whose `Ref` or attribute is certain to be part of the value.
    pub parts: Vec<ResourceReference<'a>>,
}

#[derive(PartialEq, Eq)]
pub struct ResourceReference<'a> {
    pub logical_id: &'a str,
    /// `None` stands for `Ref`.
    pub attribute: Option<&'a str>,
}

impl Evaluator {
    /// Returns `None` if the template's imports cannot be listed.
    pub fn imports(&self) -> Option<Vec<ImportCall<'_>>> {
        let template = self.reliable_template()?;
        let mut calls = Vec::new();
        let mut search = |logical_id, entry: &Value, property, is_in_output, value: &Value| {
            let mut found = |name, is_certain| {
                calls.push(ImportCall { name, is_certain, logical_id, property, is_in_output });
            };
            match self.exists(entry) {
                Some(false) => {}
                exists => self.find_imports(value, exists.is_some(), &mut found),
            }
        };
        for (logical_id, entry) in &template.resources {
            for (property, value) in entry["Properties"].as_object().into_iter().flatten() {
                search(logical_id, entry, Some(property), false, value);
            }
            search(logical_id, entry, None, false, &entry["Metadata"]);
        }
        for (logical_id, entry) in template.outputs() {
            search(logical_id, entry, None, true, &entry["Value"]);
        }
        Some(calls)
    }

    fn find_imports(&self, value: &Value, is_certain: bool, found: &mut dyn FnMut(Option<String>, bool)) {
        let mut search = |value, is_certain| self.find_imports(value, is_certain, found);
        match (function(value), value) {
            (Some(("ImportValue", name)), _) => found(self.value(name).text().map(str::to_owned), is_certain),
            (Some(("If", argument)), _) => match self.condition(&argument[0]) {
                Some(holds) => search(&argument[if holds { 1 } else { 2 }], is_certain),
                None => search(argument, false),
            },
            // CloudFormation may not evaluate the items that are not selected.
            (Some(("Select", argument)), _) if argument[1].is_array() => search(argument, false),
            (_, Value::Object(fields)) => fields.values().for_each(|field| search(field, is_certain)),
            (_, Value::Array(items)) => items.iter().for_each(|item| search(item, is_certain)),
            _ => {}
        }
    }

    /// Returns `None` if the template's exports cannot be listed.
    pub fn exports(&self) -> Option<Vec<ExportedOutput<'_>>> {
        let mut exports = Vec::new();
        for (logical_id, entry) in self.reliable_template()?.outputs() {
            let (exists, export) = (self.exists(entry), self.value(&entry["Export"]));
            if exists == Some(false) || export == Evaluated::Absent {
                continue;
            }
            let name = if exists.is_some() { export.field("Name").text().map(str::to_owned) } else { None };
            let value = &entry["Value"];
            exports.push(ExportedOutput { logical_id, name, value: self.value(value), parts: self.parts_of(value) });
        }
        Some(exports)
    }

    /// Follows only the functions that keep the whole of their arguments. A piece that `Fn::Select` takes from an ARN,
    /// such as its region, can outlast the resource.
    fn parts_of<'a>(&self, value: &'a Value) -> Vec<ResourceReference<'a>> {
        let reference = |text: &'a str| match text.split_once('.') {
            Some((logical_id, attribute)) => ResourceReference { logical_id, attribute: Some(attribute) },
            None => ResourceReference { logical_id: text, attribute: None },
        };
        match function(value) {
            Some(("Ref" | "GetAtt", Value::String(text))) => vec![reference(text)],
            Some(("GetAtt", argument)) => match (argument[0].as_str(), argument[1].as_str()) {
                (Some(logical_id), attribute @ Some(_)) => vec![ResourceReference { logical_id, attribute }],
                _ => Vec::new(),
            },
            Some(("If", argument)) => match self.condition(&argument[0]) {
                Some(holds) => self.parts_of(&argument[if holds { 1 } else { 2 }]),
                None => Vec::new(),
            },
            Some(("Join", argument)) => {
                argument[1].as_array().into_iter().flatten().flat_map(|item| self.parts_of(item)).collect()
            }
            Some(("Sub", argument)) => {
                let pattern = argument.as_str().or(argument[0].as_str()).unwrap_or_default();
                let mut names: Vec<&str> =
                    sub_pieces(pattern).into_iter().flatten().filter_map(|it| it.variable).collect();
                names.sort_unstable();
                names.dedup();
                let parts = |name| argument[1].get(name).map_or_else(|| vec![reference(name)], |it| self.parts_of(it));
                names.into_iter().flat_map(parts).collect()
            }
            _ => Vec::new(),
        }
    }
}
