//! Asks ElastiCache whether a replication group has settled.

use aws_sdk_elasticache::Client;

use super::ready_if;
use crate::aws::{Aws, failed};
use crate::ports::CallResult;
use crate::services::{PhysicalResource, Readiness};

pub async fn replication_group(aws: &Aws, resource: &PhysicalResource) -> CallResult<Readiness> {
    let client = aws.client(&resource.region, "DescribeReplicationGroups", Client::new).await;
    let request = client.describe_replication_groups().replication_group_id(&resource.id);
    let output = request.send().await.map_err(failed("DescribeReplicationGroups"))?;
    ready_if(
        "DescribeReplicationGroups",
        output.replication_groups().first().and_then(|found| found.status()),
        "available",
    )
}
