use std::fmt;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{Status, Time};
use crate::text::{Masked, Unmasked};

/// A stack's ARN. Each part is checked, so it is safe in a message, a command or a host name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct StackId(String);

#[derive(Debug, thiserror::Error)]
#[error("not a stack ARN (arn:aws:cloudformation:REGION:ACCOUNT:stack/NAME/ID)")]
pub struct NotAStackId;

impl TryFrom<String> for StackId {
    type Error = NotAStackId;

    fn try_from(arn: String) -> Result<Self, NotAStackId> {
        // A nested stack's generated name can pass the 128 characters that a root may have.
        let plain = |part: &&str| {
            (1..=255).contains(&part.len()) && part.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
        };
        let parts: Vec<&str> = arn.splitn(9, [':', '/']).collect();
        match parts[..] {
            ["arn", _, "cloudformation", _, _, "stack", _, _] if parts.iter().all(plain) => Ok(Self(arn)),
            _ => Err(NotAStackId),
        }
    }
}

impl StackId {
    pub fn parse(arn: &str) -> Option<Self> {
        arn.to_owned().try_into().ok()
    }

    pub fn arn(&self) -> &str {
        &self.0
    }

    pub fn partition(&self) -> &str {
        self.part(1)
    }

    pub fn region(&self) -> &str {
        self.part(3)
    }

    pub fn account(&self) -> &str {
        self.part(4)
    }

    pub fn name(&self) -> &str {
        self.part(6)
    }

    fn part(&self, index: usize) -> &str {
        self.0.split([':', '/']).nth(index).unwrap_or_default()
    }
}

impl fmt::Display for StackId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A stack as it is now. One that comes from a listing or an event has only the first fields.
#[derive(Clone, Debug)]
pub struct Stack {
    pub id: StackId,
    pub status: Status,
    pub reason: Option<Unmasked>,
    /// Set on nested stacks only.
    pub root: Option<StackId>,
    /// When the latest create, update or delete began. A rollback need not move it.
    pub began: Option<Time>,
    /// The id of the latest operation. Each rollback and continued rollback has its own.
    pub operation: Option<String>,
    pub role: Option<Masked>,
    pub tags: Vec<(Unmasked, Unmasked)>,
    pub termination_protected: bool,
    pub rollback_disabled: bool,
    /// Names only. The values may be secret.
    pub parameters: Vec<Masked>,
    pub capabilities: Vec<Masked>,
}

impl Stack {
    pub fn new(id: StackId, status: Status) -> Self {
        Self {
            id,
            status,
            reason: None,
            root: None,
            began: None,
            operation: None,
            role: None,
            tags: Vec::new(),
            termination_protected: false,
            rollback_disabled: false,
            parameters: Vec::new(),
            capabilities: Vec::new(),
        }
    }

    /// The update succeeded, but its cleanup gave up on something.
    pub fn abandoned_resources(&self) -> bool {
        self.status == Status::UpdateComplete
            && self.reason.as_ref().is_some_and(|reason| reason.expose().contains("could not be deleted"))
    }

    pub fn has_incident(&self) -> bool {
        self.status.is_watched() || self.abandoned_resources()
    }

    /// By when its latest operation began.
    pub fn is_older_than(&self, age: TimeDelta, now: Time) -> bool {
        self.began.is_some_and(|began| now - began > age)
    }

    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint { status: self.status, began: self.began, operation: self.operation.clone() }
    }
}

/// What a listing shows of a stack's state: enough to tell that it has changed without reading it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub status: Status,
    pub began: Option<Time>,
    pub operation: Option<String>,
}

impl Fingerprint {
    /// A fingerprint taken from an event has only a status.
    pub fn could_be(&self, other: &Self) -> bool {
        self == other || (self.status == other.status && (self.began.is_none() || other.began.is_none()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_arn_gives_its_parts() {
        let id = StackId::parse("arn:aws-cn:cloudformation:cn-north-1:111122223333:stack/shop/1-2").unwrap();
        assert_eq!(
            (id.partition(), id.region(), id.account(), id.name()),
            ("aws-cn", "cn-north-1", "111122223333", "shop")
        );
    }

    #[test]
    fn an_arn_that_could_carry_markup_or_a_host_is_refused() {
        for arn in [
            "shop",
            "arn:aws:s3:us-east-1:1:stack/shop/1",
            "arn:aws:cloudformation:example.com#:1:stack/shop/1",
            "arn:aws:cloudformation:us-east-1:1:stack/<!here>/1",
            "arn:aws:cloudformation:us-east-1:1:stack/shop/1/more",
            "arn:aws:cloudformation::1:stack/shop/1",
        ] {
            assert_eq!(StackId::parse(arn), None, "{arn}");
        }
    }
}
