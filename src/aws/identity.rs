//! Asks which account the credentials are for. The call needs no permission.

use super::{Aws, failed};
use crate::ports::CallResult;
use crate::text::Masked;

impl Aws {
    pub async fn account(&self, region: &str) -> CallResult<Option<Masked>> {
        let sts = self.client(region, "GetCallerIdentity", aws_sdk_sts::Client::new).await;
        let identity = sts.get_caller_identity().send().await.map_err(failed("GetCallerIdentity"))?;
        Ok(identity.account().map(Masked::name))
    }
}
