//! Foresees that an update fails for adding or removing more than one of a table's global secondary indexes.

use std::collections::{BTreeMap, BTreeSet};

use super::{Forecast, Proposal};
use crate::model::{Change, Effect};
use crate::template::Evaluator;
use crate::text::{Masked, joined, listed};

const TABLES: [&str; 2] = ["AWS::DynamoDB::Table", "AWS::DynamoDB::GlobalTable"];
const INDEXES: &str = "GlobalSecondaryIndexes";
const ATTRIBUTES: &str = "AttributeDefinitions";

pub fn forecast(proposal: &Proposal) -> Vec<Forecast> {
    // A drift-aware change set starts from the live table, which may have some of the new indexes already.
    if proposal.change_set.reverts_drift {
        return Vec::new();
    }
    let of_change = |change: &Change| {
        let (before, after) = (index_names(&proposal.before, change)?, index_names(&proposal.after, change)?);
        if before.symmetric_difference(&after).count() <= 1 || !is_in_place(proposal, change) {
            return None;
        }
        let differences = [("adds", &after - &before), ("removes", &before - &after)];
        let differences = differences.iter().filter(|(_, names)| !names.is_empty());
        let text = format!(
            "The update would fail, because DynamoDB adds or removes only one global secondary index at a time. This \
             change set {}.",
            joined(
                differences.map(|(verb, names)| format!("{verb} {}", listed(names.iter().map(|it| Masked::new(it))))),
                ", and "
            )
        );
        let reason = "Cannot perform more than one GSI creation or deletion in a single update";
        Some(Forecast::of(change, text, proposal.steps(&proposal.failure(change, reason))).at_property(Some(INDEXES)))
    };
    proposal.changes().iter().filter(|change| TABLES.contains(&&*change.resource_type)).filter_map(of_change).collect()
}

/// Returns `None` unless every index's name is known.
fn index_names(template: &Evaluator, change: &Change) -> Option<BTreeSet<String>> {
    let indexes = template.property(&change.logical_id, INDEXES);
    indexes.items()?.iter().map(|index| index.field("IndexName").text().map(str::to_owned)).collect()
}

/// A new index usually needs a new attribute, and a change set can call any change to the attributes a conditional
/// replacement. The table is replaced only if an existing attribute changes its type.
fn is_in_place(proposal: &Proposal, change: &Change) -> bool {
    let types = |template: &Evaluator| -> Option<BTreeMap<String, String>> {
        let attributes = template.property(&change.logical_id, ATTRIBUTES);
        let pairs = attributes.items()?.iter().map(|attribute| {
            Some((
                attribute.field("AttributeName").text()?.to_owned(),
                attribute.field("AttributeType").text()?.to_owned(),
            ))
        });
        pairs.collect()
    };
    let keeps_types = || {
        types(&proposal.before).zip(types(&proposal.after)).is_some_and(|(before, after)| {
            before.iter().all(|(name, old)| after.get(name).is_none_or(|new| new == old))
        })
    };
    let is_only_attributes = change.forced_by.len() == 1 && change.forced_by.iter().all(|it| *it == ATTRIBUTES);
    change.effect == Effect::Modified || (change.effect == Effect::MaybeReplaced && is_only_attributes && keeps_types())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forecast::tests::{Scene, TABLE, described};

    fn scene(before: &str, after: &str) -> Scene {
        let [before, after] = [before, after].map(|indexes| format!("{INDEXES}: {indexes}"));
        Scene::of_resource(TABLE, &before, &after).change("Main", TABLE, Effect::Modified)
    }

    #[test]
    fn additions_and_removals_that_are_certain_are_counted_together() {
        let one = "[{IndexName: a}]";
        for (before, after, expected) in [
            (one, "[{IndexName: b}]", "adds b, and removes a."),
            ("!Ref AWS::NoValue", "[{IndexName: a}, !If [IsProd, {IndexName: b}, !Ref AWS::NoValue]]", "adds a and b."),
            ("[{IndexName: a}, {IndexName: b}]", "[]", "removes a and b."),
            (one, "[{IndexName: b}, {IndexName: a}]", ""),
            (one, "[{IndexName: a}, {IndexName: b}, !If [IsDev, {IndexName: c}, !Ref AWS::NoValue]]", ""),
            (one, "[{IndexName: !Ref Hidden}, {IndexName: b}]", ""),
            ("!If [IsHidden, [], []]", "[{IndexName: a}, {IndexName: b}]", ""),
        ] {
            let text = described(forecast(&scene(before, after).build()));
            assert!(text.contains(expected) && text.is_empty() == expected.is_empty(), "{after}: {text}");
            assert!(text.is_empty() || text.contains("Add one global secondary index in each deployment"));
        }
    }

    #[test]
    fn a_table_that_may_be_replaced_raises_nothing_unless_it_only_gains_attributes() {
        let with = |effect: Effect, forced_by: &str, id_type: &str| {
            let attributes = |id_type: &str, more: &str| {
                format!("{ATTRIBUTES}: [{{AttributeName: id, AttributeType: {id_type}}}, {more}]")
            };
            let before = format!("[], {}", attributes("S", ""));
            let after = format!(
                "[{{IndexName: a}}, {{IndexName: b}}], {}",
                attributes(id_type, "{AttributeName: a, AttributeType: N}")
            );
            let forced_by = [Masked::name(forced_by)].into();
            forecast(&scene(&before, &after).with(|it| (it.effect, it.forced_by) = (effect, forced_by)).build()).len()
        };
        assert_eq!(with(Effect::MaybeReplaced, ATTRIBUTES, "S"), 1);
        assert_eq!(with(Effect::MaybeReplaced, ATTRIBUTES, "B"), 0);
        assert_eq!(with(Effect::MaybeReplaced, "KeySchema", "S"), 0);
        assert_eq!(with(Effect::Replaced, ATTRIBUTES, "S"), 0);
    }
}
