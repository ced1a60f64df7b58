//! Defines what all calls to AWS share: their errors, timeouts and pagination.

use std::time::Duration;

use crate::text::Masked;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub struct CallError {
    pub kind: ErrorKind,
    /// Names the call and says what went wrong.
    pub detail: Masked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// AWS throttled the call, so it had no effect.
    Throttled,
    /// The call ended in a 5xx, a timeout or an answer that makes no sense. It may have taken effect.
    Unanswered,
    BadCredentials,
    Refused,
}

impl CallError {
    pub fn new(kind: ErrorKind, detail: &str) -> Self {
        Self { kind, detail: Masked::new(detail) }
    }

    /// True if the stack does not exist. CloudFormation has no error code for that, so the message is checked.
    pub fn is_about_a_missing_stack(&self) -> bool {
        self.kind == ErrorKind::Refused && self.detail.contains("does not exist")
    }

    /// True if IAM denied the call, so that calling again for something else would only be denied too.
    pub fn is_denial(&self) -> bool {
        self.kind == ErrorKind::Refused && self.detail.contains("AccessDenied")
    }

    /// True if the same call may work later.
    pub fn is_transient(&self) -> bool {
        matches!(self.kind, ErrorKind::Throttled | ErrorKind::Unanswered)
    }
}

pub type CallResult<T> = Result<T, CallError>;

/// Gives up on a call that takes longer than `budget`.
pub async fn with_timeout<T>(budget: Duration, call: impl Future<Output = CallResult<T>>) -> CallResult<T> {
    let late = |_| Err(CallError::new(ErrorKind::Unanswered, "AWS did not answer in the time left"));
    tokio::time::timeout(budget, call).await.unwrap_or_else(late)
}

pub struct ResultPage<T> {
    pub items: Vec<T>,
    /// The token for the next result page, or `None` if this is the last.
    pub next: Option<String>,
}

pub async fn all_pages<T>(read: impl AsyncFn(Option<String>) -> CallResult<ResultPage<T>>) -> CallResult<Vec<T>> {
    let ResultPage { mut items, mut next } = read(None).await?;
    while next.is_some() {
        let page = read(next).await?;
        items.extend(page.items);
        next = page.next;
    }
    Ok(items)
}
