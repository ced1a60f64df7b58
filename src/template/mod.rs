//! Parses a template as CloudFormation returns it, and answers questions about its resources as they are written.
//! `Evaluator` works out the values that depend on parameters and conditions.

mod evaluated;
mod evaluator;
mod intrinsic;
mod links;
#[cfg(test)]
pub mod tests;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
pub use evaluated::Evaluated;
pub use evaluator::Evaluator;
pub use intrinsic::one_or_many;
use intrinsic::{expand_tags, function};
pub use links::{ExportedOutput, ImportCall, ResourceReference};
use serde::Deserialize;
use serde_json::Value;

use crate::model::Disposal;
use crate::text::yaml;

pub const DELETION_POLICY: &str = "DeletionPolicy";
pub const REPLACEMENT_POLICY: &str = "UpdateReplacePolicy";

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Template {
    resources: BTreeMap<String, Value>,
    #[serde(default)]
    parameters: Value,
    #[serde(default)]
    mappings: Value,
    #[serde(default)]
    conditions: Value,
    #[serde(default)]
    outputs: Value,
    #[serde(default)]
    transform: Value,
}

/// One resource's entry in a template, together with the template's parameters.
#[derive(Clone, Copy)]
pub struct Declared<'a> {
    resource: &'a Value,
    parameters: &'a Value,
}

impl Template {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let from_yaml = || -> Result<Self> {
            let mut template = yaml::parse(text)?;
            expand_tags(&mut template, text);
            Ok(serde_json::from_value(template)?)
        };
        // YAML parsers refuse some valid JSON, such as escaped surrogate pairs.
        serde_json::from_str(text).or_else(|_| from_yaml()).context("the template cannot be parsed")
    }

    pub fn resources(&self) -> impl Iterator<Item = (&str, Declared<'_>)> {
        self.resources.iter().map(|(id, resource)| (id.as_str(), Declared { resource, parameters: &self.parameters }))
    }

    fn outputs(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.outputs.as_object().into_iter().flatten()
    }

    /// True if a macro has yet to run, which can rewrite the whole template or any of its entries. A macro inside one
    /// value makes only that value unknown.
    pub fn has_macros(&self) -> bool {
        let is_macro = |key: &String| key.starts_with("Fn::");
        let has_macro = |value: &Value| value.as_object().is_some_and(|fields| fields.keys().any(is_macro));
        !self.transform.is_null()
            || has_macro(&self.outputs)
            || self.outputs().chain(&self.resources).any(|(key, entry)| is_macro(key) || has_macro(entry))
    }

    pub fn get(&self, logical_id: &str) -> Option<Declared<'_>> {
        self.resources.get(logical_id).map(|resource| Declared { resource, parameters: &self.parameters })
    }
}

impl<'a> Declared<'a> {
    pub fn resource_type(self) -> &'a str {
        self.resource["Type"].as_str().unwrap_or_default()
    }

    pub fn has(self, attribute: &str) -> bool {
        !self.resource[attribute].is_null()
    }

    /// True if a rollback would delete the resource that its deployment created.
    pub fn is_deleted_by_rollback(self) -> bool {
        !self.has(DELETION_POLICY) || self.resource[DELETION_POLICY].as_str().is_some_and(|policy| policy != "Retain")
    }

    pub fn has_property(self, name: &str) -> bool {
        !self.property(name).is_null()
    }

    fn property(self, name: &str) -> &'a Value {
        &self.resource["Properties"][name]
    }

    /// True if the resource is certainly a database instance that keeps its data in a cluster.
    pub fn is_cluster_member(self) -> bool {
        let cluster = self.property("DBClusterIdentifier");
        // Every Aurora instance is in a cluster, so for Aurora a parameter that names the cluster cannot be empty.
        let is_aurora = self.property("Engine").as_str().is_some_and(|engine| engine.starts_with("aurora"));
        let names_a_cluster = match function(cluster) {
            None => cluster.as_str().is_some_and(|name| !name.is_empty()),
            Some(("GetAtt" | "ImportValue", _)) => true,
            Some(("Ref", Value::String(name))) => {
                name != "AWS::NoValue" && (is_aurora || self.parameters[name].is_null())
            }
            Some(("Sub" | "Join", _)) => is_aurora,
            Some(_) => false,
        };
        self.resource_type() == "AWS::RDS::DBInstance" && names_a_cluster
    }

    /// True if the resource is a cache cluster whose engine is or may be Memcached. Memcached has no snapshots,
    /// although the resource type supports them.
    pub fn may_be_memcached(self) -> bool {
        self.resource_type() == "AWS::ElastiCache::CacheCluster"
            && self.has_property("Engine")
            && self.property("Engine").as_str().is_none_or(|engine| engine.eq_ignore_ascii_case("memcached"))
    }

    /// Returns what this policy attribute asks for, or `None` if that depends on a condition or a parameter.
    pub fn disposal(self, attribute: &str) -> Option<Disposal> {
        if !self.has(attribute) {
            // A database is snapshotted on deletion by default, though not on replacement.
            let is_database = self.resource_type() == "AWS::RDS::DBCluster"
                || (self.resource_type() == "AWS::RDS::DBInstance" && !self.has_property("DBClusterIdentifier"));
            return Some(if is_database && attribute == DELETION_POLICY {
                Disposal::Snapshot
            } else {
                Disposal::Delete
            });
        }
        Some(match self.resource[attribute].as_str()? {
            "Retain" | "RetainExceptOnCreate" => Disposal::Retain,
            "Snapshot" => Disposal::Snapshot,
            _ => Disposal::Delete,
        })
    }
}
