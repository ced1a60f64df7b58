//! The stored form of the item that the sweeps share for sending digests.

use serde::{Deserialize, Serialize};

use super::{StoredTopic, lease};
use crate::engine::ledger::digests::{Digests, FailingDigest};
use crate::model::{Team, Time};
use crate::report::Address;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredDigests {
    lease: Option<Time>,
    lease_owner: Option<String>,
    reminded: Option<Time>,
    failing: Vec<StoredFailingDigest>,
}

#[derive(Serialize, Deserialize)]
struct StoredFailingDigest {
    topic: StoredTopic,
    team: Option<String>,
    since: Time,
    retry_at: Time,
}

impl From<StoredDigests> for Digests {
    fn from(stored: StoredDigests) -> Self {
        let failing = stored.failing.into_iter().map(|StoredFailingDigest { topic, team, since, retry_at }| {
            let address = Address { topic: topic.into(), team: team.as_deref().and_then(Team::named) };
            (address, FailingDigest { since, retry_at })
        });
        Self { lease: lease(stored.lease, stored.lease_owner), reminded: stored.reminded, failing: failing.collect() }
    }
}

impl From<Digests> for StoredDigests {
    fn from(Digests { lease, reminded, failing }: Digests) -> Self {
        let (lease, lease_owner) = lease.map(|lease| (lease.until, lease.owner)).unzip();
        let failing = failing.into_iter().map(|(Address { topic, team }, FailingDigest { since, retry_at })| {
            StoredFailingDigest { topic: topic.into(), team: team.map(|team| team.to_string()), since, retry_at }
        });
        Self { lease, lease_owner, reminded, failing: failing.collect() }
    }
}
