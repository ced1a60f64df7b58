//! Who was denied what.

use crate::catalogue::Cause;
use crate::diagnosis::Failure;
use crate::text::Masked;

/// An action that IAM's simulator can be asked about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
    pub principal: String,
    pub action: Masked,
    pub resource: Option<Masked>,
}

impl Permission {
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

    /// The ARN on which to advise further actions than the one that was denied, if that is safe.
    pub fn resource_for_more_actions(&self) -> Option<&str> {
        // A role's schema lists the actions that attach any policy to it and let anyone assume it.
        self.resource.as_deref().filter(|arn| !may_name_identities(arn))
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

/// A right over whichever role, user or policy a wildcard matches is a way to an administrator's rights.
pub fn is_narrow_enough_to_grant(arn: &str) -> bool {
    !(may_name_identities(arn) && arn.contains(['*', '?']))
}

/// Whether whoever may do this can give a role or a user any rights, or get to act as it.
pub fn manages_permissions(action: &str) -> bool {
    let Some(call) = action.strip_prefix("iam:") else { return false };
    let only_reads = call.starts_with("Get") || call.starts_with("List");
    !only_reads
        && ["Policy", "PermissionsBoundary", "AccessKey", "LoginProfile", "ToGroup"]
            .iter()
            .any(|part| call.contains(part))
}

/// `identity` is an ARN or a bare name. A name is unique in its account, whatever the path.
pub fn is_same_identity(principal: &str, identity: &str) -> bool {
    principal.rsplit('/').next() == identity.rsplit('/').next()
}

fn may_name_identities(arn: &str) -> bool {
    matches!(arn.split(':').nth(2), Some("iam" | "sts" | "sso" | "organizations" | "*") | None)
}
