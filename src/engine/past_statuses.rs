//! Reads a stack's earlier statuses, for questions that reach back beyond its current incident.

use crate::model::{Event, StackId};
use crate::ports::{CallError, CallResult, ErrorKind, Events};

/// This is 2,000 events, which take four seconds to read.
const MAX_RESULT_PAGES: usize = 20;

/// Returns the stack's own events, newest first. They end before the first one that `is_too_old`, or with the oldest.
pub async fn past_statuses(
    source: &impl Events,
    stack: &StackId,
    is_too_old: impl Fn(&Event) -> bool,
) -> CallResult<Vec<Event>> {
    let (mut statuses, mut next) = (Vec::new(), None);
    for _ in 0..MAX_RESULT_PAGES {
        let page = source.events(stack, next).await?;
        for event in page.items.into_iter().filter(|event| event.stack_status.is_some()) {
            if is_too_old(&event) {
                return Ok(statuses);
            }
            statuses.push(event);
        }
        next = page.next;
        if next.is_none() {
            return Ok(statuses);
        }
    }
    Err(CallError::new(ErrorKind::Refused, "it has too many events to read back that far"))
}
