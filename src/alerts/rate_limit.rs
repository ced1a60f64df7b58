//! Limits how many alerts reach people one by one. The rest go into a digest.

use chrono::TimeDelta;

use crate::assess::Alert;
use crate::model::{StackId, Time, stable_hash};
use crate::report::{Topic, TopicSet};

const WINDOW: TimeDelta = TimeDelta::minutes(10);
/// Even with a digest, this stays under the ten messages a second at which SNS suspends an email subscription.
const SLOTS: usize = 8;
/// A storm of lesser alerts must leave room for a rollback that needs a person.
const SLOTS_KEPT_FOR_CRITICAL: usize = 3;
/// A stack that fails in a loop must leave room for the others.
const SLOTS_PER_STACK: usize = 2;

/// The slots in use on one team's topics. Each is `STACK/ALERT`, as two hashes, with the time at which it was taken.
///
/// Each topic has its own slots, so that retries at a broken topic do not use up another's.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RateLimit {
    pub text: Vec<(String, Time)>,
    pub chat: Vec<(String, Time)>,
}

impl RateLimit {
    /// Returns the topics that had a free slot. A slot is never given back, and a retry of an alert reuses its slot.
    pub fn take_slots(&mut self, topics: &TopicSet, stack: &StackId, alert: &Alert, now: Time) -> TopicSet {
        // A stack goes by its name, because a loop of failed creates makes a new ARN each time.
        let of_stack = stable_hash(&format!("{} {}", stack.region(), stack.name()));
        let of_alert = stable_hash(&format!("{} {} {} {}", stack.arn(), alert.kind, alert.key, alert.is_partial));
        let slot = format!("{of_stack}/{of_alert}");
        let limit = if alert.is_critical() { SLOTS } else { SLOTS - SLOTS_KEPT_FOR_CRITICAL };

        let mut granted = TopicSet::new();
        for &topic in topics {
            let taken = match topic {
                Topic::Text => &mut self.text,
                Topic::Chat => &mut self.chat,
                Topic::Json | Topic::Page => continue,
            };
            taken.retain(|(_, at)| now - *at < WINDOW);
            let is_retry = taken.iter().any(|(other, _)| *other == slot);
            let by_this_stack = taken.iter().filter(|(other, _)| other.starts_with(&of_stack)).count();
            if is_retry || (taken.len() < limit && by_this_stack < SLOTS_PER_STACK) {
                taken.retain(|(other, _)| *other != slot);
                taken.push((slot.clone(), now));
                granted.insert(topic);
            }
        }
        granted
    }
}

#[test]
fn lesser_alerts_leave_room_for_critical_ones_and_each_topic_has_its_own_slots() {
    use crate::assess::{IncidentId, Kind, Severity};

    let mut limit = RateLimit::default();
    let mut gets_a_slot = |n: usize, topic, minute| {
        let alert = Alert {
            severity: if n < 10 { Severity::Warning } else { Severity::Critical },
            ..Alert::new(Kind::NeedsHuman, n.to_string(), IncidentId(String::new()))
        };
        let now = Time::default() + TimeDelta::minutes(minute);
        !limit
            .take_slots(&[topic].into(), &StackId::without_arn(&format!("shop{n}"), "eu-west-1"), &alert, now)
            .is_empty()
    };
    assert_eq!((0..20).filter(|&n| gets_a_slot(n, Topic::Text, 0)).collect::<Vec<_>>(), [0, 1, 2, 3, 4, 10, 11, 12]);
    assert!(gets_a_slot(0, Topic::Text, 0), "a retry keeps its slot");
    assert!(gets_a_slot(5, Topic::Chat, 0));
    assert!(!gets_a_slot(5, Topic::Text, 9) && gets_a_slot(5, Topic::Text, 10));
}
