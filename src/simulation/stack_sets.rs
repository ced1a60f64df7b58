//! Test helpers that script a failed StackSet operation, in the words that StackSets uses.

use super::World;
use super::script::{Fault, REGIONS};
use super::world::SimulatedOperation;
use crate::engine::{StackSetSubject, Subject};
use crate::model::{FailedInstance, Operation, OperationId, OperationStatus, SetAction, StackId, StackSet};
use crate::ports::Clock;
use crate::text::Masked;

/// Returns the reason that StackSets gives for an instance in which this resource failed.
pub fn in_instance(Fault(logical_id, resource_type, reason): Fault) -> String {
    format!("ResourceLogicalId:{logical_id}, ResourceType:{resource_type}, ResourceStatusReason:{reason}.")
}

impl World {
    /// Returns the event that EventBridge would send about the operation's current status.
    pub fn operation_event(&self, id: &OperationId) -> Subject {
        let status = self.operations.borrow().iter().find(|known| known.id == *id).map(|known| known.operation.status);
        let event_status = status.or(Some(OperationStatus::Failed));
        Subject::StackSet(StackSetSubject { operation: id.clone(), event_status })
    }

    /// Adds a failed update of the StackSet `name`. Each of `reasons` is a number of accounts and why they failed.
    pub fn fail_operation(&self, name: &str, reasons: &[(usize, &str)]) -> OperationId {
        let arn = format!("arn:aws:cloudformation:{}:111122223333:stackset/{name}:1a2b", REGIONS[0]);
        let set = StackId::of_stack_set(&arn).unwrap();
        let id = OperationId::new(set.clone(), &format!("op-{}", self.operations.borrow().len())).unwrap();
        let each = reasons.iter().flat_map(|&(count, reason)| std::iter::repeat_n(reason, count));
        let instance = |(nth, reason): (usize, &str)| FailedInstance {
            account: Masked::name(&format!("4444{nth:08}")),
            region: Masked::name(REGIONS[1]),
            unit: Some(Masked::name("ou-ab12-cdefgh34")),
            reason: reason.into(),
        };
        self.operations.borrow_mut().push(SimulatedOperation {
            set: StackSet { id: set, tags: Vec::new(), is_service_managed: false, is_delegated: false },
            id: id.clone(),
            operation: Operation {
                action: SetAction::Update,
                status: OperationStatus::Failed,
                began: self.now(),
                ended: Some(self.now()),
                reason: None,
            },
            failed: each.enumerate().map(instance).collect(),
        });
        id
    }
}
