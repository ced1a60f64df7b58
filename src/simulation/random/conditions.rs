//! Draws the ways in which AWS misbehaves in one scenario.

use crate::report::Topic;
use crate::simulation::misbehaviour::Misbehaviour;

/// Outages during which an invocation can still record what it saw in the stack's ledger item.
const MILD_OUTAGES: [&[&str]; 11] = [
    &["Publish"],
    &["Chat"],
    &["DescribeStackEvents"],
    &["DescribeStacks"],
    &["DescribeStack"],
    &["DescribeStack", "ListStacks"],
    &["pace"],
    &["probe"],
    &["pauses"],
    &["Page"],
    &["Publish whole"],
];
/// Outages of the stack's ledger item, or of the call that continues a rollback.
const HARSH_OUTAGES: [&[&str]; 4] = [&["ledger"], &["PutItem"], &["stack#"], &["Continue"]];

/// A team that has every topic, a team with no page topic, and a team with no topics.
pub const TEAMS: [&str; 3] = ["whole", "pagerless", "absent"];
const MISSING_TOPICS: [&str; 2] = ["Publish pagerless Page", "Publish absent"];

pub fn chance(percent: u8) -> bool {
    fastrand::u8(..100) < percent
}

pub struct Conditions {
    /// If true, invocations can be killed, and any call can fail before or after it takes effect.
    pub is_harsh: bool,
    /// A topic that refuses every message, in the calm phase too.
    pub broken_topic: Option<Topic>,
    /// The key of a shared ledger item that can never be read or written.
    broken_item: Option<&'static str>,
    /// The behaviour that AWS does not document, which each scenario draws one way or the other.
    pub quirks: Misbehaviour,
}

impl Conditions {
    pub fn draw() -> Self {
        Self {
            is_harsh: chance(50),
            broken_topic: chance(12).then(|| if chance(60) { Topic::Chat } else { Topic::Json }),
            broken_item: chance(10).then(|| if chance(60) { "pace" } else { "digests" }),
            quirks: Misbehaviour {
                hides_tokens: chance(50),
                forgets_tokens: chance(50),
                has_sparse_listings: chance(30),
                ..Misbehaviour::default()
            },
        }
    }

    pub fn has_broken_item(&self) -> bool {
        self.broken_item.is_some()
    }

    /// Returns the misbehaviour that lasts for the whole scenario.
    pub fn baseline(&self) -> Misbehaviour {
        let topic = self.broken_topic.map(|topic| if topic == Topic::Chat { "Chat" } else { "Json" });
        Misbehaviour {
            denied: topic.into_iter().chain(self.broken_item).chain(MISSING_TOPICS).collect(),
            // There are no races when invocations can be killed: the attempt would be miscounted, a documented limit.
            race_rate: if self.is_harsh { 0.0 } else { 0.1 },
            max_latency_ms: 60,
            ..self.quirks.clone()
        }
    }

    /// Draws the misbehaviour for one stretch of the chaos phase.
    pub fn draw_chaos(&self) -> Misbehaviour {
        let mut misbehaviour = Misbehaviour { lag_rate: 0.3, bad_answer_rate: 0.04, ..self.baseline() };
        if self.is_harsh {
            misbehaviour.fault_rate = 0.04;
        }
        if self.is_harsh && chance(30) {
            misbehaviour.down = HARSH_OUTAGES[fastrand::usize(..HARSH_OUTAGES.len())].into();
        } else if chance(55) {
            let outage = MILD_OUTAGES[fastrand::usize(..MILD_OUTAGES.len())];
            if chance(25) { misbehaviour.denied.extend(outage) } else { misbehaviour.down.extend(outage) }
        }
        misbehaviour
    }
}
