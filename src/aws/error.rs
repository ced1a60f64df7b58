//! Converts the SDK's errors to `CallError`, and decides which kind each one is.

use std::error::Error;

use aws_credential_types::provider::error::CredentialsError;
use aws_sdk_cloudformation::error::{ProvideErrorMetadata, SdkError};

use crate::ports::{CallError, ErrorKind};

/// The error codes that mean throttling. The HTTP status is not enough, because CloudFormation throttles with 400.
const THROTTLES: [&str; 4] = ["Throttl", "TooManyRequests", "RequestLimitExceeded", "ProvisionedThroughputExceeded"];
const BAD_CREDENTIALS: [&str; 4] =
    ["ExpiredToken", "InvalidClientTokenId", "UnrecognizedClient", "SignatureDoesNotMatch"];

/// Returns a function that converts an SDK error from the call named `action`.
pub fn failed<E: ProvideErrorMetadata + Error + 'static>(action: &'static str) -> impl Fn(SdkError<E>) -> CallError {
    move |error| {
        let status = error.raw_response().map(|response| response.status().as_u16());
        let (Some(code), Some(status)) = (error.code(), status) else {
            // AWS gave no answer, or the answer could not be read. The innermost error says why.
            let chain = || std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
            let kind = if chain().any(<dyn Error>::is::<CredentialsError>) {
                ErrorKind::BadCredentials
            } else {
                ErrorKind::Unanswered
            };
            return CallError::new(
                kind,
                &format!("{action} got no answer: {}", chain().last().map(ToString::to_string).unwrap_or_default()),
            );
        };
        let is_any = |codes: &[&str]| codes.iter().any(|known| code.contains(known));
        let kind = if status == 429 || is_any(&THROTTLES) {
            ErrorKind::Throttled
        } else if status >= 500 || code.contains("RequestTimeout") {
            ErrorKind::Unanswered
        } else if is_any(&BAD_CREDENTIALS) {
            ErrorKind::BadCredentials
        } else {
            ErrorKind::Refused
        };
        CallError::new(kind, &format!("{action} failed with {code}: {}", error.message().unwrap_or("no message")))
    }
}
