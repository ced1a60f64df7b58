//! The little that `check` needs from a template.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::cli::yaml;
use crate::data;
use crate::model::StackId;
use crate::ports::Inspector;

#[derive(Default, Deserialize)]
pub struct Template {
    #[serde(rename = "Resources")]
    resources: BTreeMap<String, Value>,
}

pub struct Declared<'a>(&'a Value);

impl Template {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        // YAML parsers refuse some valid JSON, such as escaped surrogate pairs.
        serde_json::from_str(text).or_else(|_| yaml::parse(text)).context("the template cannot be parsed")
    }

    pub async fn read(inspector: &impl Inspector, stack: &StackId, change_set: Option<&str>) -> Result<Self> {
        Self::parse(&inspector.template(stack, change_set).await?)
    }

    pub fn resources(&self) -> impl Iterator<Item = (&str, Declared<'_>)> {
        self.resources.iter().map(|(logical_id, value)| (logical_id.as_str(), Declared(value)))
    }

    pub fn get(&self, logical_id: &str) -> Option<Declared<'_>> {
        self.resources.get(logical_id).map(Declared)
    }
}

impl Declared<'_> {
    pub fn resource_type(&self) -> &str {
        self.0["Type"].as_str().unwrap_or_default()
    }

    pub fn has(&self, attribute: &str) -> bool {
        !self.0[attribute].is_null()
    }

    pub fn has_property(&self, name: &str) -> bool {
        !self.0["Properties"][name].is_null()
    }

    /// An Aurora instance's data is in its cluster.
    pub fn is_cluster_member(&self) -> bool {
        self.resource_type() == "AWS::RDS::DBInstance" && self.has_property("DBClusterIdentifier")
    }

    /// Whether this policy attribute surely retains or snapshots. One behind a condition may not.
    pub fn is_kept_by(&self, attribute: &str) -> bool {
        match &self.0[attribute] {
            Value::String(policy) => matches!(policy.as_str(), "Retain" | "RetainExceptOnCreate" | "Snapshot"),
            // These two are snapshotted on deletion by default, though not on replacement.
            Value::Null => {
                attribute == "DeletionPolicy"
                    && matches!(self.resource_type(), "AWS::RDS::DBCluster" | "AWS::RDS::DBInstance")
            }
            _ => false,
        }
    }

    pub fn holds_data(&self) -> bool {
        holds_data(self.resource_type()) && !self.is_cluster_member()
    }
}

pub fn holds_data(resource_type: &str) -> bool {
    #[derive(Deserialize)]
    struct File {
        types: Vec<String>,
    }
    static PARSED: LazyLock<File> = LazyLock::new(|| data::parsed!("policies/holds-data.toml"));
    PARSED.types.iter().any(|known| known == resource_type)
}
