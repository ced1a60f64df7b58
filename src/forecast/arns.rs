//! Works out the ARN of a changed resource. A role's grants are often limited to some ARNs, so IAM's simulator gives a
//! better answer for one.

use super::Proposal;
use super::names::name_property;
use crate::model::{Change, Schema};
use crate::template::Evaluated;
use crate::text::Unmasked;

/// The ARNs of common types, after `arn:PARTITION:`. `{name}` is the resource's name or the end of its id, and `{path}`
/// is its `Path`.
const FORMS: [(&str, &str); 12] = [
    ("AWS::CloudWatch::Alarm", "cloudwatch:{region}:{account}:alarm:{name}"),
    ("AWS::DynamoDB::GlobalTable", "dynamodb:{region}:{account}:table/{name}"),
    ("AWS::DynamoDB::Table", "dynamodb:{region}:{account}:table/{name}"),
    ("AWS::Events::EventBus", "events:{region}:{account}:event-bus/{name}"),
    ("AWS::IAM::Role", "iam::{account}:role{path}{name}"),
    ("AWS::Kinesis::Stream", "kinesis:{region}:{account}:stream/{name}"),
    ("AWS::Lambda::Function", "lambda:{region}:{account}:function:{name}"),
    ("AWS::RDS::DBCluster", "rds:{region}:{account}:cluster:{lowercase_name}"),
    ("AWS::RDS::DBInstance", "rds:{region}:{account}:db:{lowercase_name}"),
    ("AWS::S3::Bucket", "s3:::{lowercase_name}"),
    ("AWS::SNS::Topic", "sns:{region}:{account}:{name}"),
    ("AWS::SQS::Queue", "sqs:{region}:{account}:{name}"),
];

/// Returns the ARN of the resource that the change updates or creates, if its form is known. A name that CloudFormation
/// has yet to generate ends in a wildcard.
pub fn arn_of(proposal: &Proposal, change: &Change, schema: &Schema) -> Option<String> {
    let (stack, id) = (proposal.stack(), &change.logical_id);
    let name = match change.physical_id.as_ref().filter(|_| change.may_be_in_place()).map(Unmasked::expose) {
        Some(arn) if arn.starts_with("arn:") && !arn.contains('|') => return Some(arn.to_owned()),
        Some(physical_id) if physical_id.starts_with("https://") => physical_id.rsplit('/').next()?.to_owned(),
        Some(physical_id) => physical_id.to_owned(),
        None => match proposal.after.property(id, name_property(&change.resource_type, schema)?) {
            Evaluated::Absent => format!("{}-{id}-*", stack.name()),
            name => name.text()?.to_owned(),
        },
    };
    let path = proposal.after.property(id, "Path");
    let (_, form) = FORMS.iter().find(|(resource_type, _)| change.resource_type == *resource_type)?;
    let rest = form
        .replace("{region}", stack.region())
        .replace("{account}", stack.account())
        .replace("{path}", if path == Evaluated::Absent { "/" } else { path.text()? })
        .replace("{lowercase_name}", &name.to_lowercase())
        .replace("{name}", &name);
    Some(format!("arn:{}:{rest}", stack.partition()))
}
