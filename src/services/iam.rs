//! Who was denied what.

use crate::catalogue::Cause;
use crate::diagnosis::Failure;
use crate::text::Masked;

/// An action that IAM's simulator can be asked about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Right {
    pub principal: String,
    pub action: Masked,
    pub resource: Option<Masked>,
}

impl Right {
    /// What a denial names. If it names no caller, that was the stack's service role.
    pub fn denied_in(failure: &Failure, stack_role: Option<&str>) -> Option<Self> {
        if failure.cause() != Cause::PermissionDenied {
            return None;
        }
        let mut facts = failure.facts();
        facts.retain(|_, value| value.is_whole());
        let principal = match facts.get("principal") {
            Some(principal) => principal_arn(principal, stack_role),
            None => stack_role?.to_owned(),
        };
        Some(Self { principal, action: facts.remove("action")?, resource: facts.remove("denied_resource") })
    }

    /// Only an action of the same service can be about the same resource.
    pub fn is_of_same_service(&self, action: &str) -> bool {
        action.split(':').next() == self.action.split(':').next()
    }
}

/// IAM's own commands take the role, not the session that a denial names.
pub fn principal_arn(principal: &str, stack_role: Option<&str>) -> String {
    let Some((prefix, session)) = principal.split_once(":assumed-role/") else { return principal.to_owned() };
    let name = session.split('/').next().unwrap_or_default();
    let roles = format!("{}:role/", prefix.replace(":sts:", ":iam:"));
    // A session's ARN drops the role's path, which the stack's own record still has.
    let known = stack_role.filter(|role| role.starts_with(&roles) && role.rsplit('/').next() == Some(name));
    known.map_or_else(|| format!("{roles}{name}"), str::to_owned)
}
