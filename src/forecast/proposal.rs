//! Defines what a deployment would do to one stack, which is what every forecast starts from.

use std::collections::BTreeSet;

use super::inverses::may_have_inverses;
use crate::advice::{self, Step};
use crate::diagnosis::Failure;
use crate::model::{Change, ChangeSet, Effect, NESTED_STACK, OUTPUT, Stack, StackId, StackInputs, has_useful_schema};
use crate::template::{Evaluated, Evaluator};
use crate::text::Masked;

/// The CDK adds this resource to every stack. It changes with most deployments, and cannot fail.
const CDK_METADATA: &str = "AWS::CDK::Metadata";
/// These types deploy other stacks, and no change set shows what changes in those.
const DEPLOYS_STACKS: [&str; 2] =
    ["AWS::CloudFormation::StackSet", "AWS::ServiceCatalog::CloudFormationProvisionedProduct"];

/// One stack's change set, with the two templates that it lies between. A deployment has one for its root stack, and
/// one for each nested stack that has a change set.
pub struct Proposal {
    pub root: Stack,
    /// The logical ids of the nested stacks that lead from the root stack to this stack.
    pub path: Vec<Masked>,
    pub change_set: ChangeSet,
    pub before: Evaluator,
    pub after: Evaluator,
    /// The keys of the stack's own tags now, or `None` if they could not be read.
    pub tag_keys_before: Option<BTreeSet<String>>,
}

impl Proposal {
    pub fn stack(&self) -> &StackId {
        &self.change_set.summary.stack
    }

    pub fn changes(&self) -> &[Change] {
        &self.change_set.changes
    }

    pub fn change_to(&self, logical_id: &str) -> Option<&Change> {
        self.changes().iter().find(|change| change.logical_id == logical_id)
    }

    /// Returns the property's value in the deployed template, and then its value in the proposed one.
    pub fn values(&self, change: &Change, property: &str) -> [Evaluated; 2] {
        [&self.before, &self.after].map(|template| template.property(&change.logical_id, property))
    }

    /// Marks each change as definite if the templates show that its properties differ. A change set does not call a
    /// change definite if the property also depends on another resource.
    pub fn with_definite_changes(mut self) -> Self {
        for change in self.change_set.changes.iter_mut().filter(|change| !change.is_definite) {
            change.is_definite = properties_differ(&self.before, &self.after, change);
        }
        self
    }

    /// Drops each parameter of a nested change set whose value this stack's template does not confirm. What a parent
    /// takes from another resource is not resolved until the deployment.
    pub fn confirm_parameters(&self, nested_stack: &str, child: &mut StackInputs) {
        let passed = self.after.property(nested_stack, "Parameters");
        child.parameters.retain(|name, value| match passed.field(name) {
            Evaluated::Absent => true,
            passed => value.given.as_ref().is_some_and(|given| passed.text() == Some(given.expose())),
        });
    }

    /// Returns the types whose schemas the forecasts need.
    pub fn types_to_look_up(&self) -> impl Iterator<Item = &Masked> {
        let needs_schema = |change: &&Change| {
            let has_schema = has_useful_schema(&change.resource_type) && change.resource_type != CDK_METADATA;
            let is_created = matches!(change.effect, Effect::Added | Effect::Replaced);
            has_schema && (is_created || (change.may_be_in_place() && may_have_inverses(self, change)))
        };
        self.changes().iter().filter(needs_schema).map(|change| &change.resource_type)
    }

    pub fn is_deployed_with(&self, other: &Self) -> bool {
        self.root.id() == other.root.id()
    }

    /// True if the change set says that the resource is replaced, and the templates give no reason to doubt that. A
    /// nested change set cannot resolve what its parent passes down, and can list such a value as changed. So there the
    /// templates must confirm the change.
    pub fn surely_replaces(&self, change: &Change) -> bool {
        let really_changes = |property: &Masked| {
            let [before, after] = self.values(change, property);
            before.equals(&after).map_or(self.path.is_empty(), |is_equal| !is_equal)
        };
        let names_no_property = change.forced_by.is_empty() && self.path.is_empty();
        change.effect == Effect::Replaced && (names_no_property || change.always_forced_by.iter().any(really_changes))
    }

    /// True if a property or a tag of the resource is certain to change. As in `surely_replaces`, the templates must
    /// confirm what a nested change set says.
    pub fn surely_updates(&self, change: &Change) -> bool {
        if self.path.is_empty() { change.is_definite } else { properties_differ(&self.before, &self.after, change) }
    }

    /// True if this proposal changes another stack that has no proposal in `all`. Those changes are unknown.
    pub fn hides_changes(&self, all: &[&Self]) -> bool {
        let has_proposal = |change: &Change| {
            all.iter().any(|child| {
                child.is_deployed_with(self) && child.path.split_last() == Some((&change.logical_id, &self.path[..]))
            })
        };
        self.changes().iter().filter(|change| change.effect != Effect::Removed).any(|change| {
            DEPLOYS_STACKS.contains(&&*change.resource_type)
                || (change.resource_type == NESTED_STACK && !has_proposal(change))
        })
    }

    /// True if the deployment has another change that could fail and roll this one back. A removal does not count,
    /// because it happens after the update has succeeded. Nor does a resource that is listed only for referring to a
    /// changed one, because the user cannot deploy it separately.
    pub fn has_other_changes(&self, change: &Change, all: &[&Self]) -> bool {
        let is_other = |proposal: &Self, other: &Change| {
            (proposal.stack(), &other.logical_id) != (self.stack(), &change.logical_id)
                && other.resource_type != CDK_METADATA
                && other.resource_type != NESTED_STACK
                && (other.effect == Effect::Added || (other.is_update() && other.is_definite))
        };
        let mut deployment = all.iter().filter(|proposal| proposal.is_deployed_with(self));
        deployment.any(|it| it.changes().iter().any(|other| is_other(it, other)) || it.hides_changes(all))
    }

    /// Returns the failure that `change` would end in. `reason` is in the words that CloudFormation would use.
    pub(super) fn failure(&self, change: &Change, reason: &str) -> Failure {
        Failure::foreseen(self.stack(), change, reason)
    }

    pub(super) fn failure_of_output(&self, logical_id: &str, reason: &str) -> Failure {
        self.failure(&Change::new(logical_id, OUTPUT, Effect::Modified), reason)
    }

    /// Returns the steps that `diagnose` would give for the failure.
    pub(super) fn steps(&self, failure: &Failure) -> Vec<Step> {
        advice::for_foreseen(&self.root, failure)
    }
}

fn properties_differ(before: &Evaluator, after: &Evaluator, change: &Change) -> bool {
    before.properties(&change.logical_id).equals(&after.properties(&change.logical_id)) == Some(false)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forecast::tests::{QUEUE, Scene};
    use crate::model::ParameterValue;

    #[test]
    fn a_change_is_definite_if_any_property_is_known_to_differ() {
        for (after, is_definite) in [("A: !GetAtt B.Arn, C: 2", true), ("A: !GetAtt B.Name, C: 1", false)] {
            let scene =
                Scene::of_resource(QUEUE, "A: !GetAtt B.Arn, C: 1", after).change("Main", QUEUE, Effect::Modified);
            let proposal = scene.with(|change| change.is_definite = false).build().with_definite_changes();
            assert_eq!(proposal.changes()[0].is_definite, is_definite, "{after}");
        }
    }

    #[test]
    fn a_nested_stack_keeps_only_the_parameters_that_its_parent_confirms_or_leaves_to_their_default() {
        let passed = "Parameters: {Same: !Ref Stage, Stale: new, Later: !GetAtt Net.Outputs.Name, Secret: !Ref Hidden}";
        let value = |name: &str| (name.to_owned(), ParameterValue { given: Some("prod".into()), resolved: None });
        let parameters = ["Default", "Same", "Stale", "Later", "Secret"].map(value).into();
        let mut inputs = StackInputs { parameters, ..StackInputs::default() };
        Scene::of_resource(NESTED_STACK, "", passed).build().confirm_parameters("Main", &mut inputs);
        assert_eq!(inputs.parameters.keys().collect::<Vec<_>>(), ["Default", "Same"]);
    }
}
