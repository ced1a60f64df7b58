//! One alert on its way to every topic.

use std::collections::BTreeMap;

use super::route::{TopicState, route};
use super::{Audience, DropReason, Outbox, Route};
use crate::assess::{Alert, OLD_AFTER};
use crate::model::Time;
use crate::report::{DigestReason, Readers, Topic, TopicSet};

/// The topics that an invocation can send to.
#[derive(Clone, Debug, Default)]
pub struct Destinations {
    pub configured: TopicSet,
    /// The topics whose next digest would name only this subject. They get its full alert instead.
    pub in_place_of_digest: TopicSet,
}

/// An alert, and the state of each topic that it could go to.
///
/// Repeats and rate limits are kept in other ledger items. Until the driver has read those and noted their answers
/// here, the routes assume that the alert is no repeat and that every topic has a free slot.
#[derive(Clone, Debug)]
pub struct Outgoing {
    pub alert: Alert,
    pub audience: Audience,
    is_old: bool,
    is_recorded: bool,
    topics: BTreeMap<Topic, TopicState>,
}

impl Outgoing {
    pub fn new(alert: Alert, audience: Audience, outbox: &Outbox, destinations: &Destinations, now: Time) -> Self {
        let state_of = |&topic: &Topic| {
            let is_alone = destinations.in_place_of_digest.contains(&topic);
            let leaves_the_digest = is_alone && outbox.is_in_storm_digest(&alert, topic);
            let state = TopicState {
                has_this_alert: outbox.has_handled(&alert, topic) && !leaves_the_digest,
                digest_has_nothing_else: is_alone,
                ..TopicState::default()
            };
            (topic, state)
        };
        let topics = destinations.configured.iter().map(state_of).collect();
        // An alert does not grow old while a mute or a broken topic keeps it from people.
        let first_routed = outbox.first_routed(&alert);
        let is_old = alert.since.is_some_and(|since| first_routed.unwrap_or(now) - since > OLD_AFTER);
        Self { is_old, is_recorded: outbox.knows(&alert), alert, audience, topics }
    }

    pub fn topics_where(&self, is_wanted: impl Fn(Route) -> bool) -> TopicSet {
        let route_of = |topic: Topic, state| route(&self.alert, self.is_old, &self.audience, topic.readers(), state);
        self.topics
            .iter()
            .filter(|&(&topic, &state)| is_wanted(route_of(topic, state)))
            .map(|(&topic, _)| topic)
            .collect()
    }

    pub fn to_send(&self) -> TopicSet {
        self.topics_where(|route| route == Route::Send)
    }

    /// The topics that are never to get this alert, and for which the outbox must record that.
    pub fn to_drop(&self) -> TopicSet {
        self.topics_where(|route| matches!(route, Route::Drop(DropReason::Repeat | DropReason::EndedWhileMuted)))
    }

    pub fn to_digest(&self) -> TopicSet {
        self.topics_where(|route| matches!(route, Route::Digest(_)))
    }

    /// True if there is anything to send, to queue or to record.
    pub fn has_work(&self) -> bool {
        let is_newly_held =
            !self.is_recorded && !self.topics_where(|route| route == Route::HoldUntilUnmuted).is_empty();
        is_newly_held || [self.to_send(), self.to_digest(), self.to_drop()].iter().any(|topics| !topics.is_empty())
    }

    pub fn will_page(&self) -> bool {
        self.to_send().contains(&Topic::Page)
    }

    /// The topics that may be sent the alert only if their rate limit has a free slot.
    pub fn needing_a_slot(&self) -> TopicSet {
        let mut topics = self.to_send();
        topics.retain(|topic| topic.is_read_by_people() && !self.topics[topic].digest_has_nothing_else);
        topics
    }

    pub fn replaces_a_digest(&self) -> bool {
        self.to_send().iter().any(|topic| self.topics[topic].digest_has_nothing_else)
    }

    /// Why a topic that cannot be sent the alert now gets it in a digest.
    pub fn digest_reason(&self) -> DigestReason {
        let unmuted = Audience { is_muted: false, ..self.audience.clone() };
        let full = TopicState { is_over_rate_limit: true, ..TopicState::default() };
        match route(&self.alert, self.is_old, &unmuted, Readers::People, full) {
            Route::Digest(reason) => reason,
            Route::Send | Route::Drop(_) | Route::HoldUntilUnmuted => DigestReason::Storm,
        }
    }

    pub fn note_same_failure(&mut self, topics: &TopicSet) {
        for (topic, state) in &mut self.topics {
            state.has_same_failure = topics.contains(topic);
        }
    }

    /// `granted` are the topics that got a slot.
    pub fn note_slots(&mut self, granted: &TopicSet) {
        for (topic, state) in &mut self.topics {
            state.is_over_rate_limit = !granted.contains(topic);
        }
    }
}
