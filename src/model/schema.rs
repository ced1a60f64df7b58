//! Answers questions about a resource type from its schema, as `DescribeType` gives it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{NESTED_STACK, is_custom_resource};
use crate::text::Masked;

/// False for a nested stack and a custom resource, about which a schema says nothing useful.
pub fn has_useful_schema(resource_type: &str) -> bool {
    !resource_type.is_empty() && resource_type != NESTED_STACK && !is_custom_resource(resource_type)
}

/// Every path in a schema starts with this.
const PROPERTIES: &str = "/properties";

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Schema {
    #[expect(clippy::zero_sized_map_values, reason = "only the names are needed, but the JSON is an object")]
    properties: BTreeMap<String, IgnoredAny>,
    primary_identifier: Vec<String>,
    additional_identifiers: Vec<Vec<String>>,
    read_only_properties: Vec<String>,
    create_only_properties: Vec<String>,
    conditional_create_only_properties: Vec<String>,
    replacement_strategy: Option<String>,
    handlers: BTreeMap<String, PermissionList>,
    tagging: PermissionList,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct PermissionList {
    permissions: Vec<String>,
}

/// Whether a change to a property replaces the resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Replacement {
    Never,
    Sometimes,
    Always,
}

impl Schema {
    /// Returns the names of the top-level properties that a template can set.
    pub fn property_names(&self) -> impl Iterator<Item = &str> {
        self.properties.keys().map(String::as_str).filter(|name| !self.is_read_only(&format!("{PROPERTIES}/{name}")))
    }

    /// True if the name that a template gives a resource is also its physical id. A queue's id, for example, is its
    /// URL instead.
    pub fn name_is_id(&self) -> bool {
        matches!(&self.primary_identifier[..], [only] if !self.is_read_only(only))
    }

    /// True if `--import-existing-resources` can find a resource, which needs an identifier that a template sets whole.
    pub fn imports_automatically(&self) -> bool {
        let is_settable = |parts: &Vec<String>| !parts.is_empty() && !parts.iter().any(|part| self.is_read_only(part));
        self.can_be_imported()
            && [&self.primary_identifier].into_iter().chain(&self.additional_identifiers).any(is_settable)
    }

    /// True if CloudFormation can read a resource of this type, which an import needs.
    pub fn can_be_imported(&self) -> bool {
        self.handlers.contains_key("read") && !self.primary_identifier.is_empty()
    }

    /// Returns the names of the properties that identify a resource in an `IMPORT` change set.
    pub fn identifier_names(&self) -> Vec<Masked> {
        self.primary_identifier.iter().filter_map(|path| path.rsplit('/').next()).map(Masked::name).collect()
    }

    /// Returns the paths, such as `TableName`, of the properties that make up a resource's name. That is its whole
    /// primary identifier. Returns `None` if a template cannot set all of it, or can change part of it in place.
    pub fn name_paths(&self) -> Option<Vec<&str>> {
        let is_fixed = |path: &&String| !self.is_read_only(path) && self.create_only_properties.contains(path);
        let paths = self
            .primary_identifier
            .iter()
            .map(|path| Some(path).filter(is_fixed)?.strip_prefix(PROPERTIES)?.strip_prefix('/'));
        paths.collect::<Option<Vec<&str>>>().filter(|paths| !paths.is_empty())
    }

    /// True if the service chooses some or all of a resource's id, as with an ARN, a URL or a random id.
    pub fn has_assigned_id(&self) -> bool {
        self.primary_identifier.iter().any(|part| self.is_read_only(part))
    }

    /// Says whether a change at `path`, such as `/Tags/0/Key`, replaces the resource.
    pub fn replacement(&self, path: &str) -> Replacement {
        let path = format!("{PROPERTIES}{path}");
        let depth = |path: &str| path.split('/').count();
        // One path is inside the other, or they are equal.
        let overlaps = |listed: &&String| listed.split('/').zip(path.split('/')).all(|(a, b)| a == b || a == "*");
        if self.create_only_properties.iter().filter(overlaps).any(|listed| depth(listed) <= depth(&path)) {
            return Replacement::Always;
        }
        let mut listed = self.create_only_properties.iter().chain(&self.conditional_create_only_properties);
        if listed.any(|listed| overlaps(&listed)) { Replacement::Sometimes } else { Replacement::Never }
    }

    /// True if a replacement deletes the old resource before it creates the new one.
    pub fn deletes_first(&self) -> bool {
        self.replacement_strategy.as_deref() == Some("delete_then_create")
    }

    /// Returns the actions that the type's handler may call. `operation` is `create`, `update` or `delete`.
    pub fn handler_actions(&self, operation: &str) -> Vec<Masked> {
        self.handlers.get(operation).map(PermissionList::single_actions).unwrap_or_default()
    }

    pub fn tagging_actions(&self) -> Vec<Masked> {
        self.tagging.single_actions()
    }

    fn is_read_only(&self, path: &str) -> bool {
        self.read_only_properties.iter().any(|read_only| read_only == path)
    }
}

impl PermissionList {
    /// Returns the actions that have no wildcard, and no character that could alter a policy statement.
    fn single_actions(&self) -> Vec<Masked> {
        let is_name =
            |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let is_single =
            |action: &&String| action.split_once(':').is_some_and(|(service, name)| is_name(service) && is_name(name));
        let mut actions: Vec<Masked> =
            self.permissions.iter().filter(is_single).map(|action| Masked::new(action)).collect();
        actions.retain(Masked::is_unaltered);
        actions.sort();
        actions.dedup();
        actions
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_identifiers_decide_how_a_resource_is_found_and_imported() {
        for (primary, additional, has_read_handler, expected) in [
            (json!(["/properties/Name"]), json!([]), true, (true, true)),
            (json!(["/properties/Name"]), json!([]), false, (true, false)),
            (json!(["/properties/Arn"]), json!([]), true, (false, false)),
            (json!(["/properties/Arn"]), json!([["/properties/Name"]]), true, (false, true)),
            (json!(["/properties/Api", "/properties/Name"]), json!([]), true, (false, true)),
            (json!(["/properties/Arn", "/properties/Name"]), json!([]), true, (false, false)),
        ] {
            let schema: Schema = serde_json::from_value(json!({
                "primaryIdentifier": primary, "additionalIdentifiers": additional, "readOnlyProperties": ["/properties/Arn"],
                "handlers": if has_read_handler { json!({"read": {}}) } else { json!({}) },
            }))
            .unwrap();
            assert_eq!((schema.name_is_id(), schema.imports_automatically()), expected, "{primary} {additional}");
        }
    }

    #[test]
    fn a_change_inside_a_create_only_property_replaces_and_one_around_it_may() {
        let schema: Schema = serde_json::from_value(json!({
            "createOnlyProperties": ["/properties/Keys", "/properties/Disks/*/Kind"],
            "conditionalCreateOnlyProperties": ["/properties/Engine"],
        }))
        .unwrap();
        for (path, expected) in [
            ("/Keys/0/Name", Replacement::Always),
            ("/Disks/1/Kind", Replacement::Always),
            ("/Disks", Replacement::Sometimes),
            ("/Engine", Replacement::Sometimes),
            ("/Disks/1/Size", Replacement::Never),
            ("/EngineVersion", Replacement::Never),
        ] {
            assert_eq!(schema.replacement(path), expected, "{path}");
        }
    }
}
