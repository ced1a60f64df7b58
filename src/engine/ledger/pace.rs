//! The limit on how many reports reach people one by one.

use anyhow::Result;
use chrono::TimeDelta;

use super::format::StoredPace;
use super::stored::{MAX_RACES, Record, Stored};
use crate::assess::Notice;
use crate::model::{StackId, Team, Time, stable_hash};
use crate::ports::{Clock, Store};
use crate::report::Topic;

const WINDOW: TimeDelta = TimeDelta::minutes(10);
/// With a digest beside them this stays under ten a second, which would suspend an email subscription.
const PER_WINDOW: usize = 8;
/// A storm of lesser news must leave room for a rollback that needs a person.
const KEPT_FOR_CRITICAL: usize = 3;
/// So that a stack that fails in a loop leaves room for the others.
const PER_STACK: usize = 2;

/// The reports that each of one team's topics was recently sent, as `STACK/REPORT`. A topic that is broken fills only its own list.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Pace {
    pub text: Vec<(String, Time)>,
    pub chat: Vec<(String, Time)>,
}

impl Record for Pace {
    type Body = StoredPace;

    fn lifetime(&self) -> TimeDelta {
        TimeDelta::days(1)
    }
}

impl Pace {
    fn key(team: Option<&Team>) -> String {
        team.map_or("pace".to_owned(), |team| format!("pace#{team}"))
    }

    /// Trying the same report again takes no further place.
    fn take_place(&mut self, topic: Topic, report: &str, is_critical: bool, now: Time) -> bool {
        let sent = match topic {
            Topic::Text => &mut self.text,
            Topic::Chat => &mut self.chat,
            Topic::Json | Topic::Page => return false,
        };
        sent.retain(|(_, at)| now - *at < WINDOW);
        let had_place = sent.iter().any(|(other, _)| other == report);
        let places = if is_critical { PER_WINDOW } else { PER_WINDOW - KEPT_FOR_CRITICAL };
        let stack = report.split('/').next();
        let of_this_stack = sent.iter().filter(|(other, _)| other.split('/').next() == stack).count();
        if !had_place && (sent.len() >= places || of_this_stack >= PER_STACK) {
            return false;
        }
        sent.retain(|(other, _)| other != report);
        sent.push((report.to_owned(), now));
        true
    }
}

/// Those of `topics` that people read and that may get the report by itself. A place is never given back.
pub async fn admit(
    ledger: &(impl Store + Clock),
    stack: &StackId,
    notice: &Notice,
    team: Option<&Team>,
    topics: &[Topic],
) -> Result<Vec<Topic>> {
    if !topics.iter().any(|topic| topic.is_read_by_people()) {
        return Ok(Vec::new());
    }
    let by_name = stable_hash(&format!("{} {}", stack.region(), stack.name()));
    let report = stable_hash(&format!("{} {} {} {}", stack.arn(), notice.kind, notice.key, notice.is_partial));
    let report = format!("{by_name}/{report}");
    for _ in 0..MAX_RACES {
        let mut stored = Stored::<Pace>::load(ledger, &Pace::key(team)).await?;
        let (mut pace, mut admitted) = (stored.clone(), topics.to_vec());
        admitted.retain(|&topic| pace.take_place(topic, &report, notice.is_critical, ledger.now()));
        if admitted.is_empty() || stored.try_change(ledger, |old| *old = pace).await? {
            return Ok(admitted);
        }
    }
    Ok(Vec::new())
}
