//! Asks IAM's policy simulator which permissions a principal has.

use aws_sdk_iam::Client;
use aws_sdk_iam::types::PolicyEvaluationDecisionType as Decision;

use super::no_status;
use crate::aws::{Aws, failed, page};
use crate::ports::{CallResult, all_pages};
use crate::services::Readiness;
use crate::services::iam::Permission;
use crate::text::Masked;

impl Aws {
    pub(super) async fn is_granted(&self, permission: &Permission) -> CallResult<Readiness> {
        let decisions = self
            .simulate(&permission.principal, std::slice::from_ref(&permission.action), permission.resource.as_deref())
            .await?;
        match decisions.first() {
            Some((_, Decision::Allowed)) => Ok(Readiness::Ready),
            Some((_, Decision::ImplicitDeny | Decision::ExplicitDeny)) => Ok(Readiness::NotYet),
            _ => Err(no_status("SimulatePrincipalPolicy")),
        }
    }

    pub(in crate::aws) async fn implicitly_denied(
        &self,
        principal: &str,
        actions: &[Masked],
        resource: Option<&str>,
    ) -> CallResult<Vec<Masked>> {
        let decisions = self.simulate(principal, actions, resource).await?.into_iter();
        Ok(decisions.filter(|(_, decision)| *decision == Decision::ImplicitDeny).map(|(action, _)| action).collect())
    }

    /// Returns the simulator's decision for each of `actions`. Any other action in its answer is ignored.
    async fn simulate(
        &self,
        principal: &str,
        actions: &[Masked],
        resource: Option<&str>,
    ) -> CallResult<Vec<(Masked, Decision)>> {
        // IAM has one endpoint in each partition, so any region of the partition will do.
        let region = self.config.region().map(ToString::to_string).unwrap_or_default();
        all_pages(async |marker| {
            let request =
                self.client(&region, "SimulatePrincipalPolicy", Client::new).await.simulate_principal_policy();
            let request = request
                .policy_source_arn(principal)
                .set_action_names(Some(actions.iter().map(Masked::to_string).collect()))
                .set_resource_arns(resource.map(|resource| vec![resource.to_owned()]));
            let output = request.set_marker(marker).send().await.map_err(failed("SimulatePrincipalPolicy"))?;
            let decisions = output.evaluation_results().iter().filter_map(|result| {
                let action = actions.iter().find(|action| action.eq_ignore_ascii_case(result.eval_action_name()))?;
                Some((action.clone(), result.eval_decision().clone()))
            });
            let next = if output.is_truncated() { output.marker() } else { None };
            Ok(page(decisions, next))
        })
        .await
    }
}
