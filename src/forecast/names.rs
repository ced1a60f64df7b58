//! Works out the name that a template gives a resource. A name is the whole of its type's primary identifier.

use super::Proposal;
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

/// True if the change is certain to give the resource another id and another ARN.
pub fn is_replaced_under_new_id(proposal: &Proposal, change: &Change, schema: &Schema) -> bool {
    let names = name_property(&change.resource_type, schema).map(|property| proposal.values(change, property));
    let gets_new_id = match names {
        Some([Evaluated::Text(old), Evaluated::Text(new)]) => !old.eq_ignore_ascii_case(&new),
        // A resource that is deleted first can be given the same id again.
        Some([_, Evaluated::Absent]) | None => !schema.deletes_first(),
        Some(_) => false,
    };
    gets_new_id && proposal.surely_replaces(change) && (schema.has_assigned_id() || schema.name_is_id())
}

/// True if the change adds a resource for which CloudFormation generates a name.
pub fn is_added_under_generated_name(proposal: &Proposal, change: &Change, schema: &Schema) -> bool {
    let name = name_property(&change.resource_type, schema).map(|it| proposal.after.property(&change.logical_id, it));
    change.effect == Effect::Added && name == Some(Evaluated::Absent)
}
