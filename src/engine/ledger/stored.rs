//! Reads and writes one record of the ledger, by compare-and-swap.

use std::ops::Deref;

use anyhow::{Context, Error, Result, bail, ensure};
use chrono::TimeDelta;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::format::{FORMAT, StoredRateLimit, StoredRepeats};
use crate::alerts::{RateLimit, Repeats};
use crate::engine::log;
use crate::ports::{Clock, Item, Store};

/// How many times a write is tried. This is enough because each lost race means that another writer has succeeded, and
/// few writers share an item.
pub const MAX_RACES: usize = 12;

pub trait Record: Default + Clone + From<Self::Body> {
    /// The record's stored form, which is a type in the `format` module.
    type Body: Serialize + DeserializeOwned + From<Self>;

    /// How long after a write the item may be deleted.
    fn lifetime(&self) -> TimeDelta;

    /// Returns what to use in place of an item that is damaged, or `None` if nothing is safe to assume.
    fn in_place_of_damaged() -> Option<Self> {
        Some(Self::default())
    }
}

impl Record for RateLimit {
    type Body = StoredRateLimit;

    fn lifetime(&self) -> TimeDelta {
        TimeDelta::days(1)
    }
}

impl Record for Repeats {
    type Body = StoredRepeats;

    fn lifetime(&self) -> TimeDelta {
        TimeDelta::days(3)
    }
}

/// An item's body cannot be parsed, and its record allows no substitute.
#[derive(Debug, thiserror::Error)]
#[error("ledger item {key} is damaged")]
pub struct Damaged {
    key: String,
    revision: Option<String>,
}

impl Damaged {
    /// Returns an empty record whose next write replaces the damaged item.
    pub fn into_empty<R: Record>(self) -> Stored<R> {
        Stored { value: R::default(), key: self.key, revision: self.revision }
    }
}

/// A record, with the revision that it was read at.
#[derive(Debug)]
pub struct Stored<R> {
    value: R,
    key: String,
    revision: Option<String>,
}

impl<R> Deref for Stored<R> {
    type Target = R;

    fn deref(&self) -> &R {
        &self.value
    }
}

impl<R: Record> Stored<R> {
    pub fn empty(key: &str) -> Self {
        Self { value: R::default(), key: key.to_owned(), revision: None }
    }

    /// Parses an item. If it is damaged and the record has a substitute, the next write replaces it. An item in a later
    /// format is an error, so it is never overwritten.
    pub fn parse(item: Item) -> Result<Self> {
        let Item { key, format, revision, body, .. } = item;
        ensure!(format <= FORMAT, "ledger item {key} has format {format}, and this release reads format {FORMAT}");
        let revision = Some(revision).filter(|revision| !revision.is_empty());
        let value = match serde_json::from_str::<R::Body>(&body) {
            Ok(body) => body.into(),
            Err(error) => {
                let error = Error::new(error).context(Damaged { key: key.clone(), revision: revision.clone() });
                let Some(substitute) = R::in_place_of_damaged() else { return Err(error) };
                log::warning(&error);
                substitute
            }
        };
        Ok(Self { value, key, revision })
    }

    pub async fn load(store: &impl Store, key: &str) -> Result<Self> {
        store.get(key).await.context("cannot read the ledger")?.map_or_else(|| Ok(Self::empty(key)), Self::parse)
    }

    /// Applies the change and writes the record. Returns false, with nothing changed, if someone else has written the
    /// item since it was read.
    pub async fn try_change(&mut self, ledger: &(impl Store + Clock), change: impl FnOnce(&mut R)) -> Result<bool> {
        let mut changed = self.value.clone();
        change(&mut changed);
        let revision = format!("{:032x}", fastrand::u128(..));
        let item = Item {
            key: self.key.clone(),
            format: FORMAT,
            revision: revision.clone(),
            expires: ledger.now() + changed.lifetime(),
            body: serde_json::to_string(&R::Body::from(changed.clone()))?,
        };
        let is_saved = ledger.swap(item, self.revision.as_deref()).await.context("cannot write the ledger")?;
        if is_saved {
            self.value = changed;
            self.revision = Some(revision);
        }
        Ok(is_saved)
    }

    /// Applies the change and writes the record. After a lost race, it reloads the item and applies the change again.
    pub async fn amend(&mut self, ledger: &(impl Store + Clock), change: impl Fn(&mut R)) -> Result<()> {
        for _ in 0..MAX_RACES {
            if self.try_change(ledger, &change).await? {
                return Ok(());
            }
            *self = Self::load(ledger, &self.key).await?;
        }
        bail!("ledger item {} keeps changing", self.key)
    }

    /// Loads a record and amends it.
    pub async fn change(ledger: &(impl Store + Clock), key: &str, change: impl Fn(&mut R)) -> Result<()> {
        Self::load(ledger, key).await?.amend(ledger, change).await
    }
}
