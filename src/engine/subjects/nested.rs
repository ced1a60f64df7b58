//! A nested stack is a subject of its own only if it is stuck while the stacks above it are at rest.
//!
//! That happens when someone updates it directly. Otherwise its failure is part of its root's incident.

use crate::engine::describe;
use crate::model::DescribedStack;
use crate::ports::{CallResult, Stacks};

/// Returns the stack as it is now, with its root's tags, if it is stuck by itself.
pub async fn if_stuck_by_itself(stacks: &impl Stacks, nested: &DescribedStack) -> CallResult<Option<DescribedStack>> {
    let Some(root_id) = &nested.root else { return Ok(None) };
    let is_busy_or_failed = |stack: &DescribedStack| stack.state.status.refuses_deployment();
    if !nested.state.status.blocks_its_root() {
        return Ok(None);
    }
    let root = describe(stacks, root_id).await?;
    if root.as_ref().is_some_and(is_busy_or_failed) {
        return Ok(None);
    }
    if let Some(parent) = &nested.parent
        && parent != root_id
        && describe(stacks, parent).await?.as_ref().is_some_and(is_busy_or_failed)
    {
        return Ok(None);
    }
    // The root may have finished an operation, and this stack with it, since the first description.
    let mut current = describe(stacks, &nested.id).await?.filter(|stack| stack.state.status.blocks_its_root());
    if let (Some(current), Some(root)) = (&mut current, root) {
        // The root's tag names the team.
        current.tags = root.tags;
    }
    Ok(current)
}
