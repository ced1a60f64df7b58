//! Foresees that a deployment removes, renames or changes an export that another stack imports.

use std::collections::BTreeSet;

use super::names::{is_added_under_generated_name, is_replaced_under_new_id};
use super::{Forecast, Outlook, Proposal, SchemasByType, export_missing};
use crate::model::{Change, Effect, Export, NESTED_STACK};
use crate::template::{Evaluated, ExportedOutput, ResourceReference};
use crate::text::{Masked, listed};

/// An export that the deployment is certain to remove or to change.
pub struct AlteredExport<'a> {
    pub name: &'a str,
    proposal: &'a Proposal,
    /// The logical id of the output, if either template shows it.
    output: Option<&'a str>,
    alteration: Alteration<'a>,
}

enum Alteration<'a> {
    Removed,
    NewValue,
    /// The value has the id or the ARN of a resource that this change creates.
    NewResource(&'a Change),
}

pub struct Importer {
    pub name: Masked,
    /// The name of its root stack, which is its own name unless it is nested.
    pub root: Masked,
}

/// `exports` are all that the region has now.
pub fn altered<'a>(proposal: &'a Proposal, exports: &'a [Export], schemas: &SchemasByType) -> Vec<AlteredExport<'a>> {
    let Some(proposed) = proposal.after.exports() else { return Vec::new() };
    let deployed = proposal.before.exports().unwrap_or_default();
    let is_live = |name: &str| exports.iter().any(|export| export.name.expose() == name);
    // If a deployed name was worked out wrongly, an export that matches no output may still be in the template.
    let has_wrong_name = deployed.iter().filter_map(|output| output.name.as_deref()).any(|name| !is_live(name));
    let of_export = |export: &'a Export| {
        let name = export.name.expose();
        let has_the_name = |output: &&ExportedOutput| output.name.as_deref() == Some(name);
        let old = deployed.iter().find(has_the_name);
        let (output, alteration) = match proposed.iter().find(has_the_name) {
            Some(new) => (Some(new), change_of_value(proposal, export, old, new, schemas)?),
            None if proposed.iter().any(|output| output.name.is_none()) => return None,
            None if old.is_none() && has_wrong_name => return None,
            None => (old, Alteration::Removed),
        };
        Some(AlteredExport { name, proposal, output: output.map(|output| output.logical_id), alteration })
    };
    exports.iter().filter(|export| export.stack == *proposal.stack()).filter_map(of_export).collect()
}

fn change_of_value<'a>(
    proposal: &'a Proposal,
    export: &Export,
    old: Option<&ExportedOutput>,
    new: &ExportedOutput,
    schemas: &SchemasByType,
) -> Option<Alteration<'a>> {
    if new.value.text().is_some() {
        let is_as_before = old.is_some_and(|old| old.value == new.value);
        let differs = new.value.equals(&Evaluated::of_text(export.value.expose())) == Some(false);
        return (differs && !is_as_before).then_some(Alteration::NewValue);
    }
    // An added resource does not always have a new id: a secret's attachment has the id of its secret. So it counts
    // only if it takes the place of a removed resource of the same type, as after a change of logical id.
    let replaces_a_removed_one = |new: &Change| {
        let mut changed = old.iter().flat_map(|old| &old.parts).filter_map(|part| proposal.change_to(part.logical_id));
        changed.any(|old| old.effect == Effect::Removed && old.resource_type == new.resource_type)
    };
    let new_resource = |ResourceReference { logical_id, attribute }: &ResourceReference| {
        let change = proposal.change_to(logical_id)?;
        let schema = schemas.get(&change.resource_type)?;
        // An attribute such as `TopicArn` is a resource's own ARN, and one such as `RoleArn` may be another's.
        let is_own_arn = |name: &str| name.strip_suffix("Arn").is_some_and(|kind| change.resource_type.ends_with(kind));
        let is_new = is_replaced_under_new_id(proposal, change, schema)
            || (is_added_under_generated_name(proposal, change, schema) && replaces_a_removed_one(change));
        (is_new && attribute.is_none_or(is_own_arn)).then_some(change)
    };
    new.parts.iter().find_map(new_resource).map(Alteration::NewResource)
}

/// Returns the names of the exports that the proposal is certain to remove.
pub fn removed<'a>(proposal: &'a Proposal, exports: &'a [Export]) -> impl Iterator<Item = &'a str> {
    let altered = altered(proposal, exports, &SchemasByType::new());
    altered.into_iter().filter(|export| matches!(export.alteration, Alteration::Removed)).map(|export| export.name)
}

/// True unless both templates have the export with the same value, and nothing in that value may be replaced.
pub fn may_alter(proposal: &Proposal, name: &str) -> bool {
    let [old, new] = [&proposal.before, &proposal.after]
        .map(|template| template.exports()?.into_iter().find(|output| output.name.as_deref() == Some(name)));
    let may_be_replaced = |part: &ResourceReference| {
        proposal.change_to(part.logical_id).is_some_and(|change| change.effect != Effect::Modified)
    };
    old.zip(new).is_none_or(|(old, new)| {
        old.value != new.value || old.parts != new.parts || new.parts.iter().any(may_be_replaced)
    })
}

/// `exports` are all that the region has now, and `all` is every proposal that is being checked.
pub fn forecast(export: &AlteredExport, importers: &[Importer], exports: &[Export], all: &[&Proposal]) -> Vec<Outlook> {
    let can_go_first = |importer: &&Importer| {
        may_stop_importing(importer, export.name, all) && !needs_new_export(importer, export.proposal, exports, all)
    };
    let (may_stop, blocking): (Vec<&Importer>, Vec<&Importer>) = importers.iter().partition(can_go_first);
    let (root, shown) = (export.proposal.root.id(), Masked::new(export.name));
    let mut outlooks = Vec::new();
    let first: BTreeSet<&Masked> = may_stop.iter().map(|it| &it.root).filter(|it| **it != root.name()).collect();
    if !first.is_empty() {
        outlooks.push(Outlook::Note(format!(
            "Deploy {} before {root}, which can change or remove the export {shown} only once nothing imports it.",
            listed(first)
        )));
    }
    if !blocking.is_empty() {
        outlooks.push(Outlook::Finding(failure(export, &blocking)));
    }
    outlooks
}

/// True if the importer's own change set needs an export that `exporter` has yet to add. Each of the two then waits for
/// the other, as when an export is renamed in both at once.
fn needs_new_export(importer: &Importer, exporter: &Proposal, exports: &[Export], all: &[&Proposal]) -> bool {
    let mut added: BTreeSet<String> = exporter.after.exports().into_iter().flatten().filter_map(|it| it.name).collect();
    added.retain(|name| exports.iter().all(|export| export.name.expose() != name));
    let own = all.iter().find(|proposal| importer.name == proposal.stack().name());
    own.is_some_and(|own| export_missing::imports(own).iter().any(|(name, _)| added.contains(name)))
}

fn may_stop_importing(importer: &Importer, name: &str, all: &[&Proposal]) -> bool {
    if let Some(own) = all.iter().find(|proposal| importer.name == proposal.stack().name()) {
        let calls = own.after.imports().unwrap_or_default();
        return !calls.iter().any(|call| call.is_certain && call.name.as_deref() == Some(name));
    }
    let removes_a_stack = |change: &Change| change.resource_type == NESTED_STACK && change.effect == Effect::Removed;
    let mut deployment = all.iter().filter(|proposal| importer.root == proposal.root.id().name());
    deployment.any(|proposal| proposal.hides_changes(all) || proposal.changes().iter().any(removes_a_stack))
}

fn failure(AlteredExport { name, proposal, output, alteration }: &AlteredExport, importers: &[&Importer]) -> Forecast {
    let (shown, names) = (Masked::new(name), listed(importers.iter().map(|importer| &importer.name)));
    let what = match alteration {
        Alteration::Removed => format!("This change set removes or renames the export {shown}"),
        Alteration::NewValue => format!("This change set changes the value of the export {shown}"),
        Alteration::NewResource(change) => {
            format!("The new {} would change the value of the export {shown}", change.resource_type)
        }
    };
    let text = format!("{what}, which is imported by {names}. CloudFormation would refuse that, and roll back.");
    let reason = format!("Export {name} cannot be updated as it is in use by {names}");
    let mut failure = proposal.failure_of_output(output.unwrap_or_default(), &reason);
    let roots: BTreeSet<&Masked> = importers.iter().map(|importer| &importer.root).collect();
    failure.looked_up_mut().importers = roots.into_iter().cloned().collect();
    let steps = proposal.steps(&failure);
    match (alteration, output) {
        (Alteration::NewResource(change), _) => {
            Forecast::of(change, text, steps).at_property(change.always_forced_by.first().map(|property| &**property))
        }
        (_, Some(output)) => Forecast::of_output(output, text, steps),
        (_, None) => Forecast { about: None, property: None, text, steps },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forecast::tests::{FILTER, QUEUE, Scene, TABLE, export, outlooks, schemas};

    fn template(resource_type: &str, properties: &str, output: &str) -> String {
        format!(
            "Resources: {{Main: {{Type: {resource_type}, Properties: {{{properties}}}}}}}\nOutputs: {{Out: {{{output}}}}}"
        )
    }

    fn foreseen(proposal: &Proposal, importer: &str, root: &str, others: &[&Proposal]) -> String {
        let exports = [export("shop", "jobs", "old"), export("other", "theirs", "old")];
        let importers = [Importer { name: Masked::new(importer), root: Masked::new(root) }];
        let all = [&[proposal], others].concat();
        outlooks(altered(proposal, &exports, &schemas()).iter().flat_map(|it| forecast(it, &importers, &exports, &all)))
    }

    fn with_output(output: &str) -> Scene {
        Scene::new(&template(QUEUE, "", "Value: !Ref Main, Export: {Name: jobs}"), &template(QUEUE, "", output))
    }

    #[test]
    fn an_export_is_altered_only_if_its_name_or_its_value_is_known_to_change() {
        for (output, expected) in [
            ("Value: old", "Out: This change set removes or renames"),
            ("Value: old, Export: {Name: renamed}", "Out: This change set removes or renames"),
            ("Value: old, Export: {Name: jobs}, Condition: IsDev", "Out: This change set removes or renames"),
            ("Value: !Ref Stage, Export: {Name: jobs}", "Out: This change set changes the value"),
            ("Value: old, Export: {Name: jobs}", ""),
            ("Value: !GetAtt Main.Arn, Export: {Name: jobs}", ""),
            ("Value: '{{resolve:ssm:jobs}}', Export: {Name: jobs}", ""),
            ("Value: new, Export: {Name: !Ref Hidden}", ""),
            ("Value: new, Export: {Name: jobs}, Condition: IsHidden", ""),
            ("'Fn::Transform': {Name: Include}", ""),
        ] {
            let text = foreseen(&with_output(output).build(), "web", "web", &[]);
            assert!(text.starts_with(expected) && text.is_empty() == expected.is_empty(), "{output}: {text}");
        }
    }

    #[test]
    fn a_replacement_changes_only_the_id_and_the_arn_of_a_resource_with_no_fixed_name() {
        for (resource_type, name, value, is_changed) in [
            (QUEUE, "", "!Ref Main", true),
            (QUEUE, "", "!GetAtt [Main, Arn]", true),
            (QUEUE, "", "!Sub '${Main.Arn}/*'", true),
            (TABLE, "", "!Join ['', [a, !Ref Main]]", true),
            (QUEUE, "QueueName: jobs", "!Ref Main", false),
            (TABLE, "TableName: !Ref Hidden", "!Ref Main", false),
            (FILTER, "", "!Ref Main", false),
            (QUEUE, "", "!GetAtt Main.RoleArn", false),
            (QUEUE, "", "!Select [3, !Split [':', !GetAtt Main.Arn]]", false),
            (QUEUE, "", "!Sub ['${Main}', {Main: !Ref Hidden}]", false),
            (QUEUE, "", "!If [IsHidden, !Ref Main, old]", false),
        ] {
            let output = format!("Value: {value}, Export: {{Name: jobs}}");
            let [before, after] = [1, 2].map(|key| template(resource_type, &format!("Key: {key}, {name}"), &output));
            let text =
                foreseen(&Scene::new(&before, &after).replace("Main", resource_type, "Key").build(), "web", "web", &[]);
            assert_eq!(text.starts_with("Main/Key: The new AWS::"), is_changed, "{name} {value}");
        }
    }

    #[test]
    fn a_new_name_or_a_new_logical_id_changes_the_id_too() {
        let exports = |id: &str| format!("Outputs: {{Out: {{Value: !Ref {id}, Export: {{Name: jobs}}}}}}");
        let template =
            |id: &str, rest: &str| format!("Resources: {{{id}: {{Properties: {{{rest}}}}}}}\n{}", exports(id));
        let is_problem = |scene: Scene| !foreseen(&scene.build(), "web", "web", &[]).is_empty();
        let renamed = |name: &str| {
            let after = template("Main", &format!("TableName: {name}"));
            Scene::new(&template("Main", "TableName: a"), &after).replace("Main", TABLE, "TableName")
        };
        assert!(is_problem(renamed("b")) && !is_problem(renamed("A")));
        let added = || Scene::new(&template("Old", ""), &template("New", "")).change("New", QUEUE, Effect::Added);
        assert!(is_problem(added().change("Old", QUEUE, Effect::Removed)) && !is_problem(added()));
    }

    #[test]
    fn an_export_whose_name_was_worked_out_wrongly_is_not_taken_for_removed() {
        let both = template(QUEUE, "", "Value: old, Export: {Name: misspelt}");
        assert_eq!(foreseen(&Scene::new(&both, &both).build(), "web", "web", &[]), "");
    }

    #[test]
    fn an_export_is_unaffected_only_if_it_and_its_resource_stay() {
        let same = || with_output("Value: !Ref Main, Export: {Name: jobs}");
        assert!(!may_alter(&same().change("Main", QUEUE, Effect::Modified).build(), "jobs"));
        assert!(may_alter(&same().change("Main", QUEUE, Effect::MaybeReplaced).build(), "jobs"));
        assert!(may_alter(&with_output("Value: !GetAtt Main.Arn, Export: {Name: jobs}").build(), "jobs"));
    }

    #[test]
    fn an_importer_whose_own_change_set_may_stop_importing_is_only_a_matter_of_order() {
        let removes = with_output("Value: old").build();
        let web = |value: &str| Scene::of_resource(QUEUE, "", &format!("Key: {value}"));
        let text = foreseen(&removes, "web-Api", "web", &[]);
        assert!(text.contains("imported by web-Api") && text.contains("First deploy web without the import of jobs"));
        assert!(
            foreseen(&removes, "web", "web", &[&web("!ImportValue jobs").of_stack("web").build()]).starts_with("Out")
        );
        let order = "Deploy web before shop, which can change or remove the export jobs only once nothing imports it.";
        assert_eq!(foreseen(&removes, "web", "web", &[&web("old").of_stack("web").build()]), order);
        let hides = web("old").change("Api", NESTED_STACK, Effect::Modified).of_stack("web").build();
        assert_eq!(foreseen(&removes, "web-Api", "web", &[&hides]), order);
        assert_eq!(foreseen(&removes, "Api", "shop", &[&web("old").nested_as("Api").build()]), "");
    }
}
