//! What people are to be told, and how the ledger knows that they were.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    NeedsHuman,
    Stuck,
    Drift,
    Recovering,
    Recovered,
    Digest,
    /// This and `Healthy` are only ever printed, by the command line.
    Running,
    Healthy,
}

/// A report that people should have. They may have it already.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub kind: Kind,
    /// Tells it from the stack's other reports of this kind.
    pub key: String,
    /// It lacks something that may yet be read. Whoever gets it is sent the whole report afterwards.
    pub is_bare: bool,
    pub is_critical: bool,
    /// Over a day old, so it belongs in a digest.
    pub is_old: bool,
}
