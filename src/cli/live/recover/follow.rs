//! Prints a stack's events while the operation that `recover` started is running.

use std::time::Duration;

use anyhow::Result;

use crate::catalogue::Reason;
use crate::cli::output;
use crate::model::{Event, StackId, Status};
use crate::ports::{CallResult, Events};

const POLL: Duration = Duration::from_secs(3);
/// The most transient errors in a row that are tolerated. They add up to about a minute of polling.
const MAX_ERRORS_IN_A_ROW: usize = 20;

/// Prints the root stack's events that come after `last` until the operation ends, and returns the final status.
pub async fn follow(stacks: &impl Events, root: &StackId, mut last: Event) -> Result<Status> {
    let mut errors_in_a_row = 0;
    let mut has_begun = false;
    loop {
        let events = match events_after(stacks, root, &last).await {
            Err(error) if error.is_transient() && errors_in_a_row < MAX_ERRORS_IN_A_ROW => {
                errors_in_a_row += 1;
                Vec::new()
            }
            result => result.inspect(|_| errors_in_a_row = 0)?,
        };
        for event in events.into_iter().rev() {
            let line = format!(
                "{:.8}  {} {}  {}",
                event.time.known().map(|time| time.time().to_string()).unwrap_or_default(),
                event.logical_id,
                event.status,
                Reason::parse(&event.reason.clone().unwrap_or_default()).message.masked()
            );
            output::print(&format!("  {}", line.trim_end()))?;
            match event.stack_status {
                Some(status) if status.is_running() => has_begun = true,
                Some(status) if has_begun => return Ok(status),
                _ => {}
            }
            last = event;
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Returns the events that come after `last`, newest first.
async fn events_after(stacks: &impl Events, root: &StackId, last: &Event) -> CallResult<Vec<Event>> {
    let (mut events, mut next) = (Vec::new(), None);
    loop {
        let page = stacks.events(root, next).await?;
        let count_if_all_are_new = events.len() + page.items.len();
        events.extend(page.items.into_iter().take_while(|event| event.id != last.id && event.time >= last.time));
        next = page.next;
        if events.len() < count_if_all_are_new || next.is_none() {
            return Ok(events);
        }
    }
}
