//! Represents when an event happened, even if its source gives only the order of events.

use std::cmp::Ordering;
use std::fmt;

use super::Time;

/// The time of an event. All the events of one source have the same variant, so they sort in the order in which they
/// happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EventTime {
    /// A deployment's log prints times with no date or zone, so only the order of its events is known.
    Unknown {
        position: usize,
    },
    Known(Time),
}

impl EventTime {
    pub fn known(self) -> Option<Time> {
        match self {
            Self::Known(time) => Some(time),
            Self::Unknown { .. } => None,
        }
    }
}

impl fmt::Display for EventTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(time) => time.fmt(f),
            Self::Unknown { position } => write!(f, "position {position}"),
        }
    }
}

impl From<Time> for EventTime {
    fn from(time: Time) -> Self {
        Self::Known(time)
    }
}

impl PartialEq<Time> for EventTime {
    fn eq(&self, other: &Time) -> bool {
        self.known() == Some(*other)
    }
}

/// An unknown time is neither before nor after a real one.
impl PartialOrd<Time> for EventTime {
    fn partial_cmp(&self, other: &Time) -> Option<Ordering> {
        self.known()?.partial_cmp(other)
    }
}

#[test]
fn an_unknown_time_is_ordered_only_among_its_own_kind() {
    let [first, second] = [1, 2].map(|position| EventTime::Unknown { position });
    assert!(first < second);
    assert_eq!(first.partial_cmp(&Time::UNIX_EPOCH), None);
    assert!(EventTime::from(Time::UNIX_EPOCH) < Time::MAX_UTC);
}
