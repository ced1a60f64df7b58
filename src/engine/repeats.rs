//! Keeps the same warning from reaching people again and again. If its record cannot be used, they are told.

use super::ledger::{Case, Delivery, Repeats, Stored};
use super::log;
use crate::assess::Notice;
use crate::model::{StackId, Time};
use crate::ports::{Clock, Store};
use crate::report::{Report, Topic};
use crate::text::{counted, when};

#[derive(Default)]
pub struct Repeat {
    /// The record, and what this report has in common with its repeats. `None` if it can have none.
    record: Option<(Stored<Repeats>, String)>,
    known_to: Vec<Topic>,
    passed_over: Option<(usize, Time)>,
}

impl Repeat {
    pub async fn look_up(ledger: &(impl Store + Clock), stack: &StackId, notice: &Notice, case: &Case) -> Self {
        let Some(fingerprint) = notice.fingerprint.clone().filter(|_| !notice.audience.is_muted) else {
            return Self::default();
        };
        let Ok(repeats) = Stored::<Repeats>::load(ledger, &Repeats::key(stack)).await.inspect_err(log::warning) else {
            return Self::default();
        };
        let known_to =
            if case.could_repeat() { repeats.recently_told(&fingerprint, &notice.key, ledger.now()) } else { &[] };
        Self {
            known_to: known_to.to_vec(),
            passed_over: repeats.passed_over(&fingerprint),
            record: Some((repeats, fingerprint)),
        }
    }

    pub fn is_known_to(&self, topic: Topic) -> bool {
        self.known_to.contains(&topic)
    }

    pub fn add_count(&self, report: &mut Report) {
        if let Some((count, since)) = self.passed_over {
            let times = counted(count, "more time");
            report.summary =
                format!("{} It has failed in the same way {times} since the alert of {}.", report.summary, when(since));
        }
    }

    /// After the report has gone out, so that one that was lost cannot silence the next.
    pub async fn record(self, ledger: &(impl Store + Clock), delivery: &Delivery<'_>) {
        let Some((mut repeats, fingerprint)) = self.record else { return };
        let mut reached = [&delivery.sent[..], &delivery.queued].concat();
        reached.retain(|topic| topic.is_read_by_people());
        let key = &delivery.notice.key;
        let saved = if !self.known_to.is_empty() {
            repeats.amend(ledger, |repeats| repeats.count(key, &reached)).await
        } else if !reached.is_empty() {
            repeats.amend(ledger, |repeats| repeats.tell(&fingerprint, key, &reached, ledger.now())).await
        } else {
            Ok(())
        };
        saved.inspect_err(log::warning).ok();
    }
}
