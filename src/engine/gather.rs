//! Reads the events of one incident: the root stack's back to the incident's start, and then those of each nested stack
//! that matters.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout_at};

use super::log_failed_look_up;
use crate::diagnosis::children_to_read;
use crate::model::{EventTime, Gap, History, IncidentCutter, MAX_DEPTH, Stack, StackId, Tree};
use crate::ports::{CallError, ErrorKind, Events, with_timeout};

/// CloudFormation allows 2,500 resources in a tree, and each logs about ten events in a failed update.
pub const MAX_EVENTS: usize = 60_000;
/// This many reads at once are enough to use the API's whole rate limit, even when each read is slow.
const CHILDREN_AT_ONCE: usize = 3;

/// A lock, so that one tree of nested stacks is read at a time. Its value counts earlier holders.
pub type TreeLock = Mutex<usize>;

/// The limits on reading one tree of stacks.
#[derive(Clone, Copy)]
pub struct ReadLimits<'a> {
    pub budget: Duration,
    /// This is held while nested stacks are read. If several trees shared the API's rate limit, they could all run out
    /// of time together.
    pub tree_lock: Option<&'a TreeLock>,
}

/// Reads the events of a root stack and its nested stacks. This never fails: whatever cannot be read in time is
/// recorded as a gap.
pub async fn gather(stacks: &impl Events, root: &Stack, reading: ReadLimits<'_>) -> Tree {
    let reader = EventReader { stacks, deadline: Instant::now() + reading.budget, events_read: Cell::new(0) };
    let mut tree = Tree::default();
    let mut lock_guard = None;
    let mut follows_another_tree = false;
    let mut seen = BTreeSet::from([root.id().clone()]);
    let mut level = vec![root.id().clone()];
    let mut since = None;
    for _ in 0..MAX_DEPTH {
        let read: Vec<_> =
            stream::iter(&level).map(|id| reader.read(id, since)).buffered(CHILDREN_AT_ONCE).collect().await;
        let mut children = Vec::new();
        for (id, (history, gap)) in level.into_iter().zip(read) {
            since = since.or(history.events.first().map(|event| event.time));
            children.extend(children_to_read(root, &history).into_iter().filter(|child| seen.insert(child.clone())));
            if let Some(gap) = gap {
                tree.gaps.push(gap);
            }
            tree.histories.insert(id, history);
        }
        if children.is_empty() {
            if follows_another_tree && Instant::now() >= reader.deadline {
                tree.gaps = vec![Gap::OutOfTime];
            }
            tree.gaps.dedup();
            return tree;
        }
        level = children;
        if lock_guard.is_none()
            && let Some(lock) = reading.tree_lock
        {
            let Ok(mut holders) = timeout_at(reader.deadline, lock.lock()).await else {
                return Tree { gaps: vec![Gap::OutOfTime], ..tree };
            };
            follows_another_tree = *holders > 0;
            *holders += 1;
            lock_guard = Some(holders);
        }
    }
    tree.gaps.push(Gap::OverLimit(format!("{MAX_DEPTH} levels of nesting")));
    tree
}

pub fn unreadable(stack: &StackId, error: CallError) -> Gap {
    log_failed_look_up(stack, &error);
    Gap::Unreadable { stack: stack.clone(), is_transient: error.is_transient(), why: error.detail }
}

struct EventReader<'a, S> {
    stacks: &'a S,
    deadline: Instant,
    events_read: Cell<usize>,
}

impl<S: Events> EventReader<'_, S> {
    async fn read(&self, stack: &StackId, since: Option<EventTime>) -> (History, Option<Gap>) {
        let mut cutter = IncidentCutter::new(since);
        let gap = self.read_result_pages(stack, &mut cutter).await.err();
        let ran_out_of_events = !cutter.is_finished();
        let history = cutter.finish();
        let is_cut_short = match since {
            None => history.opening().is_none(),
            Some(_) => ran_out_of_events && !history.begins_with_an_operation(),
        };
        let gap = match gap {
            // Every stack has events, so an empty answer means that they are lagging.
            None if ran_out_of_events && history.events.is_empty() => Some(Gap::Lagging(stack.clone())),
            None if is_cut_short => Some(Gap::CutShort(stack.clone())),
            gap => gap,
        };
        (history, gap)
    }

    async fn read_result_pages(&self, stack: &StackId, cutter: &mut IncidentCutter) -> Result<(), Gap> {
        let mut next = None;
        loop {
            if self.events_read.get() >= MAX_EVENTS {
                return Err(Gap::OverLimit(format!("{MAX_EVENTS} events")));
            }
            if Instant::now() >= self.deadline {
                return Err(unreadable(
                    stack,
                    CallError::new(ErrorKind::Unanswered, "there was no time left to read it"),
                ));
            }
            let page = with_timeout(self.deadline - Instant::now(), self.stacks.events(stack, next)).await;
            let page = page.map_err(|error| unreadable(stack, error))?;
            for event in page.items {
                cutter.push(event);
                if cutter.is_finished() {
                    return Ok(());
                }
                self.events_read.set(self.events_read.get() + 1);
            }
            next = page.next;
            if next.is_none() {
                return Ok(());
            }
        }
    }
}
