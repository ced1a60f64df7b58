//! Keeps the events that have been read, so that each later look at a stack costs one call however long its operation.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use crate::model::{Event, StackId};
use crate::ports::{CallResult, Events, ResultPage};

pub struct KnownEvents<'a, S> {
    source: &'a S,
    stacks: RefCell<BTreeMap<StackId, StackEvents>>,
}

#[derive(Default)]
struct StackEvents {
    newest_first: Vec<Event>,
    /// The token for the events before these, or `None` if there are none.
    older: Option<String>,
}

impl<'a, S: Events> KnownEvents<'a, S> {
    pub fn new(source: &'a S) -> Self {
        Self { source, stacks: RefCell::default() }
    }

    /// Calls `read` with the stack's known events, newest first.
    pub fn with<T>(&self, stack: &StackId, read: impl FnOnce(&[Event]) -> T) -> T {
        read(self.stacks.borrow().get(stack).map_or(&[], |known| &known.newest_first))
    }

    /// Reads one page further back, if there is one.
    pub async fn read_older(&self, stack: &StackId) -> CallResult<ResultPage<Event>> {
        let older = self.stacks.borrow().get(stack).and_then(|known| known.older.clone());
        if older.is_none() {
            return Ok(ResultPage { items: Vec::new(), next: None });
        }
        let mut page = self.source.events(stack, older).await?;
        let known_ids = self.ids(stack);
        page.items.retain(|event| !known_ids.contains(&event.id));
        let mut stacks = self.stacks.borrow_mut();
        let known = stacks.entry(stack.clone()).or_default();
        known.newest_first.extend(page.items.iter().cloned());
        known.older.clone_from(&page.next);
        Ok(page)
    }

    /// Reads back as far as the events that are known. Returns all of them as one page.
    async fn catch_up(&self, stack: &StackId) -> CallResult<ResultPage<Event>> {
        let known_ids = self.ids(stack);
        let is_known = |event: &Event| known_ids.contains(&event.id);
        let ResultPage { items: mut events, mut next } = self.source.events(stack, None).await?;
        while next.is_some() && !known_ids.is_empty() && !events.iter().any(is_known) {
            let page = self.source.events(stack, next).await?;
            events.extend(page.items);
            next = page.next;
        }
        let mut stacks = self.stacks.borrow_mut();
        let known = stacks.entry(stack.clone()).or_default();
        if known_ids.is_empty() {
            known.older = next;
        }
        events.append(&mut known.newest_first);
        let mut seen = HashSet::new();
        events.retain(|event| seen.insert(event.id.clone()));
        // An answer that lags can lack the newest of the known events, and those must stay in front.
        events.sort_by_key(|event| Reverse(event.time));
        known.newest_first.clone_from(&events);
        Ok(ResultPage { items: events, next: known.older.clone() })
    }

    fn ids(&self, stack: &StackId) -> HashSet<String> {
        self.with(stack, |events| events.iter().map(|event| event.id.clone()).collect())
    }
}

impl<S: Events> Events for KnownEvents<'_, S> {
    async fn events(&self, stack: &StackId, page: Option<String>) -> CallResult<ResultPage<Event>> {
        if page.is_none() { self.catch_up(stack).await } else { self.read_older(stack).await }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ports::all_pages;
    use crate::simulation::script::*;

    #[tokio::test(start_paused = true)]
    async fn it_gives_the_same_events_as_its_source_and_reads_only_the_new_pages() {
        let world = world();
        let id = world.root("shop");
        let known = KnownEvents::new(&world);
        let ids = |events: CallResult<Vec<Event>>| events.unwrap().into_iter().map(|it| it.id).collect::<Vec<_>>();
        let read_repeatedly = async {
            for (new_events, calls) in [(250, 3), (0, 1), (99, 1), (150, 2)] {
                (0..new_events).for_each(|_| world.resource(&id, MISSING, "UPDATE_IN_PROGRESS"));
                let expected = ids(all_pages(async |next| world.events(&id, next).await).await);
                world.calls.take();
                assert_eq!(ids(all_pages(async |next| known.events(&id, next).await).await), expected);
                assert_eq!(world.calls.take()["DescribeStackEvents"], calls);
            }
        };
        world.in_own_process(read_repeatedly).await;
    }
}
