//! The one record that the command line writes.

use anyhow::Result;
use chrono::TimeDelta;

use super::format::StoredPauses;
use super::stored::{Record, Stored};
use crate::assess::Pause;
use crate::model::Time;
use crate::ports::Store;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pauses(pub Vec<Pause>);

impl Record for Pauses {
    type Body = StoredPauses;

    fn lifetime(&self) -> TimeDelta {
        Self::LONGEST + TimeDelta::days(5)
    }
}

impl Pauses {
    /// `policies/operator.json` names it too.
    pub const KEY: &str = "pauses";
    pub const LONGEST: TimeDelta = TimeDelta::days(30);

    pub async fn read(ledger: &impl Store) -> Result<Vec<Pause>> {
        Ok(Stored::<Self>::load(ledger, Self::KEY).await?.0.clone())
    }

    /// It replaces any other of the same pattern.
    pub fn add(&mut self, pause: &Pause, now: Time) {
        self.lift(|other| other.pattern == pause.pattern, now);
        self.0.push(pause.clone());
    }

    pub fn lift(&mut self, is_lifted: impl Fn(&Pause) -> bool, now: Time) {
        self.0.retain(|pause| now < pause.until && !is_lifted(pause));
    }
}
