//! Parses the few parts of a template that `check` needs. A value that depends on a condition is treated as unknown.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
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
        // YAML parsers refuse some valid JSON, such as escaped surrogate pairs.
        serde_json::from_str(text).or_else(|_| yaml::parse(text)).context("the template cannot be parsed")
    }

    pub fn resources(&self) -> impl Iterator<Item = (&str, Declared<'_>)> {
        self.resources.iter().map(|(id, resource)| (id.as_str(), Declared { resource, parameters: &self.parameters }))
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

/// Returns the name and the argument of an intrinsic function, whether it is written `Fn::If` or `!If`.
fn function(value: &Value) -> Option<(&str, &Value)> {
    let (name, argument) = value.as_object()?.iter().next()?;
    Some((name.trim_start_matches('!').trim_start_matches("Fn::"), argument))
}
