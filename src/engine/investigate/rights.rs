//! People grant rights one denial at a time. This finds the ones that would be denied next.

use crate::diagnosis::Failure;
use crate::ports::{Called, Evidence};
use crate::services::iam::Permission;
use crate::text::Masked;

/// The longest real lists have about 80.
const MAX_ACTIONS: usize = 100;

pub async fn also_lacks(sources: &impl Evidence, failure: &Failure, denied: &Permission) -> Called<Vec<Masked>> {
    let facts = failure.facts();
    let resource = &failure.resource;
    // No Allow can help with these, and only AWS's own types are sure to have a schema.
    if facts.contains_key("denied_by")
        || facts.contains_key("explicit_deny")
        || !resource.resource_type.starts_with("AWS::")
    {
        return Ok(Vec::new());
    }
    // Without an ARN the simulator asks about every resource, and a role with narrow grants seems to lack them all.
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

/// No wildcard, and nothing that could change the statement that it is pasted in.
fn is_one_action(action: &str) -> bool {
    let is_name =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    action.split_once(':').is_some_and(|(service, name)| is_name(service) && is_name(name))
}
