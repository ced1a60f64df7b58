//! What the operator allows: `policies/remediation.toml`, and the settings that narrow it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use chrono::TimeDelta;
use glob::Pattern;
use serde::Deserialize;

use crate::catalogue::Cause;
use crate::data;
use crate::model::{StackId, Team};
use crate::services::LogDetail;
use crate::text::Unmasked;

pub const MAX_ATTEMPTS: usize = 3;

/// The contents of `policies/remediation.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Remediation {
    owners: Vec<Owner>,
    pub stale_minutes: u16,
    pub service_steady_minutes: u16,
    pub reread_minutes: u16,
    pub watch_minutes: u16,
    pub wait_minutes: BTreeMap<Cause, [u16; MAX_ATTEMPTS]>,
    pub hangs: Hangs,
}

/// How long a running stack may go without an event before it counts as stuck.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hangs {
    minutes: u16,
    slow_minutes: u16,
    slow_type_prefixes: Vec<String>,
}

/// Another service that creates stacks, and repairs them in its own way.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Owner {
    pub name: String,
    prefixes: Vec<String>,
    #[serde(default)]
    stack_set_prefixes: Vec<String>,
    pub repair: String,
}

pub fn owner_of(root: &StackId) -> Option<&'static Owner> {
    remediation().owners.iter().find(|owner| owner.prefixes.iter().any(|prefix| root.name().starts_with(prefix)))
}

pub fn owner_of_stack_set(set: &StackId) -> Option<&'static Owner> {
    let owns = |owner: &&Owner| owner.stack_set_prefixes.iter().any(|prefix| set.name().starts_with(prefix));
    remediation().owners.iter().find(owns)
}

pub fn remediation() -> &'static Remediation {
    static PARSED: LazyLock<Remediation> = LazyLock::new(|| data::parsed!("policies/remediation.toml"));
    &PARSED
}

pub fn minutes(count: u16) -> TimeDelta {
    TimeDelta::minutes(count.into())
}

impl Hangs {
    pub fn is_slow(&self, resource_type: &str) -> bool {
        self.slow_type_prefixes.iter().any(|prefix| resource_type.starts_with(prefix))
    }

    pub fn stuck_after(&self, is_slow: bool) -> TimeDelta {
        minutes(if is_slow { self.slow_minutes } else { self.minutes })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Act,
    Notify,
}

#[derive(Clone, Debug)]
pub struct Policy {
    pub mode: Mode,
    pub roleless: Mode,
    pub after_fix: Mode,
    pub chat_buttons: bool,
    pub notify_only: Vec<Pattern>,
    pub ignore: Vec<Pattern>,
    pub quiet: Vec<Pattern>,
    pub team_tag: Option<String>,
    pub own_stack: Option<StackId>,
    /// The region of the function and its ledger. It is `None` on the command line.
    pub home: Option<String>,
    pub gathers_evidence: bool,
    pub log_detail: LogDetail,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            mode: Mode::Act,
            roleless: Mode::Notify,
            after_fix: Mode::Notify,
            chat_buttons: false,
            notify_only: Vec::new(),
            ignore: Vec::new(),
            quiet: Vec::new(),
            team_tag: None,
            own_stack: None,
            home: None,
            gathers_evidence: true,
            log_detail: LogDetail::RecognizedErrors,
        }
    }
}

impl Policy {
    pub fn ignores(&self, root: &StackId) -> bool {
        self.ignore.iter().any(|pattern| pattern.matches(root.name()))
    }

    pub fn is_quiet(&self, root: &StackId) -> bool {
        self.quiet.iter().any(|pattern| pattern.matches(root.name()))
    }

    pub fn team_of(&self, tags: &[(Unmasked, Unmasked)]) -> Option<Team> {
        let wanted = self.team_tag.as_ref()?;
        let (_, value) = tags.iter().find(|(key, _)| key.expose().trim().eq_ignore_ascii_case(wanted))?;
        Team::named(value.expose())
    }

    pub fn is_managed_elsewhere(&self, root: &StackId) -> bool {
        self.own_stack.as_ref() == Some(root) || owner_of(root).is_some()
    }

    pub fn is_notify_only(&self, root: &StackId, tags: &[(Unmasked, Unmasked)]) -> bool {
        // Any value but "act" opts out, because whoever wrote "off" or "ignore" wanted cfn-medic to keep away.
        let opts_out = |(key, value): &(Unmasked, Unmasked)| {
            key.expose().trim().eq_ignore_ascii_case("cfn-medic") && !value.expose().trim().eq_ignore_ascii_case("act")
        };
        self.mode == Mode::Notify
            || tags.iter().any(opts_out)
            || self.notify_only.iter().any(|pattern| pattern.matches(root.name()))
    }
}
