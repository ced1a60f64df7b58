//! Decides whether a deployed resource holds data, and whether a policy would keep that data.

use crate::catalogue::DATA_TYPES;
use crate::model::{Disposal, Effect};
use crate::template::Declared;

/// A resource as it is deployed now. The data at risk depends on this, and not on what would replace it.
#[derive(Clone, Copy)]
pub struct Deployed<'a> {
    pub resource_type: &'a str,
    /// The resource's entry in the deployed template. It is `None` if the template is unreadable or has no such entry.
    pub declared: Option<Declared<'a>>,
}

impl Deployed<'_> {
    pub fn holds_data(self) -> bool {
        self.is_instance()
            || (self.is_among(&DATA_TYPES.types) && !self.declared.is_some_and(Declared::is_cluster_member))
    }

    pub fn is_instance(self) -> bool {
        self.is_among(&DATA_TYPES.instances)
    }

    pub fn has_data_at_stake_in(self, effect: Effect) -> bool {
        match effect {
            Effect::Removed | Effect::Replaced => self.holds_data(),
            Effect::MaybeReplaced => self.holds_data() && !self.is_instance(),
            Effect::Added | Effect::Imported | Effect::Modified => false,
        }
    }

    pub fn has_snapshots(self) -> bool {
        self.is_among(&DATA_TYPES.have_snapshots) && !self.declared.is_some_and(Declared::may_be_memcached)
    }

    pub fn is_kept_by(self, disposal: Option<Disposal>) -> bool {
        match disposal {
            Some(Disposal::Retain) => true,
            Some(Disposal::Snapshot) => self.has_snapshots(),
            Some(Disposal::Delete) | None => false,
        }
    }

    fn is_among(self, types: &[String]) -> bool {
        types.iter().any(|known| known == self.resource_type)
    }
}
