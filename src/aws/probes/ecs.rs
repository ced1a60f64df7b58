//! Asks ECS whether a service has settled.

use super::no_status;
use crate::aws::Aws;
use crate::ports::CallResult;
use crate::services::Readiness;
use crate::services::ecs::Service;

impl Aws {
    pub(super) async fn ecs_readiness(&self, service: &Service) -> CallResult<Readiness> {
        let state = self.describe_service(service).await?;
        state.filter(|state| state.active).map(|state| state.readiness()).ok_or_else(|| no_status("DescribeServices"))
    }
}
