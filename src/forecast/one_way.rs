//! Foresees that a rollback would stick on a change that cannot be undone. `catalogue/one-way.toml` lists them.

use std::collections::BTreeSet;

use chrono::NaiveDate;

use super::{Forecast, Proposal};
use crate::advice::Step;
use crate::catalogue::{OneWay, one_way_changes};
use crate::model::Change;
use crate::template::Evaluated;

/// `all` is every proposal that is being checked.
pub fn forecast(proposal: &Proposal, all: &[&Proposal], today: NaiveDate) -> Vec<Forecast> {
    // A replacement leaves the old resource as it is until the update has succeeded.
    let in_place = proposal.changes().iter().filter(|change| change.may_be_in_place());
    let of_entry = |change: &Change, entry: &'static OneWay| {
        let Irreversible { property, what, fix } = irreversible(proposal, change, entry, today)?;
        let text = format!(
            "If anything else in this deployment fails, the rollback will stick here. {what}, and {}.",
            entry.why
        );
        proposal
            .has_other_changes(change, all)
            .then(|| Forecast::of(change, text, vec![Step::safe(fix)]).at_property(Some(property)))
    };
    in_place.flat_map(|change| one_way_changes().iter().filter_map(|entry| of_entry(change, entry))).collect()
}

struct Irreversible {
    property: &'static str,
    what: String,
    fix: String,
}

fn irreversible(
    proposal: &Proposal,
    change: &Change,
    entry: &'static OneWay,
    today: NaiveDate,
) -> Option<Irreversible> {
    let id = &change.logical_id;
    let by_itself = |property: &'static str, what: String| {
        let fix =
            format!("Deploy the change to {property} of {id} by itself, and the other changes before or after it.");
        Irreversible { property, what, fix }
    };
    if let Some(property) = entry.grows.get(&*change.resource_type) {
        let [before, after] = proposal.values(change, property);
        let is_raised = in_natural_order(after.text()?) > in_natural_order(before.text()?);
        return is_raised.then(|| by_itself(property, format!("The update raises its {property}")));
    }
    if let Some(property) = entry.gains.get(&*change.resource_type) {
        let [before, after] = proposal.values(change, property);
        let has_gained = !item_names(&after)?.is_subset(&item_names(&before)?);
        return has_gained.then(|| by_itself(property, format!("The update adds to its {property}")));
    }
    let retired = entry.retired.as_ref().filter(|retired| change.resource_type == &*retired.resource_type)?;
    let property = &retired.property;
    let [before, after] = proposal.values(change, property);
    let deployed = before.text().filter(|value| retired.includes(value, today) && change.is_definite)?;
    let what = format!("It would deploy the {property} {deployed} again");
    if after.text().is_some_and(|value| retired.includes(value, today)) {
        let fix = format!(
            "Give {id} a supported {property} first, in a deployment by itself. Until then, its own update can \
             fail too."
        );
        return Some(Irreversible { property, what, fix });
    }
    Some(by_itself(property, what))
}

/// Returns a key that sorts `15.7` before `15.10`, and `Elasticsearch_7.10` before `OpenSearch_1.3`.
fn in_natural_order(version: &str) -> Vec<Result<u64, &str>> {
    version.split(['.', '_', '-']).map(|part| part.parse().map_err(|_| part)).collect()
}

fn item_names(list: &Evaluated) -> Option<BTreeSet<&str>> {
    list.items()?.iter().map(|item| item.field("Name").text()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forecast::tests::{QUEUE, Scene, described};
    use crate::model::{Effect, NESTED_STACK};

    const DATABASE: &str = "AWS::RDS::DBInstance";
    const FUNCTION: &str = "AWS::Lambda::Function";

    fn alone(resource_type: &str, before: &str, after: &str) -> Scene {
        Scene::of_resource(resource_type, before, after).change("Main", resource_type, Effect::Modified)
    }

    fn foreseen_on(scene: Scene, others: &[&Proposal], today: &str) -> String {
        let proposal = scene.build();
        described(forecast(&proposal, &[&[&proposal], others].concat(), today.parse().unwrap()))
    }

    #[test]
    fn only_a_change_that_cannot_be_undone_is_warned_of() {
        let (pool, domain) = ("AWS::Cognito::UserPool", "AWS::OpenSearchService::Domain");
        for (resource_type, before, after, expected) in [
            (DATABASE, "EngineVersion: '15.7'", "EngineVersion: '15.10'", "raises its EngineVersion"),
            (DATABASE, "EngineVersion: '16.3'", "EngineVersion: '15.7'", ""),
            (DATABASE, "EngineVersion: '15.7'", "EngineVersion: !Ref Hidden", ""),
            (DATABASE, "AllocatedStorage: '40'", "AllocatedStorage: 100", "storage cannot shrink"),
            (DATABASE, "AllocatedStorage: '40'", "AllocatedStorage: 40, Iops: 1", ""),
            (domain, "EngineVersion: Elasticsearch_7.10", "EngineVersion: OpenSearch_1.3", "raises"),
            ("Custom::AWSCDK-EKS-Cluster", "Config: {version: '1.29'}", "Config: {version: '1.30'}", "EKS cluster"),
            (pool, "", "Schema: [{Name: plan}]", "adds to its Schema"),
            (pool, "Schema: [{Name: a}, {Name: b}]", "Schema: [{Name: b}, {Name: a}]", ""),
            (FUNCTION, "Runtime: nodejs12.x", "Runtime: nodejs22.x", "Deploy the change to Runtime of Main by itself"),
            (FUNCTION, "Runtime: nodejs12.x", "Runtime: nodejs12.x", "Give Main a supported Runtime first"),
            (FUNCTION, "Runtime: nodejs20.x", "Runtime: nodejs22.x", ""),
        ] {
            let scene = alone(resource_type, before, after).change("Jobs", QUEUE, Effect::Added);
            let text = foreseen_on(scene, &[], "2026-01-01");
            assert!(text.contains(expected) && text.is_empty() == expected.is_empty(), "{after}: {text}");
        }
    }

    #[test]
    fn a_runtime_is_retired_from_its_date_on() {
        let scene =
            || alone(FUNCTION, "Runtime: nodejs12.x", "Runtime: nodejs22.x").change("Jobs", QUEUE, Effect::Added);
        assert_eq!(foreseen_on(scene(), &[], "2023-04-29"), "");
        assert_ne!(foreseen_on(scene(), &[], "2023-04-30"), "");
    }

    #[test]
    fn a_change_that_is_deployed_by_itself_is_not_warned_of() {
        let upgrade = || alone(DATABASE, "EngineVersion: '15.7'", "EngineVersion: '16.3'");
        let is_warned = |scene, others: &[&Proposal]| !foreseen_on(scene, others, "2026-01-01").is_empty();
        assert!(!is_warned(upgrade(), &[]));
        assert!(!is_warned(upgrade().change("Old", QUEUE, Effect::Removed), &[]));
        assert!(!is_warned(upgrade().change("CDKMetadata", "AWS::CDK::Metadata", Effect::Modified), &[]));
        assert!(!is_warned(upgrade().change("Jobs", QUEUE, Effect::Modified).with(|it| it.is_definite = false), &[]));
        assert!(!is_warned(
            upgrade().with(|it| it.effect = Effect::Replaced).change("Jobs", QUEUE, Effect::Added),
            &[]
        ));

        let adds = || Scene::new("", "").change("Jobs", QUEUE, Effect::Added);
        let parent = || upgrade().change("Api", NESTED_STACK, Effect::Modified);
        assert!(!is_warned(upgrade(), &[&adds().of_stack("other").build()]));
        assert!(!is_warned(parent(), &[&Scene::new("", "").nested_as("Api").build()]));
        assert!(is_warned(parent(), &[&adds().nested_as("Api").build()]));
        assert!(is_warned(parent(), &[]));
    }
}
