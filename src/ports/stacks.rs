//! Defines the ports to CloudFormation in the watched account.

use super::{CallResult, ResultPage};
use crate::model::{DescribedStack, Drift, Event, FailedInstance, ListedStack, Operation, StackId, StackSet, Status};

pub trait Stacks {
    /// Returns the stack's description, or `None` if there is no such stack.
    async fn describe(&self, stack: &StackId) -> CallResult<Option<DescribedStack>>;
    async fn list(&self, region: &str, statuses: &[Status]) -> CallResult<Vec<ListedStack>>;
    /// Returns the modified and deleted resources that the last drift detection found.
    async fn drifts(&self, stack: &StackId) -> CallResult<Vec<Drift>>;
}

pub trait Events {
    /// Returns one page of the stack's events, newest first.
    async fn events(&self, stack: &StackId, page: Option<String>) -> CallResult<ResultPage<Event>>;
}

pub trait StackSets {
    /// Looks for the StackSet in this account, and then in the organization. Returns `None` if neither has it.
    async fn stack_set(&self, region: &str, name: &str) -> CallResult<Option<StackSet>>;
    async fn operation(&self, set: &StackSet, id: &str) -> CallResult<Operation>;
    async fn failed_instances(
        &self,
        set: &StackSet,
        id: &str,
        page: Option<String>,
    ) -> CallResult<ResultPage<FailedInstance>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Continued {
    /// The rollback was continued, by this call or by an earlier one with the same token.
    Started,
    StatusChanged,
}

/// The only change that the function can make to a stack. There is no way to skip, force or pass a role.
pub trait Rollbacks {
    /// Sends one request and never retries it, so that the caller knows whether any request may have taken effect.
    async fn continue_rollback(&self, stack: &StackId, token: &str) -> CallResult<Continued>;
}
