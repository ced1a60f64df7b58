//! Which pagers have an ALARM about a stack, and so need an OK once it is healthy.

use chrono::TimeDelta;

use crate::model::{Team, Time};
use crate::report::Labels;

/// A topic that has refused an OK for this long is taken to be gone.
const RETRY_OK_FOR: TimeDelta = TimeDelta::days(1);
/// A topic that may never have got the ALARM may not exist either, so it is given up sooner.
const RETRY_UNCONFIRMED_OK_FOR: TimeDelta = TimeDelta::hours(2);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pages {
    pub open: Vec<OpenPage>,
    /// The pagers that the run which holds the lease is about to page.
    pub expected: Vec<OpenPage>,
    /// Set while some pager refuses its OK.
    pub ok_failing_since: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpenPage {
    /// The team whose page topic it went to. `None` is the default topic.
    pub pager: Option<Team>,
    /// False if the ALARM may never have arrived.
    pub is_confirmed: bool,
    /// The attributes of the ALARM, which its OK must have too.
    pub labels: Labels,
}

impl OpenPage {
    /// Returns a page on each pager that an ALARM with these labels may have gone to.
    pub fn unconfirmed(labels: &Labels) -> Vec<Self> {
        let on = |pager: Option<&Team>| Self { pager: pager.cloned(), is_confirmed: false, labels: labels.clone() };
        pagers(labels.team.as_ref()).map(on).collect()
    }
}

impl Pages {
    pub fn any_open(&self) -> bool {
        !self.open.is_empty() || !self.expected.is_empty()
    }

    /// Pages that are still only expected belong to a run that was killed, perhaps just after it had paged.
    pub fn assume_expected_were_sent(&mut self) {
        let expected = std::mem::take(&mut self.expected);
        self.add(expected);
    }

    pub(super) fn add(&mut self, pages: impl IntoIterator<Item = OpenPage>) {
        for page in pages {
            match self.open.iter_mut().find(|open| open.pager == page.pager) {
                Some(open) if page.is_confirmed || !open.is_confirmed => *open = page,
                Some(_) => {}
                None => self.open.push(page),
            }
            self.ok_failing_since = None;
        }
    }

    /// An OK was sent for every open page. `refused` are those whose topic did not take it.
    pub fn record_oks(&mut self, refused: &[OpenPage], now: Time) {
        let since = self.ok_failing_since.unwrap_or(now);
        let is_worth_retrying =
            |page: &&OpenPage| now - since < if page.is_confirmed { RETRY_OK_FOR } else { RETRY_UNCONFIRMED_OK_FOR };
        self.open = refused.iter().filter(is_worth_retrying).cloned().collect();
        self.ok_failing_since = if self.open.is_empty() { None } else { Some(since) };
    }
}

/// The pagers to try for a team's stack, in order: its own, and then the default one.
pub fn pagers(team: Option<&Team>) -> impl Iterator<Item = Option<&Team>> {
    team.map(Some).into_iter().chain([None])
}
