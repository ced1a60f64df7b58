//! Foresees that a resource cannot be replaced, because the new one would have the old one's name.

use super::names::{deployed_name, name_in};
use super::{Forecast, Proposal, SchemasByType};
use crate::model::Change;
use crate::text::{Masked, listed};

pub fn forecast(proposal: &Proposal, schemas: &SchemasByType) -> Vec<Forecast> {
    let of_change = |change: &Change| {
        let schema = schemas.get(&change.resource_type).filter(|schema| !schema.deletes_first())?;
        let name = name_in(&proposal.after, change, schema)?;
        if !proposal.surely_replaces(change) || deployed_name(proposal, change, schema)? != name {
            return None;
        }
        let paths = schema.name_paths()?;
        let forcing: Vec<&Masked> = change.always_forced_by.iter().filter(|it| !paths.contains(&&***it)).collect();
        // If only the name's expression changed, and it gives the same name, the deployment may replace nothing.
        if forcing.is_empty() && !change.always_forced_by.is_empty() {
            return None;
        }
        let because = if forcing.is_empty() { String::new() } else { format!(" because of {}", listed(&forcing)) };
        let text = format!(
            "This {} needs replacing{because}, and that would fail. CloudFormation creates the new one before it \
             deletes the old one, and both would have the name {}.",
            change.resource_type,
            Masked::new(&name)
        );
        let reason = format!(
            "CloudFormation cannot update a stack when a custom-named resource requires replacing. Rename {name} and \
             update the stack again."
        );
        let steps = proposal.steps(&proposal.failure(change, &reason));
        Some(Forecast::of(change, text, steps).at_property(forcing.first().map(|it| &***it)))
    };
    proposal.changes().iter().filter_map(of_change).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forecast::tests::{FILTER, Scene, TABLE, described, schemas};
    use crate::model::Effect;

    fn scene(resource_type: &str, before: &str, after: &str) -> Scene {
        Scene::of_resource(resource_type, before, after).replace("Main", resource_type, "Key")
    }

    fn foreseen(scene: Scene) -> String {
        described(forecast(&scene.build(), &schemas()))
    }

    #[test]
    fn a_replacement_fails_only_if_the_name_is_known_to_stay() {
        let text = foreseen(scene(TABLE, "TableName: a, Key: 1", "TableName: a, Key: 2"));
        assert!(text.starts_with("Main/Key: This AWS::DynamoDB::Table needs replacing because of Key"), "{text}");
        assert!(text.contains("give Main a new name in the same deployment"), "{text}");
        for (before, after) in [
            ("TableName: a, Key: 1", "TableName: b, Key: 2"),
            ("TableName: a, Key: 1", "Key: 2"),
            ("Key: 1", "Key: 2"),
            ("TableName: !Ref Hidden, Key: 1", "TableName: !Ref Hidden, Key: 2"),
            ("TableName: a, Key: 1", "TableName: a, Key: !Join ['', ['1']]"),
        ] {
            assert_eq!(foreseen(scene(TABLE, before, after)), "", "{after}");
        }
    }

    #[test]
    fn the_physical_id_stands_in_for_a_deployed_name_that_is_unknown() {
        let named = |id: &str| {
            let scene = scene(TABLE, "TableName: !ImportValue name, Key: 1", "TableName: a, Key: 2");
            scene.with(|change| change.physical_id = Some(id.into()))
        };
        assert!(foreseen(named("a")).contains("both would have the name a."));
        assert_eq!(foreseen(named("b")), "");
        assert_eq!(
            foreseen(named("a").with(|change| change.always_forced_by = [Masked::name("TableName")].into())),
            ""
        );
    }

    #[test]
    fn a_replacement_that_is_doubtful_or_deletes_first_raises_nothing() {
        let maybe = scene(TABLE, "TableName: a, Key: 1", "TableName: a, Key: 2");
        assert_eq!(foreseen(maybe.with(|change| change.effect = Effect::MaybeReplaced)), "");
        let passed_down = || scene(TABLE, "TableName: a, Key: !Ref Hidden", "TableName: a, Key: !Ref Hidden");
        assert_ne!(foreseen(passed_down()), "");
        assert_eq!(foreseen(passed_down().nested_as("Data")), "");
        let may_force =
            scene(TABLE, "TableName: a, Key: !Ref Hidden, Zones: 1", "TableName: a, Key: !Ref Other, Zones: 2");
        let may_force = may_force.with(|change| change.forced_by.extend([Masked::name("Zones")]));
        assert_eq!(foreseen(may_force.nested_as("Data")), "");
        assert_ne!(foreseen(scene(TABLE, "TableName: a, Key: 1", "TableName: a, Key: 2").nested_as("Data")), "");
        let name = "FilterName: a, LogGroupName: b";
        assert_eq!(foreseen(scene(FILTER, &format!("{name}, Key: 1"), &format!("{name}, Key: 2"))), "");
    }
}
