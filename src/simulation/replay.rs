//! Replays a recorded incident against the real `reconcile` and sweep.

use std::collections::VecDeque;

use anyhow::Result;
use chrono::TimeDelta;

use super::{Happening, World};
use crate::assess::Policy;
use crate::engine::{reconcile, sweep};
use crate::model::{Event, Recording, StackId, Status, Time};
use crate::ports::Clock;
use crate::report::{Message, Topic};
use crate::text::Masked;

const SWEEP_EVERY: TimeDelta = TimeDelta::minutes(2);
/// How long sweeps go on after the last event. It is longer than any wait or rate-limit window.
const AFTER_LAST_EVENT: TimeDelta = TimeDelta::hours(3);
/// The longest time that a replay covers. A stack can stay broken for years between two events, and its weekly
/// reminders are all alike.
const MAX_LENGTH: TimeDelta = TimeDelta::days(15);

/// One line of the timeline that a replay produces.
pub enum Line {
    Status(Status),
    Failure { logical_id: Masked, status: Masked },
    Continued,
    Sent(Message),
    Remark(&'static str),
}

struct Replay<'a> {
    world: World,
    root: &'a StackId,
    /// The recorded events that are still to be played. `shift` is added to the time of each.
    script: VecDeque<(StackId, Event)>,
    shift: TimeDelta,
    lines: Vec<(Time, Line)>,
    /// The time at which a continued rollback is assumed to complete, if the recording does not show that attempt.
    assumed_end: Option<Time>,
}

/// Replays the one incident in `recording`, and returns its timeline. Tokio's clock must be paused.
pub async fn replay(recording: Recording, root: &StackId, policy: &Policy) -> Result<Vec<(Time, Line)>> {
    let start = recording.stacks.values().flatten().filter_map(|event| event.time.known()).min().unwrap_or_default();
    let world = World::new(start);
    for id in recording.stacks.keys() {
        world.add(id, Some(root).filter(|root| *root != id));
    }
    let mut script: Vec<(StackId, Event)> = recording
        .stacks
        .into_iter()
        .flat_map(|(id, events)| events.into_iter().map(move |event| (id.clone(), event)))
        .collect();
    script.sort_by_key(|(id, event)| (event.time, id == root));
    let mut replay =
        Replay { world, root, script: script.into(), shift: TimeDelta::zero(), lines: Vec::new(), assumed_end: None };
    let regions = [root.region().to_owned()];
    let (mut next_sweep, mut last_event) = (start + SWEEP_EVERY, start);
    loop {
        let next_recorded = replay.script.front().and_then(|(_, event)| event.time.known());
        let next_event = replay.assumed_end.or(next_recorded.map(|time| time + replay.shift));
        if next_event.is_none() && next_sweep > last_event + AFTER_LAST_EVENT {
            return Ok(replay.lines);
        }
        let next = next_event.map_or(next_sweep, |time| time.min(next_sweep));
        if next > start + MAX_LENGTH {
            replay.lines.push((next, Line::Remark("The recording goes on, but the simulation stops here.")));
            return Ok(replay.lines);
        }
        tokio::time::sleep((next - replay.world.now()).to_std().unwrap_or_default()).await;
        // Errors are ignored below. In a deployment they would raise an alarm, which a replay does not show.
        if next_event == Some(next) {
            last_event = next;
            let has_come_to_rest = replay.play(next).is_some_and(|status| !status.is_running());
            if has_come_to_rest && let Some(event) = replay.world.event(root) {
                replay.world.in_own_process(reconcile(&replay.world.run(policy), &replay.world, &event)).await.ok();
            }
        } else {
            next_sweep += SWEEP_EVERY;
            replay.world.in_own_process(sweep(&replay.world.run(policy), &replay.world, &regions)).await.ok();
        }
        replay.collect_happenings();
    }
}

impl Replay<'_> {
    /// Logs the next event, and returns the root stack's status if the event changed it.
    fn play(&mut self, now: Time) -> Option<Status> {
        if self.assumed_end.take().is_some() {
            self.lines
                .push((now, Line::Remark("The recording does not show this attempt, so it is taken to succeed.")));
            self.world.mark(self.root, Status::UpdateRollbackComplete, None, None);
        } else {
            let (id, mut event) = self.script.pop_front()?;
            event.time = now.into();
            if event.is_leaf_failure() {
                self.lines
                    .push((now, Line::Failure { logical_id: event.logical_id.clone(), status: event.status.clone() }));
            }
            let changes_root_status =
                id == *self.root && event.stack_status.is_some() && event.stack_status != self.world.status(&id);
            self.world.log(&id, event);
            if !changes_root_status {
                return None;
            }
        }
        let status = self.world.status(self.root)?;
        self.lines.push((now, Line::Status(status)));
        Some(status)
    }

    /// Adds the mail that cfn-medic has just sent, and any continue that it made, to the timeline.
    fn collect_happenings(&mut self) {
        for (time, happening) in self.world.happenings.take() {
            match happening {
                Happening::Published(to, message) if to.topic == Topic::Text => {
                    self.lines.push((time, Line::Sent(message)));
                }
                Happening::Continued(stack) if stack == *self.root => {
                    self.lines.push((time, Line::Continued));
                    self.schedule_outcome_of_continue(time);
                }
                _ => {}
            }
        }
    }

    /// Gives cfn-medic's attempt the outcome of the next attempt in the recording. If there is none, it succeeds.
    fn schedule_outcome_of_continue(&mut self, now: Time) {
        let is_continue = |(id, event): &(StackId, Event)| {
            id == self.root && event.stack_status == Some(Status::UpdateRollbackInProgress)
        };
        if let Some((_, recorded)) =
            self.script.iter().position(is_continue).and_then(|position| self.script.remove(position))
        {
            self.shift = now - recorded.time.known().unwrap_or(now);
            // The recorded attempt's events carry its own operation's id.
            self.world
                .stacks
                .borrow_mut()
                .entry(self.root.clone())
                .and_modify(|root| root.stack.state.operation = recorded.operation);
        } else {
            self.script.clear();
            self.assumed_end = Some(now + TimeDelta::minutes(1));
        }
    }
}
