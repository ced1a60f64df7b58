//! Stack events that `aws cloudformation describe-stack-events` saved.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Context, Result, bail, ensure};
use chrono::Datelike;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::World;
use crate::model::{Cutter, Event, RawEvent, StackId, Status, Time};
use crate::text::listed;

/// For all files together: about 100,000 events as the AWS CLI writes them.
pub const MAX_BYTES: usize = 64 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", expecting = "a stack event")]
struct Saved {
    stack_id: StackId,
    timestamp: Time,
    #[serde(flatten)]
    raw: RawEvent,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with StackEvents, or a list of them")]
struct Wrapped {
    #[serde(rename = "StackEvents")]
    events: Vec<Saved>,
}

/// Each stack's events, oldest first.
#[derive(Default)]
pub struct Recording {
    pub stacks: BTreeMap<StackId, Vec<Event>>,
}

impl Recording {
    /// Adds one file, which may hold the output of several commands in a row.
    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let lists = if text.trim_start().starts_with('[') {
            documents(&text)?
        } else {
            documents(&text)?.into_iter().map(|wrapped: Wrapped| wrapped.events).collect()
        };
        let mut by_stack: BTreeMap<StackId, Vec<Event>> = BTreeMap::new();
        for Saved { stack_id, timestamp, raw } in lists.into_iter().flatten() {
            ensure!(raw.resource_status.is_some() || raw.hook_status.is_some(), "an event has no ResourceStatus");
            // describe-stack-resources gives much the same fields, but only each resource's last state.
            ensure!(raw.event_id.is_some(), "an event has no EventId");
            ensure!((2000..3000).contains(&timestamp.year()), "an event has the impossible Timestamp {timestamp}");
            let event = Event::new(&stack_id, timestamp, raw);
            by_stack.entry(stack_id).or_default().push(event);
        }
        ensure!(!by_stack.is_empty(), "it holds no events");
        for (id, mut events) in by_stack {
            // Events tie on the second, so the file's own order has to survive the sort.
            if !is_oldest_first(&events) {
                events.reverse();
            }
            let known = self.stacks.entry(id).or_default();
            known.extend(events);
            known.sort_by_key(|event| event.time);
            let mut seen = HashSet::new();
            known.retain(|event| seen.insert(event.id.clone()));
        }
        Ok(())
    }

    /// The one stack that no other has as a child.
    pub fn root(&self) -> Result<StackId> {
        let children: BTreeSet<StackId> =
            self.stacks.values().flatten().flat_map(|event| [event.child(), event.failed_child()]).flatten().collect();
        let names: BTreeSet<&str> = children.iter().map(StackId::name).collect();
        // A grandchild whose parent's file is missing still has that parent's name in front of its own.
        let is_nested = |id: &StackId| {
            children.contains(id) || id.name().match_indices('-').any(|(end, _)| names.contains(&id.name()[..end]))
        };
        match self.stacks.keys().filter(|id| !is_nested(id)).collect::<Vec<_>>()[..] {
            [root] => {
                ensure!(
                    self.stacks[root].iter().any(|event| event.own.is_some()),
                    "none of the events is about stack {root} itself, so its status is unknown. Save them with no --query or --max-items"
                );
                Ok(root.clone())
            }
            [] => bail!("each of these stacks is nested in another, so there is no root"),
            ref several => bail!(
                "these stacks are not one tree: {}. Give one root stack and its nested stacks",
                listed(several.iter().map(ToString::to_string))
            ),
        }
    }

    pub fn last_time(&self) -> Time {
        self.stacks.values().filter_map(|events| events.last()).map(|event| event.time).max().unwrap_or_default()
    }

    /// Keeps only the root's latest incident that went wrong or never ended. False if there is none.
    pub fn keep_last_failure(&mut self, root: &StackId) -> bool {
        let mut earlier = self.stacks.remove(root).unwrap_or_default();
        let mut until = None;
        while !earlier.is_empty() {
            let mut cutter = Cutter::new(None);
            for event in earlier.iter().rev() {
                if cutter.is_finished() {
                    break;
                }
                cutter.push(event.clone());
            }
            let incident = cutter.finish();
            earlier.truncate(earlier.len() - incident.events.len());
            let since = incident.events.first().map(|event| event.time);
            let went_wrong =
                incident.events.iter().any(Event::is_failure) || incident.status().is_some_and(Status::is_watched);
            if went_wrong {
                self.stacks.values_mut().for_each(|events| {
                    events.retain(|event| Some(event.time) >= since && until.is_none_or(|until| event.time < until));
                });
                self.stacks.insert(root.clone(), incident.events);
                return true;
            }
            until = since;
        }
        false
    }

    /// An account with these stacks, and as yet none of their events.
    pub fn stage(&self, root: &StackId, now: Time) -> World {
        let world = World::new(now);
        self.stacks.keys().for_each(|id| world.add(id, Some(root).filter(|root| *root != id)));
        world
    }
}

fn documents<T: DeserializeOwned>(text: &str) -> Result<Vec<T>> {
    serde_json::Deserializer::from_str(text)
        .into_iter()
        .collect::<Result<_, _>>()
        .context("it is not the JSON of stack events")
}

fn is_oldest_first(events: &[Event]) -> bool {
    match (events.first(), events.last()) {
        (Some(first), Some(last)) if first.time != last.time => first.time < last.time,
        (first, _) => first.and_then(|event| event.own).is_some_and(Status::opens_incident),
    }
}
