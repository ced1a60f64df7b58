//! The two records that the whole account shares, which keep people from being flooded.

use anyhow::Result;
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{MAX_RACES, Record, Stored};
use crate::model::{Time, stable_hash};
use crate::ports::{Clock, Store};

const WINDOW: TimeDelta = TimeDelta::minutes(10);
/// With a digest beside them this stays under ten a second, which would suspend an email subscription.
const PER_WINDOW: usize = 8;
/// A storm of lesser news must leave room for a rollback that needs a person.
const KEPT_FOR_CRITICAL: usize = 3;

/// The reports that were recently sent one by one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Pace {
    sent: Vec<(String, Time)>,
}

impl Pace {
    const KEY: &str = "pace";
}

impl Record for Pace {
    fn lifetime(&self) -> TimeDelta {
        TimeDelta::days(1)
    }
}

/// Whether a report may go to people by itself. Trying the same report again takes no further place.
pub async fn admit(ledger: &(impl Store + Clock), report: &str, critical: bool) -> Result<bool> {
    let (report, now) = (stable_hash(report), ledger.now());
    for _ in 0..MAX_RACES {
        let mut pace = Stored::<Pace>::load(ledger, Pace::KEY).await?;
        let sent = &mut pace.value.sent;
        let was_admitted = sent.iter().any(|(other, at)| *other == report && now - *at < WINDOW);
        sent.retain(|(other, at)| *other != report && now - *at < WINDOW);
        if !was_admitted && sent.len() >= PER_WINDOW - if critical { 0 } else { KEPT_FOR_CRITICAL } {
            return Ok(false);
        }
        sent.push((report.clone(), now));
        if pace.save(ledger).await? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Gives back the place of a report that reached nobody, so that one broken topic cannot crowd out the others.
pub async fn withdraw(ledger: &(impl Store + Clock), report: &str) -> Result<()> {
    let report = stable_hash(report);
    Stored::<Pace>::load(ledger, Pace::KEY)
        .await?
        .amend(ledger, |pace| pace.sent.retain(|(other, _)| *other != report))
        .await
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Digests {
    /// One sweep is sending a digest, and cannot live past this time.
    pub lease: Option<Time>,
    /// When the last weekly reminder was queued.
    pub reminded: Option<Time>,
}

impl Digests {
    pub const KEY: &str = "digests";
}

impl Record for Digests {
    fn lifetime(&self) -> TimeDelta {
        TimeDelta::days(35)
    }
}
