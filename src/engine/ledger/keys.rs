//! The keys of the items of which there are many. They are stored, so they must never change.

use crate::alerts::SubjectId;
use crate::model::{OperationId, StackId, Team};

pub fn case_key(subject: &SubjectId) -> String {
    match subject {
        SubjectId::Stack(stack) => format!("stack#{}", stack.arn()),
        SubjectId::Drift(stack) => format!("drift#{}", stack.arn()),
        SubjectId::StackSet(operation) => format!("operation#{}#{}", operation.set().arn(), operation.id()),
    }
}

/// Returns `None` for an item that is not a case.
pub fn subject_of_key(key: &str) -> Option<SubjectId> {
    match key.split_once('#')? {
        ("stack", arn) => StackId::parse(arn).map(SubjectId::Stack),
        ("drift", arn) => StackId::parse(arn).map(SubjectId::Drift),
        ("operation", rest) => {
            let (arn, id) = rest.split_once('#')?;
            OperationId::new(StackId::of_stack_set(arn)?, id).map(SubjectId::StackSet)
        }
        _ => None,
    }
}

pub fn rate_limit_key(team: Option<&Team>) -> String {
    team.map_or("pace".to_owned(), |team| format!("pace#{team}"))
}

/// The key has the stack's name, because a loop of failed creates makes a new ARN each time.
pub fn repeats_key(stack: &StackId) -> String {
    format!("repeats#{}/{}", stack.region(), stack.name())
}
