//! Failures and resources as a report shows them.

use serde::Serialize;

use crate::catalogue::{Cause, Facts, Reason};
use crate::diagnosis::{Failure, Resource};
use crate::model::Time;
use crate::text::{clean, shorten};

/// CloudFormation's own limit on a logical id.
const MAX_NAME: usize = 255;
const MAX_EVIDENCE_LINES: usize = 12;

/// A resource that was skipped or is being waited on.
#[derive(Clone, Debug, Serialize)]
pub struct Pending {
    pub stack: String,
    pub path: Vec<String>,
    pub logical_id: String,
    pub resource_type: String,
    pub status: String,
    pub time: Time,
    pub evidence: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub resource: Pending,
    pub reason: String,
    /// The reason without its boilerplate.
    pub message: String,
    pub request_id: Option<String>,
    pub cause: Cause,
    pub transient: bool,
    pub facts: Facts,
}

fn name(text: &str) -> String {
    shorten(&clean(text), MAX_NAME)
}

impl From<&Resource> for Pending {
    fn from(resource: &Resource) -> Self {
        let mut evidence: Vec<String> =
            resource.evidence.iter().take(MAX_EVIDENCE_LINES).map(|line| clean(line)).collect();
        if resource.evidence.len() > MAX_EVIDENCE_LINES {
            evidence.push(format!("And {} more lines.", resource.evidence.len() - MAX_EVIDENCE_LINES));
        }
        Self {
            stack: resource.stack.name().to_owned(),
            path: resource.path.iter().map(|step| name(step)).collect(),
            logical_id: name(&resource.logical_id),
            resource_type: name(&resource.resource_type),
            status: name(&resource.status),
            time: resource.time,
            evidence,
        }
    }
}

impl From<&Failure> for Finding {
    fn from(failure: &Failure) -> Self {
        let reason = Reason::parse(&failure.reason);
        let message = clean(reason.plain());
        Self {
            resource: Pending::from(&failure.resource),
            reason: clean(&failure.reason),
            request_id: reason.request_id.map(name),
            cause: failure.cause,
            transient: failure.cause.is_transient(),
            facts: failure.cause.entry().facts(&message),
            message,
        }
    }
}

impl Pending {
    /// `Data > Jobs (AWS::SQS::Queue)`
    pub fn label(&self) -> String {
        let names: Vec<&str> = self.path.iter().chain([&self.logical_id]).map(String::as_str).collect();
        format!("{} ({})", names.join(" > "), self.resource_type)
    }
}
