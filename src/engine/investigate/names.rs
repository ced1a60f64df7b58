//! Finds the stack that owns a name that is taken.

use super::schemas::Schemas;
use crate::diagnosis::{Failure, NameOwner};
use crate::model::OwnedResource;
use crate::ports::{CallResult, Evidence};
use crate::text::Masked;

pub async fn owner(sources: &impl Evidence, schemas: &Schemas<'_>, failure: &Failure) -> CallResult<NameOwner> {
    let resource = &failure.resource;
    let Some(name) = failure.facts().remove("taken").filter(Masked::is_unaltered) else {
        return Ok(NameOwner::NotKnown);
    };
    let listed = sources.resources_of_stack_with(resource.stack.region(), &name).await?;
    let has_the_name = |other: &&OwnedResource| {
        other.holds(&resource.resource_type, &name)
            && (&other.stack, &other.logical_id) != (&resource.stack, &resource.logical_id)
    };
    if let Some(OwnedResource { stack, logical_id, .. }) = listed.iter().find(has_the_name) {
        return Ok(if *stack == resource.stack {
            NameOwner::SameStack(logical_id.clone())
        } else {
            NameOwner::OtherStack { name: Masked::new(stack.name()), logical_id: logical_id.clone() }
        });
    }
    // CloudFormation searches by physical id. If the name is not the id, finding no stack proves nothing.
    let name_is_id = schemas.of(sources, &resource.resource_type).await.is_some_and(|schema| schema.name_is_id());
    Ok(if listed.is_empty() && name_is_id { NameOwner::NoStack } else { NameOwner::NotKnown })
}
