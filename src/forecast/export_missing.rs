//! Foresees that a template imports an export that nothing exports.

use std::collections::BTreeSet;

use super::{Forecast, Outlook, Proposal, export_in_use};
use crate::model::{Effect, Export};
use crate::template::ImportCall;
use crate::text::Masked;

/// Returns the imports that the deployment is certain to resolve, each with its name.
pub fn imports(proposal: &Proposal) -> Vec<(String, ImportCall<'_>)> {
    let is_resolved = |call: &ImportCall| {
        let is_changed = || proposal.change_to(call.logical_id).is_some_and(|it| it.effect != Effect::Removed);
        call.is_certain && (call.is_in_output || (call.property.is_some() && is_changed()))
    };
    let calls = proposal.after.imports().into_iter().flatten().filter(is_resolved);
    calls.filter_map(|call| Some((call.name.clone()?, call))).collect()
}

/// `exports` are all that the region has now, and `all` is every proposal that is being checked.
pub fn forecast(proposal: &Proposal, exports: &[Export], all: &[&Proposal]) -> Vec<Outlook> {
    let mut reported = BTreeSet::new();
    let mut outlooks = Vec::new();
    // If the stack imports the export already, the exporter cannot remove it, and gets `export-in-use` instead.
    let deployed = proposal.before.imports().unwrap_or_default();
    let is_new = |name: &str| deployed.iter().all(|call| call.name.as_deref().is_some_and(|old| old != name));
    let is_removed_by_another_deployment = |export: &Export| {
        let mut exporter =
            all.iter().filter(|other| *other.stack() == export.stack && !other.is_deployed_with(proposal));
        exporter.any(|exporter| export_in_use::removed(exporter, exports).any(|name| name == export.name.expose()))
    };
    for (name, call) in imports(proposal) {
        let why = match exports.iter().find(|export| export.name.expose() == name) {
            None => "which no stack in this account and region exports, so the deployment would fail".to_owned(),
            Some(export) if is_new(&name) && is_removed_by_another_deployment(export) => {
                format!("which the change set of {} removes, so whichever is deployed second would fail", export.stack)
            }
            Some(_) => continue,
        };
        if reported.insert(name.clone()) {
            outlooks.extend(outlook(proposal, &name, &call, &why, all));
        }
    }
    outlooks
}

/// `why` is the clause that says why the export is missing.
fn outlook(proposal: &Proposal, name: &str, call: &ImportCall, why: &str, all: &[&Proposal]) -> Option<Outlook> {
    let shown = Masked::new(name);
    let mut may_be_added = false;
    for other in all {
        may_be_added |= other.hides_changes(all);
        if other.stack() == proposal.stack() {
            continue;
        }
        let exports = other.after.exports();
        may_be_added |= exports.as_ref().is_none_or(|exports| exports.iter().any(|export| export.name.is_none()));
        if exports.iter().flatten().any(|export| export.name.as_deref() == Some(name)) {
            // Within one deployment, the parent's template sets the order.
            let (first, second) = (other.root.id(), proposal.root.id());
            let order = format!("Deploy {first} before {second}, which imports its new export {shown}.");
            return (first != second).then_some(Outlook::Note(order));
        }
    }
    if may_be_added {
        let note = format!(
            "Nothing exports {shown} yet. The deployment will fail unless a change that could not be read adds it."
        );
        return Some(Outlook::Note(note));
    }
    let importer = if call.is_in_output { "output" } else { "resource" };
    let text = format!("This {importer} imports {shown}, {why}.");
    let reason = format!("No export named {name} found");
    let steps = proposal.steps(&proposal.failure_of_output(call.logical_id, &reason));
    Some(Outlook::Finding(if call.is_in_output {
        Forecast::of_output(call.logical_id, text, steps)
    } else {
        Forecast::of(proposal.change_to(call.logical_id)?, text, steps).at_property(call.property)
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forecast::tests::{QUEUE, Scene, export, outlooks};
    use crate::model::NESTED_STACK;

    fn imports(value: &str) -> Scene {
        Scene::of_resource(QUEUE, "", &format!("Key: {value}")).change("Main", QUEUE, Effect::Added)
    }

    fn foreseen(proposal: &Proposal, others: &[&Proposal]) -> String {
        outlooks(forecast(proposal, &[export("net", "prod-Vpc", "x")], &[&[proposal], others].concat()))
    }

    #[test]
    fn an_import_is_missing_only_if_it_is_certain_to_be_made() {
        for (value, is_missing) in [
            ("!ImportValue gone", true),
            ("{'Fn::ImportValue': !Sub '${Stage}-gone'}", true),
            ("!Select [0, !Split [',', !ImportValue gone]]", true),
            ("[{Deep: !If [IsProd, !ImportValue gone, a]}]", true),
            ("{'Fn::ImportValue': !Sub '${Stage}-Vpc'}", false),
            ("{'Fn::ImportValue': !Sub '${Hidden}-gone'}", false),
            ("{'Fn::ImportValue': !GetAtt Other.Name}", false),
            ("!If [IsProd, a, !ImportValue gone]", false),
            ("!If [IsHidden, !ImportValue gone, a]", false),
            ("!Select [0, [a, !ImportValue gone]]", false),
            ("{ImportValue: gone}", false),
        ] {
            assert_eq!(
                foreseen(&imports(value).build(), &[]).starts_with("Main/Key: This resource imports"),
                is_missing,
                "{value}"
            );
        }
        let twice = foreseen(&imports("[!ImportValue gone, !ImportValue gone]").build(), &[]);
        assert_eq!(twice.matches("Deploy the stack that exports gone in this account and region first.").count(), 1);
    }

    #[test]
    fn an_output_imports_only_if_its_condition_holds() {
        let with = |condition: &str| {
            let template = format!("Resources: {{}}\nOutputs: {{Out: {{Value: !ImportValue gone, {condition}}}}}");
            foreseen(&Scene::new("", &template).build(), &[])
        };
        assert!(with("Condition: IsProd").starts_with("Out: This output imports gone"));
        assert_eq!([with("Condition: IsDev"), with("Condition: IsHidden")], ["", ""]);
    }

    #[test]
    fn a_new_import_of_an_export_that_another_change_set_removes_is_missing() {
        let removes = Scene::new("", "").of_stack("net").build();
        let text = foreseen(&imports("!ImportValue prod-Vpc").build(), &[&removes]);
        assert!(text.contains("which the change set of net removes, so whichever"), "{text}");
        let as_before = Scene::of_resource(QUEUE, "Key: !ImportValue prod-Vpc", "Key: !ImportValue prod-Vpc");
        assert_eq!(foreseen(&as_before.change("Main", QUEUE, Effect::Modified).build(), &[&removes]), "");
    }

    #[test]
    fn an_export_that_is_or_may_be_on_its_way_is_not_missing() {
        let exports =
            |name: &str| Scene::new("", &format!("Resources: {{}}\nOutputs: {{A: {{Export: {{Name: {name}}}}}}}"));
        let importer = imports("!ImportValue new").build();
        let beside = |scene: Scene| foreseen(&importer, &[&scene.build()]);
        assert_eq!(beside(exports("new").of_stack("net")), "Deploy net before shop, which imports its new export new.");
        assert_eq!(beside(exports("new").nested_as("Net")), "");
        assert!(beside(exports("!Ref Hidden").of_stack("net")).starts_with("Nothing exports new yet."));
        assert!(beside(exports("other").of_stack("net")).starts_with("Main"));

        let parent = imports("!ImportValue new").change("Net", NESTED_STACK, Effect::Added).build();
        assert!(foreseen(&parent, &[]).starts_with("Nothing exports new yet."));
        assert!(foreseen(&parent, &[&exports("other").nested_as("Net").build()]).starts_with("Main"));
    }
}
