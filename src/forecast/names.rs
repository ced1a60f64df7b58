//! Works out the name that a template gives a resource. A name is the whole of its type's primary identifier.

use super::{Proposal, SchemasByType};
use crate::model::{Change, Effect, Schema};
use crate::template::{Evaluated, Evaluator};

/// Returns the name, with its parts joined as in a physical id. Returns `None` unless every part is set and known.
pub fn name_in(template: &Evaluator, change: &Change, schema: &Schema) -> Option<String> {
    let parts: Vec<Evaluated> =
        schema.name_paths()?.iter().map(|it| template.property(&change.logical_id, it)).collect();
    let is_empty = parts.iter().any(|part| part.text() == Some(""));
    Evaluated::joined(&parts, "|").text().filter(|_| !is_empty).map(str::to_owned)
}

/// Returns the name that the resource has now. If the deployed template does not show it, the physical id does.
pub fn deployed_name(proposal: &Proposal, change: &Change, schema: &Schema) -> Option<String> {
    name_in(&proposal.before, change, schema).or_else(|| Some(change.physical_id.as_ref()?.expose().to_owned()))
}

/// Returns the property that holds the resource's own name, even if that is not its id. A queue has `QueueName`, and a
/// security group has `GroupName`.
pub fn name_property<'a>(resource_type: &str, schema: &'a Schema) -> Option<&'a str> {
    if let Some([only]) = schema.name_paths().as_deref() {
        return Some(only);
    }
    let is_own_name = |property: &&str| property.strip_suffix("Name").is_some_and(|kind| resource_type.ends_with(kind));
    schema.property_names().find(is_own_name)
}

/// True if the change is certain to make a resource whose id and ARN nothing has had before.
pub fn gets_generated_id(proposal: &Proposal, change: &Change, schemas: &SchemasByType) -> bool {
    let Some(schema) = schemas.get(&change.resource_type) else { return false };
    let is_created = change.effect == Effect::Added || (proposal.surely_replaces(change) && !schema.deletes_first());
    let is_unnamed = match name_property(&change.resource_type, schema) {
        Some(property) => proposal.after.property(&change.logical_id, property) == Evaluated::Absent,
        None => true,
    };
    is_created && is_unnamed && (schema.has_assigned_id() || schema.name_is_id())
}
