//! Finds the stacks that a pause's pattern matches, as far as the operator has permission to read them.

use std::collections::BTreeSet;
use std::time::Duration;

use glob::Pattern;

use crate::cli::live::session::Session;
use crate::engine::log_failed_look_up;
use crate::model::{StackId, Status};
use crate::ports::{CallResult, Stacks, with_timeout};
use crate::settings::is_pattern;

/// The timeout is short because whoever pauses a stack is in a hurry, and the pause works without the look-up.
const LOOK_UP_BUDGET: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Matches {
    /// The number of stacks that match, or `None` if the stacks could not be read.
    pub count: Option<usize>,
    /// The names of the root stacks that do not match the pattern themselves, but have a nested stack that does.
    pub roots: BTreeSet<String>,
}

/// Finds the stacks that `pattern` matches. It looks only in the region of cfn-medic's own stack.
pub async fn of(session: &Session, pattern: &Pattern) -> Matches {
    match with_timeout(LOOK_UP_BUDGET, roots_of_matches(session, pattern)).await {
        Ok(roots) => Matches {
            count: Some(roots.len()),
            roots: roots.iter().flatten().map(StackId::to_string).filter(|root| !pattern.matches(root)).collect(),
        },
        Err(error) => {
            log_failed_look_up("the stacks that the pattern matches", &error);
            Matches::default()
        }
    }
}

/// Returns an entry for each stack that matches: its root stack, or `None` if it is itself a root stack.
async fn roots_of_matches(
    Session { aws, region, .. }: &Session,
    pattern: &Pattern,
) -> CallResult<Vec<Option<StackId>>> {
    if !is_pattern(pattern.as_str()) {
        let stack = aws.describe_named(region, pattern.as_str()).await?;
        return Ok(stack.into_iter().map(|stack| stack.root).collect());
    }
    let statuses: Vec<Status> = Status::known().filter(|&status| status != Status::DeleteComplete).collect();
    let stacks = aws.list(region, &statuses).await?;
    Ok(stacks.into_iter().filter(|stack| pattern.matches(stack.id.name())).map(|stack| stack.root).collect())
}
