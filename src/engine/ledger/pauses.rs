//! The ledger item that holds the pauses. It is the only item that the command line writes.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::Result;
use chrono::TimeDelta;

use super::format::StoredPauses;
use super::stored::{Damaged, Record, Stored};
use crate::assess::{Pause, minutes, remediation};
use crate::model::Time;
use crate::ports::Store;

/// This limit on ended pauses keeps the item well within DynamoDB's limit on its size.
const MAX_ENDED: usize = 500;

/// The pauses that are in force, and those that ended recently. An ended pause still holds a failure that it
/// overlapped.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pauses(pub Vec<Pause>);

impl Record for Pauses {
    type Body = StoredPauses;

    fn lifetime(&self) -> TimeDelta {
        Self::LONGEST + TimeDelta::days(5)
    }

    /// A damaged item may have held a pause that still matters, so only an operator's `unpause` may replace it.
    fn in_place_of_damaged() -> Option<Self> {
        None
    }
}

impl Pauses {
    /// The item's key. `policies/operator.json` names it too, so the two must match.
    pub const KEY: &str = "pauses";
    pub const LONGEST: TimeDelta = TimeDelta::days(30);

    pub async fn read(ledger: &impl Store) -> Result<Vec<Pause>> {
        Ok(Self::load(ledger).await?.0.clone())
    }

    pub async fn load(ledger: &impl Store) -> Result<Stored<Self>> {
        Stored::load(ledger, Self::KEY).await.map_err(|error| {
            if error.is::<Damaged>() {
                error.context("no rollback is continued until someone runs cfn-medic unpause, with no name")
            } else {
                error
            }
        })
    }

    pub fn in_force(&self, now: Time) -> impl Iterator<Item = &Pause> {
        self.0.iter().filter(move |pause| now < pause.until)
    }

    /// Adds a pause. It does not replace another pause of the same pattern, which may be someone else's and last
    /// longer.
    pub fn add(&mut self, pause: &Pause, now: Time) {
        // The pause is there already if this is a retry of a write whose reply was lost.
        if !self.0.contains(pause) {
            self.0.push(pause.clone());
        }
        self.prune(now);
    }

    pub fn lift(&mut self, is_lifted: impl Fn(&Pause) -> bool, now: Time) {
        for pause in self.0.iter_mut().filter(|pause| is_lifted(pause)) {
            pause.until = pause.until.min(now);
        }
        self.prune(now);
    }

    /// Drops the ended pauses that no longer matter. The latest for each pattern is kept for as long as a failure that
    /// it overlapped could be watched.
    fn prune(&mut self, now: Time) {
        let (mut ended, in_force): (Vec<Pause>, Vec<Pause>) = self.0.drain(..).partition(|pause| pause.until <= now);
        let oldest = now - minutes(remediation().watch_minutes);
        let mut patterns = HashSet::new();
        ended.sort_by_key(|pause| Reverse(pause.until));
        ended.retain(|pause| pause.until > oldest && patterns.insert((pause.pattern.clone(), pause.roots.clone())));
        self.0 = in_force;
        self.0.extend(ended.into_iter().take(MAX_ENDED).map(|pause| Pause { reason: None, mutes: false, ..pause }));
    }
}

#[test]
fn a_pause_shortens_no_other_and_an_ended_one_is_kept_for_as_long_as_a_watch_lasts() {
    let hour = |hours| Time::default() + TimeDelta::hours(hours);
    let pause = |pattern: &str, hours| Pause {
        pattern: pattern.into(),
        roots: [].into(),
        until: hour(hours),
        reason: None,
        mutes: false,
    };
    let mut pauses = Pauses::default();
    for added in [pause("*", 300), pause("*", 1), pause("*", 1), pause("*", 2), pause("shop", 100)] {
        pauses.add(&added, hour(0));
    }
    assert_eq!(pauses.in_force(hour(0)).count(), 4);
    pauses.lift(|pause| pause.pattern == "shop", hour(5));
    assert_eq!(pauses.0, [pause("*", 300), pause("shop", 5), pause("*", 2)]);
    pauses.lift(|_| false, hour(76));
    assert_eq!(pauses.0, [pause("*", 300), pause("shop", 5)]);
}
