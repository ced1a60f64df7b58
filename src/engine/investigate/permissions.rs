//! Finds the permissions that would be denied next, so that a person can grant them all at once and not one denial at a
//! time.

use crate::diagnosis::Failure;
use crate::ports::{CallResult, Evidence};
use crate::services::iam::Permission;
use crate::text::Masked;

/// The most actions that are simulated. The longest lists in real schemas have about 80.
const MAX_ACTIONS: usize = 100;

pub async fn other_missing_actions(
    sources: &impl Evidence,
    failure: &Failure,
    denied: &Permission,
) -> CallResult<Vec<Masked>> {
    let facts = failure.facts();
    let resource = &failure.resource;
    // Adding an Allow does not fix either of these denials. Only AWS's own types are sure to have a schema.
    if facts.contains_key("denied_by")
        || facts.contains_key("explicit_deny")
        || !resource.resource_type.starts_with("AWS::")
    {
        return Ok(Vec::new());
    }
    // Without an ARN the simulator checks all resources, so a role with narrow grants would seem to lack every action.
    let Some(arn) = denied.resource_for_more_actions() else { return Ok(Vec::new()) };
    let operation = resource.status.split('_').next().unwrap_or_default().to_lowercase();
    let mut actions = sources.handler_actions(resource.stack.region(), &resource.resource_type, &operation).await?;
    actions.retain(|action| is_one_action(action) && !action.eq_ignore_ascii_case(&denied.action));
    actions.sort();
    actions.dedup();
    actions.truncate(MAX_ACTIONS);
    let (same_service, others): (Vec<Masked>, Vec<Masked>) =
        actions.into_iter().partition(|action| denied.is_of_same_service(action));
    let lacking = async |actions: &[Masked], resource: Option<&str>| {
        if actions.is_empty() {
            Ok(Vec::new())
        } else {
            sources.not_allowed(&denied.principal, actions, resource).await
        }
    };
    let (same_service, others) = tokio::try_join!(lacking(&same_service, Some(arn)), lacking(&others, None))?;
    Ok([same_service, others].concat())
}

/// True if `action` has no wildcard, and no character that could alter a policy statement that it is pasted into.
fn is_one_action(action: &str) -> bool {
    let is_name =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    action.split_once(':').is_some_and(|(service, name)| is_name(service) && is_name(name))
}
