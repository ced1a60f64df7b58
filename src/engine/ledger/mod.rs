//! The record of who was told what, and of each attempt. `docs/ledger.md` describes the stored format.
//!
//! Every write is a compare-and-swap on one item, so two invocations cannot both think that they hold it.

mod case;
mod pace;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result, bail, ensure};
pub use case::{Case, Held, Owed, Subject};
pub use pace::{Digests, admit, withdraw};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::Time;
use crate::ports::{Clock, Item, Store};

const FORMAT: u32 = 1;
/// Each lost race means that someone else won, and few writers share an item.
const MAX_RACES: usize = 12;

pub trait Record: Serialize + DeserializeOwned + Default + Clone + PartialEq {
    /// How long after a write the item may be deleted.
    fn lifetime(&self) -> chrono::TimeDelta;
}

/// A record, with the revision that it was read at.
#[derive(Clone, Debug)]
pub struct Stored<R> {
    pub value: R,
    key: String,
    revision: Option<String>,
    pub expires: Option<Time>,
}

impl<R: Record> Stored<R> {
    pub fn empty(key: &str) -> Self {
        Self { value: R::default(), key: key.to_owned(), revision: None, expires: None }
    }

    pub fn exists(&self) -> bool {
        self.revision.is_some()
    }

    pub fn parse(item: Item) -> Result<Self> {
        ensure!(
            item.format == FORMAT,
            "ledger item {} has format {}, and this release reads format {FORMAT}",
            item.key,
            item.format
        );
        let value = serde_json::from_str(&item.body).with_context(|| format!("ledger item {} is damaged", item.key))?;
        Ok(Self { value, key: item.key, revision: Some(item.revision), expires: Some(item.expires) })
    }

    pub async fn load(store: &impl Store, key: &str) -> Result<Self> {
        store.get(key).await.context("cannot read the ledger")?.map_or_else(|| Ok(Self::empty(key)), Self::parse)
    }

    /// False if someone else has written the item since it was read.
    pub async fn save(&mut self, ledger: &(impl Store + Clock)) -> Result<bool> {
        let (revision, expires) = (format!("{:032x}", fastrand::u128(..)), ledger.now() + self.value.lifetime());
        let item = Item {
            key: self.key.clone(),
            format: FORMAT,
            revision: revision.clone(),
            expires,
            body: serde_json::to_string(&self.value)?,
        };
        let saved = ledger.swap(item, self.revision.as_deref()).await.context("cannot write the ledger")?;
        if saved {
            (self.revision, self.expires) = (Some(revision), Some(expires));
        }
        Ok(saved)
    }

    /// Applies `change` and saves, starting again from the newest revision after a lost race.
    pub async fn amend(&mut self, ledger: &(impl Store + Clock), change: impl Fn(&mut R)) -> Result<()> {
        for _ in 0..MAX_RACES {
            change(&mut self.value);
            if self.save(ledger).await? {
                return Ok(());
            }
            *self = Self::load(ledger, &self.key).await?;
        }
        bail!("ledger item {} keeps changing", self.key)
    }
}
