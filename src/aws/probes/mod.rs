//! Asks a blocker's own service whether the resource has settled. To support another service, add a file here, add its
//! resource types to `readiness`, and grant the permission for its call.

mod dynamodb;
mod ecs;
mod elasticache;
mod iam;
mod rds;

use super::Aws;
use crate::ports::{CallError, CallResult, ErrorKind, Probes};
use crate::services::{Probe, Readiness};

impl Probes for Aws {
    async fn readiness(&self, probe: &Probe) -> CallResult<Readiness> {
        // The futures are boxed because the SDK's are large, and a probe needs only one of them.
        match probe {
            Probe::Ecs(service) => Box::pin(self.ecs_readiness(service)).await,
            Probe::Permission(permission) => Box::pin(self.is_granted(permission)).await,
            Probe::Resource(resource) => match resource.resource_type.as_str() {
                "AWS::RDS::DBInstance" => Box::pin(rds::instance(self, resource)).await,
                "AWS::RDS::DBCluster" => Box::pin(rds::cluster(self, resource)).await,
                "AWS::ElastiCache::ReplicationGroup" => Box::pin(elasticache::replication_group(self, resource)).await,
                "AWS::DynamoDB::Table" | "AWS::DynamoDB::GlobalTable" => {
                    Box::pin(dynamodb::table(self, resource)).await
                }
                _ => Ok(Readiness::CannotTell),
            },
        }
    }
}

/// Returns `Ready` if `status` equals `settled`, and `NotYet` otherwise. A missing or empty status is an error.
fn ready_if(call: &str, status: Option<&str>, settled: &str) -> CallResult<Readiness> {
    let status = status.filter(|status| !status.is_empty()).ok_or_else(|| no_status(call))?;
    Ok(if status == settled { Readiness::Ready } else { Readiness::NotYet })
}

fn no_status(call: &str) -> CallError {
    CallError::new(ErrorKind::Refused, &format!("{call} does not show it"))
}
