//! What a stack's readers are still waiting to hear the end of.

use chrono::TimeDelta;

use crate::assess::{Incident, Notice};
use crate::model::{Team, Time};

/// Several are open only if the stack was never seen out between them.
const MAX_INCIDENTS: usize = 5;
/// A topic that has refused an OK for this long is gone.
const KEEP_TRYING: TimeDelta = TimeDelta::days(1);
const KEEP_TRYING_IF_UNSURE: TimeDelta = TimeDelta::hours(2);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Open {
    /// Oldest first.
    pub incidents: Vec<Incident>,
    pub alarms: Vec<Alarm>,
    /// Where the run that has the case is about to page.
    pub expected: Vec<Alarm>,
    /// Since when some topic has not taken its OK.
    pub ok_failing_since: Option<Time>,
}

/// A page topic that needs an OK.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alarm {
    pub team: Option<Team>,
    /// False if the ALARM may never have got there, and the topic may not exist.
    pub is_sure: bool,
}

impl Open {
    pub fn is_empty(&self) -> bool {
        self.incidents.is_empty() && !self.is_paged()
    }

    pub fn is_paged(&self) -> bool {
        !self.alarms.is_empty() || !self.expected.is_empty()
    }

    pub(super) fn expect_page(&mut self, team: Option<&Team>) {
        self.expected = pagers(team).map(|team| Alarm { team: team.cloned(), is_sure: false }).collect();
    }

    /// A run that never said where it paged was killed, perhaps just after it had.
    pub(super) fn assume_paged(&mut self) {
        let expected = std::mem::take(&mut self.expected);
        self.add_alarms(expected);
    }

    pub(super) fn open(&mut self, incident: &Incident) {
        if incident.is_known {
            // That was this one, told before its events could be read.
            self.incidents.retain(|open| open.is_known);
        }
        let is_new = if incident.is_known { !self.incidents.contains(incident) } else { self.incidents.is_empty() };
        if is_new && self.incidents.len() < MAX_INCIDENTS {
            self.incidents.push(incident.clone());
        }
    }

    pub(super) fn close(&mut self, notice: &Notice) {
        self.incidents.retain(|open| !is_closed_by(open, notice));
    }

    pub(super) fn add_alarms(&mut self, alarms: impl IntoIterator<Item = Alarm>) {
        for alarm in alarms {
            match self.alarms.iter_mut().find(|known| known.team == alarm.team) {
                Some(known) => known.is_sure |= alarm.is_sure,
                None => self.alarms.push(alarm),
            }
            self.ok_failing_since = None;
        }
    }

    /// `left` are those that did not take their OK.
    pub(super) fn clear_alarms(&mut self, left: &[Alarm], now: Time) {
        let since = self.ok_failing_since.unwrap_or(now);
        let is_worth_trying =
            |alarm: &&Alarm| now - since < if alarm.is_sure { KEEP_TRYING } else { KEEP_TRYING_IF_UNSURE };
        self.alarms = left.iter().filter(is_worth_trying).cloned().collect();
        self.ok_failing_since = (!self.alarms.is_empty()).then_some(since);
    }
}

/// In the order in which they are tried.
pub fn pagers(team: Option<&Team>) -> impl Iterator<Item = Option<&Team>> {
    team.map(Some).into_iter().chain([None])
}

pub(super) fn is_closed_by(open: &Incident, notice: &Notice) -> bool {
    notice.is_last && (open.id == notice.incident.id || !open.is_known)
}
