//! Recognizes changes that a rollback cannot undo. `one-way.toml` lists them, and its header explains each field.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use chrono::NaiveDate;
use serde::Deserialize;

use super::words::Words;
use super::{Cause, Recipe, matches_type};
use crate::data;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OneWay {
    #[serde(default)]
    types: Vec<String>,
    phrases: Vec<String>,
    #[serde(default)]
    vetoes: Vec<String>,
    pub headline: String,
    pub why: String,
    pub stays: String,
    pub realign: Recipe,
    /// This field and the next give the path of a property for each resource type.
    #[serde(default)]
    pub grows: BTreeMap<String, String>,
    #[serde(default)]
    pub gains: BTreeMap<String, String>,
    pub retired: Option<Retired>,
    #[cfg_attr(not(test), allow(dead_code, reason = "the tests and the generated page read them"))]
    pub examples: Vec<(String, String)>,
}

/// The values of a property that AWS stops accepting.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Retired {
    #[serde(rename = "type")]
    pub resource_type: String,
    pub property: String,
    since: BTreeMap<NaiveDate, Vec<String>>,
}

impl Retired {
    pub fn includes(&self, value: &str, today: NaiveDate) -> bool {
        self.since.range(..=today).any(|(_, values)| values.iter().any(|retired| retired == value))
    }
}

/// There is only one copy of each entry, so entries are compared by address.
impl PartialEq for OneWay {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for OneWay {}

pub fn one_way_changes() -> &'static [OneWay] {
    #[derive(Deserialize)]
    struct OneWayFile {
        change: Vec<OneWay>,
    }
    static PARSED: LazyLock<OneWayFile> = LazyLock::new(|| data::parsed!("src/catalogue/one-way.toml"));
    &PARSED.change
}

/// Returns the irreversible change that explains a failure during a rollback, if there is one.
pub fn one_way(cause: Cause, message: &str, resource_type: &str) -> Option<&'static OneWay> {
    // Failures with these causes are transient or can be repaired, whatever else the message mentions.
    if cause.is_transient()
        || matches!(cause, Cause::PermissionDenied | Cause::RoleNotAssumable | Cause::GuardrailBlocked)
    {
        return None;
    }
    let words = Words::of(message);
    one_way_changes().iter().find(|change| {
        (change.types.is_empty() || change.types.iter().any(|known| matches_type(known, resource_type)))
            && change.phrases.iter().any(|phrase| words.has(phrase))
            && !change.vetoes.iter().any(|phrase| words.has(phrase))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalogue::judge;

    fn of(resource_type: &str, reason: &str) -> Option<&'static OneWay> {
        one_way(judge(&reason.into(), Some(resource_type)).cause, reason, resource_type)
    }

    #[test]
    fn each_example_finds_its_own_entry() {
        for change in one_way_changes() {
            for (resource_type, reason) in &change.examples {
                assert_eq!(of(resource_type, reason), Some(change), "{reason}");
                assert!(
                    judge(&reason.into(), Some(resource_type)).certain,
                    "a skip is never advised on a guess: {reason}"
                );
            }
        }
    }

    #[test]
    fn what_can_be_repaired_is_never_one_way() {
        for (resource_type, reason) in [
            ("AWS::SQS::Queue", "The specified queue does not exist."),
            ("AWS::IAM::Policy", "The role with name api-role cannot be found."),
            ("AWS::Lambda::Function", "Function not found: arn:aws:lambda:eu-west-1:1:function:api"),
            ("AWS::ApiGateway::Stage", "Invalid stage identifier specified"),
            ("AWS::RDS::DBInstance", "Database instance is not in available state."),
            (
                "AWS::EC2::Instance",
                "The instance 'i-0a1b2c3d4e5f60718' is not in a state from which it can be started.",
            ),
            (
                "AWS::AutoScaling::AutoScalingGroup",
                "The specified launch template, with template name web, does not exist.",
            ),
            ("AWS::AutoScaling::AutoScalingGroup", "The image id '[ami-0a1b2c3d]' does not exist"),
            ("AWS::EC2::Volume", "The snapshot 'snap-0a1b2c3d' does not exist."),
            ("AWS::EC2::VolumeAttachment", "The volume 'vol-0a1b2c3d' does not exist."),
            ("AWS::EC2::Instance", "The security group 'sg-0a1b2c3d' does not exist in VPC 'vpc-0a1b2c3d'"),
            ("AWS::Lambda::Version", "Function not found: arn:aws:lambda:eu-west-1:1:function:api"),
            ("AWS::Lambda::Alias", "Function not found: arn:aws:lambda:eu-west-1:1:function:api:$LATEST"),
            (
                "AWS::EC2::Instance",
                "You are not authorized to perform this operation, or i-0a1b2c3d4e5f60718 does not exist",
            ),
        ] {
            assert_eq!(of(resource_type, reason), None, "{reason}");
        }
    }
}
