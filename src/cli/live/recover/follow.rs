use std::time::Duration;

use anyhow::Result;

use crate::catalogue::Reason;
use crate::cli::output;
use crate::model::{Event, StackId, Status};
use crate::ports::{Called, Events};

const POLL: Duration = Duration::from_secs(3);
/// About a minute of trouble in a row.
const MAX_FAULTS: usize = 20;

/// Prints the root's events that come after `last`, until the operation ends.
pub async fn follow(stacks: &impl Events, root: &StackId, mut last: Event) -> Result<Status> {
    let mut faults = 0;
    let mut has_begun = false;
    loop {
        let events = match newer(stacks, root, &last).await {
            Err(error) if error.is_transient() && faults < MAX_FAULTS => {
                faults += 1;
                Vec::new()
            }
            result => result.inspect(|_| faults = 0)?,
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
            match event.own {
                Some(status) if status.is_running() => has_begun = true,
                Some(status) if has_begun => return Ok(status),
                _ => {}
            }
            last = event;
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Newest first.
async fn newer(stacks: &impl Events, root: &StackId, last: &Event) -> Called<Vec<Event>> {
    let (mut events, mut next) = (Vec::new(), None);
    loop {
        let page = stacks.events(root, next).await?;
        let wanted = events.len() + page.items.len();
        events.extend(page.items.into_iter().take_while(|event| event.id != last.id && event.time >= last.time));
        next = page.next;
        if events.len() < wanted || next.is_none() {
            return Ok(events);
        }
    }
}
