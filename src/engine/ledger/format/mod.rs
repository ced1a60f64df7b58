//! The stored format. Every name in an item is written in this module and nowhere else, so a rename elsewhere cannot
//! change it.
//!
//! You may add a field that has a default, or a variant to an enum. Any other change needs a new `FORMAT` and a
//! migration.

mod case;
mod digests;
mod outbox;
mod pauses;
mod rate_limit;
mod repeats;

pub use case::StoredCase;
pub use digests::StoredDigests;
pub use pauses::StoredPauses;
pub use rate_limit::StoredRateLimit;
pub use repeats::StoredRepeats;
use serde::{Deserialize, Serialize};

use super::Lease;
use crate::model::Time;
use crate::report::Topic;

pub const FORMAT: u32 = 1;

/// Declares the stored form of an enum, and the conversions to and from it. Leaving out a variant is a compile error.
macro_rules! stored_enum {
    ($stored:ident for $live:ident { $($variant:ident = $name:literal,)* }) => {
        #[derive(Clone, Copy, Serialize, Deserialize)]
        enum $stored {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl From<$live> for $stored {
            fn from(value: $live) -> Self {
                match value { $($live::$variant => Self::$variant,)* }
            }
        }

        impl From<$stored> for $live {
            fn from(value: $stored) -> Self {
                match value { $($stored::$variant => Self::$variant,)* }
            }
        }
    };
}
use stored_enum;

stored_enum!(StoredTopic for Topic { Text = "text", Chat = "chat", Json = "json", Page = "page", });

fn each<A: Into<B>, B, Items: FromIterator<B>>(items: impl IntoIterator<Item = A>) -> Items {
    items.into_iter().map(Into::into).collect()
}

/// Builds a lease from its stored fields. A lease with no owner cannot be released by anyone, so it lasts until it
/// expires.
fn lease(until: Option<Time>, owner: Option<String>) -> Option<Lease> {
    Some(Lease { owner: owner.unwrap_or_default(), until: until? })
}
