//! Finds how long CloudFormation took over a resource the last time that it deployed it.

use chrono::TimeDelta;

use crate::model::{Event, EventTime, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LastTime {
    pub took: TimeDelta,
    /// True if the resource has not been updated since its create, which may have taken much longer than an update.
    pub was_create: bool,
}

/// Returns the resource's last create or update that succeeded before `before`. One in a rollback does not count,
/// because it often has nothing to undo. `events` are the stack's, newest first.
pub fn last_time(events: &[Event], logical_id: &str, before: EventTime) -> Option<LastTime> {
    let (mut last, mut began, mut status) = (None, None, None);
    for event in events.iter().rev().take_while(|event| event.time < before) {
        status = event.stack_status.or(status);
        if event.stack_status.is_some() || event.logical_id != logical_id {
            continue;
        }
        match &*event.status {
            "CREATE_IN_PROGRESS" | "UPDATE_IN_PROGRESS" => began = began.or(event.time.known()),
            "CREATE_COMPLETE" | "UPDATE_COMPLETE" if !status.is_some_and(Status::is_rolling_back) => {
                let was_create = event.status == "CREATE_COMPLETE";
                let period = began.take().zip(event.time.known());
                last = period.map(|(began, ended)| LastTime { took: ended - began, was_create }).or(last);
            }
            _ => began = None,
        }
    }
    last
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ports::Clock;
    use crate::simulation::script::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_deployment_that_succeeded_counts() {
        let world = world();
        let id = world.root("shop");
        for (status, seconds, ending, expected) in [
            (Status::CreateInProgress, 600, "CREATE_COMPLETE", (600, true)),
            (Status::UpdateInProgress, 90, "UPDATE_COMPLETE", (90, false)),
            (Status::UpdateInProgress, 5, "UPDATE_FAILED", (90, false)),
            (Status::UpdateRollbackInProgress, 1, "UPDATE_COMPLETE", (90, false)),
            (Status::UpdateInProgress, 40, "UPDATE_COMPLETE", (40, false)),
        ] {
            world.start(&id, status);
            for _ in 0..2 {
                world.resource(&id, BUSY, &format!("{}_IN_PROGRESS", &ending[..6]));
                tokio::time::sleep(std::time::Duration::from_millis(seconds * 500)).await;
            }
            world.resource(&id, BUSY, ending);
            advance_seconds(1).await;
            let events: Vec<Event> = world.stacks.borrow()[&id].events.iter().rev().cloned().collect();
            let found = last_time(&events, BUSY.0, world.now().into()).unwrap();
            assert_eq!((found.took.num_seconds(), found.was_create), expected);
            assert_eq!(last_time(&events, "Other", world.now().into()), None);
        }
    }
}
