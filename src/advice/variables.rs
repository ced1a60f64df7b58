//! The `${names}` that the catalogue's text and commands can use.

use std::collections::BTreeMap;

use chrono::{SecondsFormat, TimeDelta};

use super::commands::FAILED_EVENTS;
use super::replacement::AtStake;
use crate::catalogue::{Facts, handler_author, stated_rule, states_a_rule};
use crate::diagnosis::{Failure, Resource};
use crate::model::{Stack, Time, Tool, has_generated_name};
use crate::services::{cloudtrail, ecs, iam, log_group};
use crate::text::{Masked, Unmasked};

/// Widens a time range at both ends, to allow for a difference between a service's clock and CloudFormation's.
const MARGIN: TimeDelta = TimeDelta::minutes(1);
const MAX_VALUE: usize = 512;
const ESCALATION_WARNING: &str = "This action can raise a role's or a user's permissions, so grant it only on one \
                                  that this stack owns, and never on the role that deploys.";

const GENERATED_NAME: &str = "CloudFormation makes up a new ending for that name each time, so put a wildcard in place of \
                              the part after the last hyphen.";

#[derive(Clone, Debug, Default)]
pub struct Variables {
    values: BTreeMap<String, String>,
    pub(super) at_stake: AtStake,
}

impl Variables {
    pub fn of_message(message: &Masked, facts: Facts) -> Self {
        let mut variables = Self::default();
        variables.set_flag("states_rule", states_a_rule(message));
        variables.set_some("rule", stated_rule(message));
        for (name, value) in facts {
            variables.set_masked(&name, &value);
        }
        variables.set("deployer", "the role or user that deploys");
        variables.set_principal(None);
        variables.set_statement();
        variables
    }

    pub fn of_failure(stack: &Stack, failure: &Failure) -> Self {
        let mut variables = Self::of_message(failure.message(), failure.facts());
        variables.set_principal(stack.role());
        variables.add_resource(stack, &failure.resource, &failure.reason);
        if failure.is_of_an_unnamed_resource() {
            variables.set("id", "the resource");
        }
        variables.set_flag("hides_error", failure.hides_error());
        variables.add_findings(stack, failure);
        variables.at_stake = AtStake::of(failure);
        variables
    }

    /// Returns the variables for a failed StackSet instance. StackSets does not name the instance's stack, so the steps
    /// that need a stack name are left out.
    pub fn of_instance(failure: &Failure, region: &str) -> Self {
        let resource = &failure.resource;
        let mut variables = Self::of_message(failure.message(), failure.facts());
        variables.set("deployer", "the StackSet's execution role");
        variables.set("id", &resource.logical_id);
        variables.set_type(&resource.resource_type);
        variables.set("region", region);
        variables.set_trail_region(resource.stack.partition());
        variables.set_period(resource);
        variables
    }

    pub fn of_resource(stack: &Stack, resource: &Resource) -> Self {
        let mut variables = Self::default();
        variables.add_resource(stack, resource, &Unmasked::default());
        variables
    }

    fn add_resource(&mut self, stack: &Stack, resource: &Resource, reason: &Unmasked) {
        let physical_id = resource.physical_id.as_ref().map(Unmasked::expose);
        let texts =
            || physical_id.into_iter().chain([reason.expose()]).chain(resource.evidence.iter().map(AsRef::as_ref));
        let word =
            |fits: fn(&&str) -> bool| texts().flat_map(|text| text.split([' ', '\'', '(', ')', ',', '|'])).find(fits);
        self.set("id", if resource.is_the_stack_itself() { "the stack" } else { &resource.logical_id });
        self.set_type(&resource.resource_type);
        self.set("stack", resource.stack.name());
        self.set("stack_arn", resource.stack.arn());
        self.set("region", resource.stack.region());
        self.set("root", stack.id().name());
        self.set_trail_region(resource.stack.partition());
        self.set("failed_events", FAILED_EVENTS);
        self.set_period(resource);
        self.set_flag("has_evidence", !resource.evidence.is_empty());
        self.set_some("physical_id", physical_id);
        self.set_some("deployer", stack.role());
        let service_token = resource.handler.as_ref().map(|handler| handler.token.expose());
        self.set_some("handler", service_token.filter(|token| token.contains(":function:")));
        self.set_flag("is_cdk_app", stack.tool().is_some_and(Tool::has_constructs));
        self.set_some("log_group", log_group(resource, reason));
        for (name, value) in ecs::Service::of(resource, reason).iter().flat_map(ecs::Service::variables) {
            self.set(name, value);
        }
        // A security group in the default VPC has its name as its physical id, so an `sg-` id in the reason is
        // preferred.
        self.set_some("security_group", word(|word| word.starts_with("sg-")).or(physical_id));
        self.set_some("subnet", word(|word| word.starts_with("subnet-")).or(physical_id));
        self.set_some("vpc", word(|word| word.starts_with("vpc-")));
        self.set_some(
            "instance",
            word(|word| {
                word.strip_prefix("i-").is_some_and(|id| id.len() >= 8 && id.bytes().all(|b| b.is_ascii_hexdigit()))
            }),
        );
        let signal_id = self.get("instance").unwrap_or("operator").to_owned();
        self.set("signal_id", signal_id);
    }

    pub fn set_type(&mut self, resource_type: &str) {
        self.set("type", resource_type);
        self.set_some("handler_author", handler_author(resource_type));
        self.set_some("quota_service", quota_service(resource_type));
    }

    /// Sets the region in which to search CloudTrail. Call this after the type and the region are set.
    pub fn set_trail_region(&mut self, partition: &str) {
        let subject = self.get("missing").filter(|name| name.starts_with("arn:")).or(self.get("type"));
        let region =
            cloudtrail::region_of(subject.unwrap_or_default(), partition, self.get("region").unwrap_or_default());
        let region = region.to_owned();
        self.set("trail_region", region);
    }

    /// Sets the IAM statement that would allow the denied action. Its parts are already masked. It is not masked again
    /// as a whole, because the name of an action on secrets would be mistaken for a secret.
    fn set_statement(&mut self) {
        let manages_permissions = self.get("action").is_some_and(iam::manages_permissions);
        let identity = self.get("denied_resource").or(self.get("denied_identity"));
        if manages_permissions
            && let (Some(principal), Some(identity)) = (self.get("principal_arn"), identity)
            && iam::is_same_identity(principal, identity)
        {
            return self.set_flag("changes_own_permissions", true);
        }
        let Some(action) = self.get("action") else { return };
        let arn = self.get("denied_resource").filter(|arn| iam::is_narrow_enough_to_grant(arn));
        // IAM refuses the placeholder, so nobody can paste in a grant on every resource by mistake.
        let resource = arn.unwrap_or("RESOURCE_ARN");
        let mut parts = vec![format!(r#"{{"Effect":"Allow","Action":"{action}","Resource":"{resource}"}}"#)];
        if arn.is_none() {
            parts.push("No single ARN is known, so fill in the one that this call needs.".to_owned());
        }
        if arn.is_some_and(has_generated_name)
            && action.split(':').nth(1).is_some_and(|call| call.starts_with("Create"))
        {
            parts.push(GENERATED_NAME.to_owned());
        }
        if manages_permissions {
            parts.push(ESCALATION_WARNING.to_owned());
        } else if arn.is_none() {
            parts.push("Use a wildcard only if the action cannot be limited to a resource.".to_owned());
        }
        self.values.insert("statement".to_owned(), parts.join(" "));
    }

    fn set_principal(&mut self, stack_role: Option<&str>) {
        let arn = self.get("principal").map(|principal| iam::principal_arn(principal, stack_role));
        self.set_some("principal_arn", arn);
    }

    fn set_period(&mut self, resource: &Resource) {
        if let Some((began, ended)) = resource.period() {
            self.set_time("began", began - MARGIN);
            self.set_time("ended", ended + MARGIN);
        } else {
            self.set("began_ms", "START_MILLISECONDS");
            self.set("ended_ms", "END_MILLISECONDS");
            self.set_unknown_times();
        }
    }

    fn set_time(&mut self, name: &str, time: Time) {
        self.set(name, time.to_rfc3339_opts(SecondsFormat::Secs, true));
        self.set(&format!("{name}_ms"), (time.timestamp() * 1000).to_string());
    }

    pub fn set_unknown_times(&mut self) {
        self.set("began", "START_TIME");
        self.set("ended", "END_TIME");
    }

    /// Sets a variable that only selects steps, and is never shown. A flag that is already set stays set.
    pub fn set_flag(&mut self, name: &str, is_set: bool) {
        if is_set {
            self.values.insert(name.to_owned(), "yes".to_owned());
        }
    }

    /// Sets a list of IAM actions, unless it is empty or too long to read. It is not masked again as a whole, because
    /// the name of an action on secrets would be mistaken for a secret.
    pub(super) fn set_list(&mut self, name: &str, actions: &str) {
        if (1..=MAX_VALUE).contains(&actions.len()) {
            self.values.insert(name.to_owned(), actions.to_owned());
        }
    }

    pub(super) fn set_some(&mut self, name: &str, value: Option<impl AsRef<str>>) {
        if let Some(value) = value {
            self.set(name, value);
        }
    }

    /// Sets a variable, unless masking would change the value. A command needs the exact value or none.
    pub fn set(&mut self, name: &str, value: impl AsRef<str>) {
        let masked = Masked::new(value.as_ref());
        if masked == value.as_ref() {
            self.set_masked(name, &masked);
        }
    }

    /// Sets a variable, unless the value is empty, too long or partly masked, or the AWS CLI would read it as a flag or
    /// a file.
    fn set_masked(&mut self, name: &str, value: &Masked) {
        let is_special = ["-", "file://", "fileb://"].iter().any(|prefix| value.starts_with(prefix));
        if (1..=MAX_VALUE).contains(&value.len()) && !is_special && value.is_unaltered() {
            self.values.insert(name.to_owned(), value.to_string());
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    /// Replaces each `${name}` with its value, or returns `None` if a name has no value. A `${name}` inside a value is
    /// not expanded.
    pub fn fill(&self, template: &str) -> Option<String> {
        let mut pieces = template.split("${");
        let mut filled = pieces.next()?.to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once('}')?;
            filled.extend([self.get(name)?, rest]);
        }
        Some(filled)
    }
}

/// Returns the code that Service Quotas uses for this resource type's service, if the code is known.
fn quota_service(resource_type: &str) -> Option<String> {
    const SAME_NAME: [&str; 22] = [
        "appsync",
        "athena",
        "autoscaling",
        "cloudformation",
        "cloudfront",
        "codebuild",
        "dynamodb",
        "ecr",
        "ecs",
        "eks",
        "elasticache",
        "events",
        "glue",
        "iam",
        "kinesis",
        "kms",
        "lambda",
        "logs",
        "rds",
        "route53",
        "s3",
        "sns",
    ];
    const OF_VPC: [&str; 8] =
        ["VPC", "Subnet", "SecurityGroup", "InternetGateway", "NatGateway", "Route", "NetworkAcl", "NetworkInterface"];
    let (service, kind) = resource_type.strip_prefix("AWS::")?.split_once("::")?;
    let service = service.to_lowercase();
    let code = match service.as_str() {
        "ec2" if OF_VPC.iter().any(|prefix| kind.starts_with(prefix)) => "vpc",
        "ec2" => "ec2",
        "apigateway" | "apigatewayv2" => "apigateway",
        "elasticloadbalancing" | "elasticloadbalancingv2" => "elasticloadbalancing",
        "cloudwatch" => "monitoring",
        "stepfunctions" => "states",
        other => SAME_NAME.into_iter().find(|&known| known == other)?,
    };
    Some(code.to_owned())
}
