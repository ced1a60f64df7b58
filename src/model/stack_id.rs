use std::fmt;

use serde::{Deserialize, Serialize};

/// What stands in for each part that is not known. No real part has an underscore.
const UNKNOWN_NAME: &str = "STACK_NAME";
const UNKNOWN_REGION: &str = "AWS_REGION";
const UNKNOWN_ACCOUNT: &str = "ACCOUNT_ID";
const UNKNOWN_ARN: &str = "STACK_ARN";

/// `None` for a stand-in.
pub fn known(part: &str) -> Option<&str> {
    (![UNKNOWN_NAME, UNKNOWN_REGION, UNKNOWN_ACCOUNT, UNKNOWN_ARN].contains(&part)).then_some(part)
}

/// A nested stack's generated name can pass the 128 characters that a root may have.
fn is_plain(part: &str) -> bool {
    (1..=255).contains(&part.len()) && part.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
}

/// A stack's ARN, or a StackSet's. Each part is checked, so it is safe in a message, a command or a host name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct StackId(String);

#[derive(Debug, thiserror::Error)]
#[error("not a stack ARN (arn:aws:cloudformation:REGION:ACCOUNT:stack/NAME/ID)")]
pub struct NotAStackId;

impl TryFrom<String> for StackId {
    type Error = NotAStackId;

    fn try_from(arn: String) -> Result<Self, NotAStackId> {
        Self::of_kind("stack", arn).ok_or(NotAStackId)
    }
}

impl StackId {
    pub fn parse(arn: &str) -> Option<Self> {
        Self::of_kind("stack", arn.to_owned())
    }

    pub fn of_stack_set(arn: &str) -> Option<Self> {
        Self::of_kind("stackset", arn.to_owned())
    }

    fn of_kind(kind: &str, arn: String) -> Option<Self> {
        let parts: Vec<&str> = arn.splitn(9, [':', '/']).collect();
        let has_shape = matches!(parts[..], ["arn", _, "cloudformation", _, _, found, _, _] if found == kind);
        (has_shape && parts.into_iter().all(is_plain)).then_some(Self(arn))
    }

    /// For a stack that only a log tells of, or that does not exist yet. It is never given to AWS.
    pub fn partial(name: Option<&str>, region: Option<&str>) -> Self {
        let name = name.filter(|name| is_plain(name)).unwrap_or(UNKNOWN_NAME);
        let region = region.filter(|region| is_plain(region)).unwrap_or(UNKNOWN_REGION);
        Self(format!("arn:aws:cloudformation:{region}:{UNKNOWN_ACCOUNT}:stack/{name}/"))
    }

    pub fn is_partial(&self) -> bool {
        self.0.ends_with('/')
    }

    /// What StackSets' calls take in place of a name, which a later StackSet could have too.
    pub fn unique_name(&self) -> &str {
        self.0.split_once('/').map_or("", |(_, rest)| rest)
    }

    /// The name has to do where the ARN is not known.
    pub fn arn(&self) -> &str {
        if self.is_partial() { self.name() } else { &self.0 }
    }

    /// For where a name will not do.
    pub fn arn_or_stand_in(&self) -> &str {
        if self.is_partial() { UNKNOWN_ARN } else { &self.0 }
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
    fn a_partial_id_knows_only_the_plain_parts_that_it_was_given() {
        let id = StackId::partial(Some("shop"), Some("example.com#"));
        assert_eq!(
            [id.name(), id.region(), id.account(), id.arn_or_stand_in()].map(known),
            [Some("shop"), None, None, None]
        );
        assert_eq!(StackId::parse(&id.0), None);
    }

    #[test]
    fn an_arn_that_could_carry_markup_or_a_host_is_refused() {
        for arn in [
            "shop",
            "arn:aws:cloudformation:us-east-1:1:stackset/shop:1",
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
