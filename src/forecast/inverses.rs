//! Finds the IAM action that a change needs, and the one that would undo it. A schema lists every action that a type's
//! handlers may ever call, which is far more than one change needs.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde::Deserialize;

use super::Proposal;
use crate::data;
use crate::model::{Change, Effect, Schema};
use crate::template::{Declared, Evaluated};
use crate::text::Masked;

const CREATING: [&str; 7] = ["Create", "Put", "Add", "Register", "Run", "Publish", "Request"];
const DELETING: [&str; 4] = ["Delete", "Remove", "Deregister", "Terminate"];
/// How services begin the names of their actions that tag and untag.
const TAGGING: [(&str, &str); 3] = [("Tag", "Untag"), ("AddTags", "RemoveTags"), ("CreateTags", "DeleteTags")];
const TAGS: &str = "Tags";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct InversesFile {
    properties: Vec<PairedProperty>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PairedProperty {
    #[serde(rename = "type")]
    resource_type: String,
    name: String,
    key: Option<String>,
    adds: String,
    removes: String,
}

static KNOWN: LazyLock<InversesFile> = LazyLock::new(|| data::parsed!("src/forecast/inverses.toml"));

pub struct Inverse {
    pub makes: Masked,
    pub undoes: Masked,
    /// The property that is changed. It is `None` if the resource is created.
    pub property: Option<&'static str>,
}

pub fn inverses(proposal: &Proposal, change: &Change, schema: &Schema) -> Vec<Inverse> {
    if change.effect == Effect::Added || proposal.surely_replaces(change) {
        let is_deleted = proposal.after.template.get(&change.logical_id).is_some_and(Declared::is_deleted_by_rollback);
        return Vec::from_iter(of_creation(&change.resource_type, schema).filter(|_| is_deleted));
    }
    if !change.may_be_in_place() {
        return Vec::new();
    }
    let mut inverses = Vec::new();
    if let Some((adds, removes)) = tagging_actions(schema)
        && let Some((before, after)) = tag_keys(proposal, change)
    {
        inverses.extend(of_members(TAGS, &before, &after, [adds, removes]));
    }
    for paired in KNOWN.properties.iter().filter(|paired| change.resource_type == &*paired.resource_type) {
        if let Some((before, after)) = members_of(proposal, change, &paired.name, paired.key.as_deref()) {
            let actions = [&paired.adds, &paired.removes].map(|action| Masked::new(action));
            inverses.extend(of_members(&paired.name, &before, &after, actions));
        }
    }
    inverses
}

/// True if `inverses` can find any for a resource that is updated in place. Only then is its schema worth reading.
pub fn may_have_inverses(proposal: &Proposal, change: &Change) -> bool {
    tag_keys(proposal, change).is_some_and(|(before, after)| before != after)
        || KNOWN.properties.iter().any(|paired| change.resource_type == &*paired.resource_type)
}

/// The members of a property before the change, and after it.
type BeforeAndAfter = (BTreeSet<String>, BTreeSet<String>);

fn tag_keys(proposal: &Proposal, change: &Change) -> Option<BeforeAndAfter> {
    let (mut before, mut after) = members_of(proposal, change, TAGS, Some("Key"))?;
    // CloudFormation copies the stack's own tags to its resources. A change set with none keeps those that it has.
    if let Some(of_stack) = &proposal.tag_keys_before {
        let proposed = &proposal.change_set.inputs.tag_keys;
        before.extend(of_stack.clone());
        after.extend(if proposed.is_empty() { of_stack.clone() } else { proposed.clone() });
    }
    Some((before, after))
}

fn members_of(proposal: &Proposal, change: &Change, property: &str, key: Option<&str>) -> Option<BeforeAndAfter> {
    let [before, after] = proposal.values(change, property);
    members(&before, key).zip(members(&after, key))
}

/// Returns what tells the items of a list or a map apart. A plain value counts as one item, whatever it is.
fn members(value: &Evaluated, key: Option<&str>) -> Option<BTreeSet<String>> {
    match value {
        Evaluated::Text(_) => Some([String::new()].into()),
        Evaluated::Map(fields) => Some(fields.keys().cloned().collect()),
        _ => value
            .items()?
            .iter()
            .map(|item| key.map_or(item, |key| item.field(key)).text().map(str::to_owned))
            .collect(),
    }
}

fn of_members(
    property: &'static str,
    before: &BTreeSet<String>,
    after: &BTreeSet<String>,
    [adds, removes]: [Masked; 2],
) -> Vec<Inverse> {
    let mut inverses = Vec::new();
    if !after.is_subset(before) {
        inverses.push(Inverse { makes: adds.clone(), undoes: removes.clone(), property: Some(property) });
    }
    if !before.is_subset(after) {
        inverses.push(Inverse { makes: removes, undoes: adds, property: Some(property) });
    }
    inverses
}

fn tagging_actions(schema: &Schema) -> Option<(Masked, Masked)> {
    let actions = schema.tagging_actions();
    TAGGING.into_iter().find_map(|(tag, untag)| {
        let only = |verb: &str| only(actions.iter().filter(|action| operation(action).starts_with(verb)));
        only(tag).zip(only(untag))
    })
}

/// Picks the two actions that are named after the type, such as `CreateQueue` and `DeleteQueue`.
fn of_creation(resource_type: &str, schema: &Schema) -> Option<Inverse> {
    let kind = resource_type.rsplit("::").next()?;
    let main_action = |handler: &str, verbs: &[&str]| {
        let actions = schema.handler_actions(handler);
        let with_noun = |fits: &dyn Fn(&str) -> bool| {
            let noun_fits = |action: &&Masked| {
                let noun = verbs.iter().find_map(|verb| operation(action).strip_prefix(verb));
                noun.is_some_and(|noun| !noun.is_empty() && (fits(noun) || noun.strip_suffix('s').is_some_and(fits)))
            };
            only(actions.iter().filter(noun_fits))
        };
        with_noun(&|noun| noun == kind).or_else(|| with_noun(&|noun| noun.ends_with(kind) || kind.ends_with(noun)))
    };
    let (makes, undoes) = (main_action("create", &CREATING)?, main_action("delete", &DELETING)?);
    (makes.split(':').next() == undoes.split(':').next()).then_some(Inverse { makes, undoes, property: None })
}

/// Returns the action without its service.
fn operation(action: &str) -> &str {
    action.split_once(':').map_or(action, |(_, operation)| operation)
}

fn only<'a>(mut actions: impl Iterator<Item = &'a Masked>) -> Option<Masked> {
    let first = actions.next()?;
    actions.next().is_none().then(|| first.clone())
}
