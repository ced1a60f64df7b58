//! Turns the looks at one operation into what `watch` shows: the changes since the last look, and what is still
//! running.

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::TimeDelta;

use crate::catalogue::Reason;
use crate::cli::figure::TreeFigure;
use crate::cli::live::follow::Follower;
use crate::diagnosis::{LastTime, Resource, last_time};
use crate::engine::Examination;
use crate::model::{Event, EventTime, Gap, StackId, Status, Time, Tree};
use crate::report::ReportedResource;
use crate::text::Masked;

/// At most this many more pages of a stack's events are read to find how long its resources took last time.
const MAX_EARLIER_PAGES: usize = 2;

/// One line about something that has happened.
pub struct ChangeLine {
    pub text: String,
    /// True for a failure, a note or a new status of the root stack. A terminal shows the rest in its tree instead.
    pub stays_on_screen: bool,
}

/// What one operation is waiting for.
pub struct Snapshot {
    stack: StackId,
    status: Status,
    began: Option<Time>,
    waiting: Vec<Waiting>,
}

struct Waiting {
    resource: ReportedResource,
    doing: &'static str,
    began: Option<Time>,
    last_time: Option<LastTime>,
}

/// What has been shown of one operation.
#[derive(Default)]
pub struct Progress {
    seen_events: HashSet<String>,
    /// The status that was last shown for each stack and resource.
    shown_statuses: HashMap<(StackId, Masked), Masked>,
    shown_gaps: HashSet<String>,
    earlier_pages: BTreeMap<StackId, usize>,
}

impl Progress {
    /// Reads a little further back in one stack whose known events do not show how long a resource took last time.
    pub async fn read_earlier(&mut self, follower: &Follower<'_>) {
        let lacks_last_time = |resource: &&Resource| {
            let has_pages_left = self.earlier_pages.get(&resource.stack).is_none_or(|&read| read < MAX_EARLIER_PAGES);
            has_pages_left && resource.is_being_updated() && last_time_of(follower, resource).is_none()
        };
        if let Some(resource) = follower.examination.diagnosis.waiting_on().iter().find(lacks_last_time) {
            *self.earlier_pages.entry(resource.stack.clone()).or_default() += 1;
            // The tree is complete without that figure.
            let _ = follower.events.read_older(&resource.stack).await;
        }
    }

    /// Returns what has not been shown yet, oldest first. The first look leaves out the resources that have finished.
    pub fn changes(&mut self, follower: &Follower) -> Vec<ChangeLine> {
        let Examination { stack, tree, diagnosis, time, .. } = &follower.examination;
        let is_first_look = self.seen_events.is_empty();
        let is_waited_on = |id: &StackId, event: &Event| {
            let is_this_wait =
                |it: &Resource| it.stack == *id && it.logical_id == event.logical_id && it.began <= event.time;
            diagnosis.waiting_on().iter().any(is_this_wait)
        };
        let mut events: Vec<(&StackId, String, Event)> = Vec::new();
        for (id, path) in paths(tree, stack.id()) {
            for event in self.new_events(follower, id) {
                // A parent logs each status of a nested stack again.
                let is_duplicate = event.stack_status.is_some() && id != stack.id();
                let matters_now = event.stack_status.is_some() || event.is_leaf_failure() || is_waited_on(id, &event);
                if !is_duplicate && (matters_now || !is_first_look) {
                    events.push((id, path.clone(), event));
                }
            }
        }
        events.sort_by_key(|(.., event)| event.time);
        // The events can lag behind the description that ended the operation.
        if follower.is_over() {
            let ending = Event::of_stack(stack.id(), *time, stack.status().name(), None);
            events.push((stack.id(), stack.id().to_string(), ending));
        }

        let mut lines = Vec::new();
        for (id, path, event) in events {
            let shown = self.shown_statuses.insert((id.clone(), event.logical_id.clone()), event.status.clone());
            if shown.as_ref() != Some(&event.status) {
                lines.push(change_line(follower, id, &path, &event));
            }
        }
        let lasting_gaps = diagnosis.gaps.iter().filter(|gap| !gap.is_transient()).map(Gap::to_string);
        let new_gaps = lasting_gaps.filter(|gap| self.shown_gaps.insert(gap.clone()));
        lines.extend(new_gaps.map(|text| ChangeLine { text, stays_on_screen: true }));
        lines
    }

    /// Returns the stack's events that are new since the last look, oldest first. They include the end of an operation
    /// that another has already followed.
    fn new_events(&mut self, follower: &Follower, stack: &StackId) -> Vec<Event> {
        let is_recent = |event: &&Event| follower.since.is_none_or(|since| event.time >= since);
        follower.events.with(stack, |events| {
            events.iter().rev().filter(is_recent).filter(|it| self.seen_events.insert(it.id.clone())).cloned().collect()
        })
    }
}

/// Returns each stack whose events were read, with a path such as `shop > Data`.
fn paths<'a>(tree: &'a Tree, root: &StackId) -> BTreeMap<&'a StackId, String> {
    let mut paths = BTreeMap::new();
    let mut to_visit = vec![(root.clone(), root.to_string())];
    while let Some((id, path)) = to_visit.pop() {
        let Some((id, history)) = tree.histories.get_key_value(&id).filter(|(id, _)| !paths.contains_key(id)) else {
            continue;
        };
        let child_of = |event: &Event| Some((event.child()?, format!("{path} > {}", event.logical_id)));
        to_visit.extend(history.events.iter().filter_map(child_of));
        paths.insert(id, path);
    }
    paths
}

fn change_line(follower: &Follower, stack: &StackId, path: &str, event: &Event) -> ChangeLine {
    let clock = event.time.known().map(|time| time.time().to_string()).unwrap_or_default();
    let is_root = event.stack_status.is_some();
    let subject =
        if is_root { path.to_owned() } else { format!("{path} > {} ({})", event.logical_id, event.resource_type) };
    let detail = match &event.reason {
        Some(reason) if event.is_failure() || (is_root && event.opening().is_none()) => {
            format!(": {}", Reason::parse(reason).plain())
        }
        _ if event.status == "UPDATE_IN_PROGRESS" && !is_root => {
            last_time_note(known_last_time(follower, stack, &event.logical_id, event.time))
        }
        _ => String::new(),
    };
    let text = format!("{clock:.8} UTC  {subject}  {}{detail}", event.status);
    ChangeLine { text, stays_on_screen: is_root || event.is_leaf_failure() }
}

fn last_time_of(follower: &Follower, resource: &Resource) -> Option<LastTime> {
    let last = known_last_time(follower, &resource.stack, &resource.logical_id, resource.began);
    last.filter(|_| resource.is_being_updated())
}

fn known_last_time(follower: &Follower, stack: &StackId, logical_id: &str, before: EventTime) -> Option<LastTime> {
    follower.events.with(stack, |events| last_time(events, logical_id, before))
}

fn last_time_note(last: Option<LastTime>) -> String {
    match last {
        Some(LastTime { took, was_create: false }) => format!(", last time {}", stopwatch(took)),
        Some(LastTime { took, was_create: true }) => format!(", created in {}", stopwatch(took)),
        None => String::new(),
    }
}

/// Formats a duration as "42s", "3m05s" or "1h20m".
fn stopwatch(length: TimeDelta) -> String {
    match length.num_seconds().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ 60..3_600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3_600, seconds / 60 % 60),
    }
}

impl Snapshot {
    pub fn of(follower: &Follower) -> Self {
        let Examination { stack, diagnosis, .. } = &follower.examination;
        let waiting = |resource: &Resource| {
            let is_doomed = follower.doomed().is_some_and(|doomed| doomed.is_same_wait(resource));
            let doing = match resource.operation().as_str() {
                "create" => "creating",
                "delete" => "deleting",
                "import" => "importing",
                _ => "updating",
            };
            Waiting {
                resource: resource.into(),
                doing: if is_doomed { "DOOMED after" } else { doing },
                began: resource.began.known(),
                last_time: last_time_of(follower, resource),
            }
        };
        Self {
            stack: stack.id().clone(),
            status: stack.status(),
            began: diagnosis.since(stack),
            waiting: diagnosis.waiting_on().iter().map(waiting).collect(),
        }
    }

    /// Returns the lines of the operation's tree, each as a name and a note.
    pub fn rows(&self, now: Time) -> Vec<(String, String)> {
        let since = |began: Option<Time>| began.map(|began| format!(" {}", stopwatch(now - began))).unwrap_or_default();
        let mut figure = TreeFigure::default();
        for Waiting { resource, doing, began, last_time } in &self.waiting {
            figure.add(resource, format!("{doing}{}{}", since(*began), last_time_note(*last_time)));
        }
        [vec![(self.stack.to_string(), format!("{}{}", self.status, since(self.began)))], figure.rows()].concat()
    }
}
