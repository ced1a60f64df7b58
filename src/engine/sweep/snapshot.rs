use std::collections::BTreeMap;

use anyhow::{Context, Result};
use futures_util::{StreamExt, stream};

use crate::engine::ledger::{Case, Digests, Stored, Subject};
use crate::engine::reconcile::Run;
use crate::ports::Account;

const WRITES_AT_ONCE: usize = 8;

/// The whole ledger at one moment.
pub struct Snapshot {
    pub cases: BTreeMap<String, Stored<Case>>,
    pub digests: Stored<Digests>,
    pub damaged: Vec<anyhow::Error>,
}

impl Snapshot {
    pub async fn read(account: &impl Account) -> Result<Self> {
        let mut snapshot = Self { cases: BTreeMap::new(), digests: Stored::empty(Digests::KEY), damaged: Vec::new() };
        for item in account.all().await.context("cannot read the ledger")? {
            let key = item.key.clone();
            let parsed = match Subject::from_key(&key) {
                Some(_) => Stored::parse(item).map(|case| drop(snapshot.cases.insert(key, case))),
                None if key == Digests::KEY => Stored::parse(item).map(|digests| snapshot.digests = digests),
                None => Ok(()),
            };
            snapshot.damaged.extend(parsed.err());
        }
        Ok(snapshot)
    }
}

/// Applies `change` to each case, with the value that it is paired with.
pub async fn amend_all<'a, T>(
    run: &Run<'_, impl Account>,
    cases: impl Iterator<Item = (&'a mut Stored<Case>, T)>,
    change: impl Fn(&T, &mut Case),
) -> Result<()> {
    let change = &change;
    let amend = |(case, with): (&'a mut Stored<Case>, T)| async move {
        case.amend(run.account, |case| change(&with, case)).await
    };
    stream::iter(cases).map(amend).buffer_unordered(WRITES_AT_ONCE).collect::<Vec<_>>().await.into_iter().collect()
}
