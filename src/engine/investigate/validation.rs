//! Reads the errors that early validation found. Stack events say only that validation failed.

use crate::diagnosis::Failure;
use crate::ports::{CallResult, Evidence, ValidationError};

pub fn applies(failure: &Failure) -> bool {
    let reason = failure.reason.expose();
    reason.starts_with("Validation failed")
        || ["DescribeEvents", "EarlyValidation"].iter().any(|sign| reason.contains(sign))
}

pub async fn details(sources: &impl Evidence, failure: &Failure) -> CallResult<Vec<String>> {
    let errors = sources.validation_errors(&failure.resource.stack, failure.operation.as_deref()).await?;
    let line = |error: ValidationError| {
        format!("{}: {}", error.path.or(error.logical_id).as_deref().unwrap_or("Template"), error.reason)
    };
    Ok(errors.into_iter().map(line).collect())
}
