//! Foresees that a new resource's name belongs to a resource in some stack.

use super::names::{deployed_name, name_in};
use super::{Forecast, Outlook, Proposal, SchemasByType};
use crate::diagnosis::NameOwner;
use crate::model::{Change, Disposal, Effect, OwnedResource, Schema, StackId};
use crate::text::Masked;

/// A name that the deployment gives to a resource that it creates.
pub struct NewName<'a> {
    pub name: String,
    pub proposal: &'a Proposal,
    change: &'a Change,
    schema: &'a Schema,
}

pub fn new_names<'a>(proposal: &'a Proposal, schemas: &'a SchemasByType) -> Vec<NewName<'a>> {
    let new_name = |change: &'a Change| {
        let schema = schemas.get(&change.resource_type)?;
        let name = name_in(&proposal.after, change, schema)?;
        let is_renamed = proposal.surely_replaces(change)
            && deployed_name(proposal, change, schema).is_some_and(|deployed| deployed != name);
        (change.effect == Effect::Added || is_renamed).then_some(NewName { name, proposal, change, schema })
    };
    proposal.changes().iter().filter_map(new_name).collect()
}

/// `found` are resources of the account's stacks, and `all` is every proposal that is being checked.
pub fn forecast(new: &NewName, found: &[OwnedResource], all: &[&Proposal]) -> Option<Outlook> {
    let NewName { name, proposal, change, schema } = new;
    let (stack, logical_id) = owner(new, found)?;
    let shown = Masked::new(name);
    let owners_proposal = all.iter().find(|other| other.stack() == stack);
    if let Some(other) = owners_proposal
        && let Some(its_change) = other.change_to(logical_id).filter(|it| it.effect != Effect::Modified)
        && name_in(&other.after, its_change, schema).as_ref() != Some(name)
    {
        if !other.is_deployed_with(proposal) && its_change.disposal != Some(Disposal::Retain) {
            let (first, second) = (other.root.id(), proposal.root.id());
            return Some(Outlook::Note(format!("Deploy {first} before {second}, which takes over the name {shown}.")));
        }
        // A type that deletes first may free the name before it is needed. Otherwise the old resource keeps the name
        // until the update has ended.
        if its_change.is_update() && schema.deletes_first() {
            return None;
        }
    }

    let mut failure = proposal.failure(change, &format!("{name} already exists in stack {}", stack.arn()));
    let whose = if stack == proposal.stack() {
        failure.looked_up_mut().name_owner = NameOwner::SameStack(logical_id.clone());
        format!("{logical_id} in this stack. CloudFormation creates new resources before it deletes old ones")
    } else {
        let name = Masked::new(stack.name());
        failure.looked_up_mut().name_owner = NameOwner::OtherStack { name, logical_id: logical_id.clone() };
        format!("{logical_id} in the stack {stack}")
    };
    let text =
        format!("Creating this {} would fail, because the name {shown} belongs to {whose}.", change.resource_type);
    let property = schema.name_paths()?.last().copied();
    Some(Outlook::Finding(Forecast::of(change, text, proposal.steps(&failure)).at_property(property)))
}

/// Returns the stack and the logical id of the other resource that has the name.
fn owner<'a>(new: &NewName<'a>, found: &'a [OwnedResource]) -> Option<(&'a StackId, &'a Masked)> {
    let NewName { name, proposal, change, schema } = new;
    // A resource that gets a new logical id is removed under its old one.
    let has_the_name = |old: &&Change| {
        old.effect == Effect::Removed
            && old.resource_type == change.resource_type
            && deployed_name(proposal, old, schema).as_ref() == Some(name)
    };
    let removed = proposal.changes().iter().find(has_the_name).map(|old| (proposal.stack(), &old.logical_id));
    let mut holders =
        found.iter().filter(|it| it.holds(&change.resource_type, name)).map(|it| (&it.stack, &it.logical_id));
    removed.or_else(|| holders.find(|holder| *holder != (proposal.stack(), &change.logical_id)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forecast::tests::{BUS, FILTER, QUEUE, Scene, TABLE, outlooks, schemas, stack};

    const NEW: &str = "Resources: {New: {Type: AWS::Events::EventBus, Properties: {Name: events}}}";

    fn owned(stack_name: &str, resource_type: &str, id: &str, status: &str) -> OwnedResource {
        let [logical_id, resource_type, status] = ["Old", resource_type, status].map(Masked::name);
        OwnedResource { stack: stack(stack_name), logical_id, physical_id: id.into(), resource_type, status }
    }

    fn foreseen(proposal: &Proposal, found: &[OwnedResource], others: &[&Proposal]) -> String {
        let all = [&[proposal], others].concat();
        outlooks(new_names(proposal, &schemas()).iter().filter_map(|new| forecast(new, found, &all)))
    }

    #[test]
    fn only_a_live_resource_of_the_same_type_holds_a_name() {
        let adds = Scene::new("", NEW).change("New", BUS, Effect::Added).build();
        let text = foreseen(&adds, &[owned("billing", BUS, "events", "CREATE_COMPLETE")], &[]);
        assert!(text.starts_with("New/Name: Creating this AWS::Events::EventBus would fail"), "{text}");
        assert!(text.contains("The stack billing owns events. If both stacks need"), "{text}");
        for other in [
            owned("billing", TABLE, "events", "CREATE_COMPLETE"),
            owned("billing", BUS, "events-2", "CREATE_COMPLETE"),
            owned("billing", BUS, "events", "CREATE_FAILED"),
            owned("billing", BUS, "events", "DELETE_IN_PROGRESS"),
            OwnedResource { logical_id: Masked::name("New"), ..owned("shop", BUS, "events", "CREATE_COMPLETE") },
        ] {
            assert_eq!(foreseen(&adds, &[other], &[]), "");
        }
        let imports = Scene::new("", NEW).change("New", BUS, Effect::Imported).build();
        assert_eq!(foreseen(&imports, &[owned("billing", BUS, "events", "CREATE_COMPLETE")], &[]), "");
    }

    #[test]
    fn a_new_logical_id_needs_no_look_up() {
        let renames = |resource_type: &str, properties: &str| {
            let template =
                |id: &str| format!("Resources: {{{id}: {{Type: {resource_type}, Properties: {properties}}}}}");
            let scene = Scene::new(&template("Old"), &template("New")).change("Old", resource_type, Effect::Removed);
            foreseen(&scene.change("New", resource_type, Effect::Added).build(), &[], &[])
        };
        assert!(renames(BUS, "{Name: events}").contains("This stack already has events, as Old."));
        assert!(renames(FILTER, "{FilterName: a, LogGroupName: b}").contains("the name a|b belongs to Old"));
        assert_eq!(renames(FILTER, "{LogGroupName: b}"), "");
        assert_eq!(renames(BUS, "{Name: !GetAtt Other.Name}"), "");
        assert_eq!(renames(BUS, "{Name: ''}"), "");
        assert_eq!(renames(QUEUE, "{QueueName: jobs}"), "");
    }

    #[test]
    fn a_replacement_cannot_take_anothers_name_either() {
        let renames = Scene::new(&NEW.replace("events", "mine"), NEW).replace("New", BUS, "Name");
        let renames = renames.with(|change| change.physical_id = Some("mine".into())).build();
        let text = foreseen(&renames, &[owned("billing", BUS, "events", "CREATE_COMPLETE")], &[]);
        assert!(text.contains("To keep New and its data, put its deployed name back."), "{text}");
    }

    #[test]
    fn a_name_that_another_change_set_frees_is_only_a_matter_of_order() {
        let adds = Scene::new("", NEW).change("New", BUS, Effect::Added).build();
        let found = [owned("billing", BUS, "events", "CREATE_COMPLETE")];
        let removes = || Scene::new("", "").change("Old", BUS, Effect::Removed);
        let frees = removes().of_stack("billing").build();
        assert_eq!(foreseen(&adds, &found, &[&frees]), "Deploy billing before shop, which takes over the name events.");
        let retains = removes().with(|change| change.disposal = Some(Disposal::Retain)).of_stack("billing").build();
        let keeps = Scene::new("", &NEW.replace("New", "Old")).change("Old", BUS, Effect::MaybeReplaced);
        assert!(foreseen(&adds, &found, &[&keeps.of_stack("billing").build()]).contains("would fail"));
        assert!(foreseen(&adds, &found, &[&retains]).contains("would fail"));
        assert!(foreseen(&adds, &found, &[&removes().nested_as("billing").build()]).contains("would fail"));
    }
}
