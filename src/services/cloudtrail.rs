//! Works out the region in which CloudTrail records a service's calls, and the name that it uses for the service.

/// These services log to one region of each partition, whatever the stack's region is.
const GLOBAL_SERVICES: [&str; 4] = ["iam", "cloudfront", "route53", "organizations"];

/// Returns the region whose trail has the calls about `subject`, which is a resource type or an ARN.
pub fn region_of<'a>(subject: &str, partition: &str, stack_region: &'a str) -> &'a str {
    let service = subject
        .strip_prefix("arn:")
        .map_or_else(|| service_of(subject), |arn| arn.split(':').nth(1).unwrap_or_default().to_owned());
    match partition {
        "aws" if GLOBAL_SERVICES.contains(&service.as_str()) => "us-east-1",
        "aws-us-gov" if GLOBAL_SERVICES.contains(&service.as_str()) => "us-gov-west-1",
        _ => stack_region,
    }
}

/// True if `source`, a CloudTrail event source without its domain, is the service of this resource type.
pub fn is_source_of(source: &str, resource_type: &str) -> bool {
    let service = service_of(resource_type);
    source.replace('-', "") == service || source.split('-').next() == Some(&service)
}

fn service_of(resource_type: &str) -> String {
    let service = resource_type.split("::").nth(1).unwrap_or_default().to_lowercase();
    let source = match service.as_str() {
        "apigatewayv2" => "apigateway",
        "applicationautoscaling" => "autoscaling",
        "certificatemanager" => "acm",
        "cloudwatch" => "monitoring",
        "docdb" | "neptune" => "rds",
        "efs" => "elasticfilesystem",
        "elasticloadbalancingv2" => "elasticloadbalancing",
        "elasticsearch" | "opensearchservice" => "es",
        "kinesisfirehose" => "firehose",
        "msk" => "kafka",
        "stepfunctions" => "states",
        same => same,
    };
    source.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_global_service_has_one_trail_in_each_partition() {
        for (subject, partition, expected) in [
            ("AWS::IAM::Role", "aws", "us-east-1"),
            ("arn:aws:iam::1:policy/a", "aws", "us-east-1"),
            ("AWS::IAM::Role", "aws-us-gov", "us-gov-west-1"),
            ("AWS::Route53Resolver::ResolverRule", "aws", "here"),
            ("arn:aws:sqs:eu-west-1:1:iam", "aws", "here"),
        ] {
            assert_eq!(region_of(subject, partition, "here"), expected, "{subject}");
        }
    }
}
