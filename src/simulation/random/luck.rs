//! What goes wrong in one scenario.

use crate::report::Topic;
use crate::simulation::weather::Weather;

/// These leave every run able to record what it saw.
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
const HARSH_OUTAGES: [&[&str]; 4] = [&["ledger"], &["PutItem"], &["stack#"], &["Continue"]];

pub const TEAMS: [&str; 3] = ["whole", "pagerless", "absent"];
const MISSING_TOPICS: [&str; 2] = ["Publish pagerless Page", "Publish absent"];

pub fn chance(percent: u8) -> bool {
    fastrand::u8(..100) < percent
}

pub struct Luck {
    /// Runs are killed, and any call can fail before or after it takes effect.
    pub is_harsh: bool,
    /// For good, and not just during the storm.
    pub broken_topic: Option<Topic>,
    broken_item: Option<&'static str>,
    /// What AWS does not document, and may do either way.
    pub habits: Weather,
}

impl Luck {
    pub fn draw() -> Self {
        Self {
            is_harsh: chance(50),
            broken_topic: chance(12).then(|| if chance(60) { Topic::Chat } else { Topic::Json }),
            broken_item: chance(10).then(|| if chance(60) { "pace" } else { "digests" }),
            habits: Weather {
                hides_tokens: chance(50),
                forgets_tokens: chance(50),
                lists_less: chance(30),
                ..Weather::default()
            },
        }
    }

    pub fn has_broken_item(&self) -> bool {
        self.broken_item.is_some()
    }

    pub fn calm(&self) -> Weather {
        let topic = self.broken_topic.map(|topic| if topic == Topic::Chat { "Chat" } else { "Json" });
        Weather {
            denied: topic.into_iter().chain(self.broken_item).chain(MISSING_TOPICS).collect(),
            // A run that is killed cannot strike out its note, and the docs own to that.
            race_rate: if self.is_harsh { 0.0 } else { 0.1 },
            max_latency_ms: 60,
            ..self.habits.clone()
        }
    }

    pub fn stormy(&self) -> Weather {
        let mut weather = Weather { lag_rate: 0.3, odd_rate: 0.04, ..self.calm() };
        if self.is_harsh {
            weather.fault_rate = 0.04;
        }
        if self.is_harsh && chance(30) {
            weather.down = HARSH_OUTAGES[fastrand::usize(..HARSH_OUTAGES.len())].into();
        } else if chance(55) {
            let outage = MILD_OUTAGES[fastrand::usize(..MILD_OUTAGES.len())];
            if chance(25) { weather.denied.extend(outage) } else { weather.down.extend(outage) }
        }
        weather
    }
}
