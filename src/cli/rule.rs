//! What `check` can find, and the `--allow` or `--deny` that names it.

use std::fmt;
use std::str::FromStr;

use clap::ValueEnum;
use serde::Serialize;

use crate::text::{Masked, joined};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    RefusesDeployment,
    DataLoss,
    Replacement,
    StartsEmpty,
    UnprotectedData,
    NoTerminationProtection,
    Drift,
    ImportedExport,
    NoServiceTimeout,
    NoServiceRole,
    NotChecked,
    NoStack,
}

#[derive(Clone)]
pub struct Rule {
    pub code: Code,
    /// With none, it is for every finding with that code.
    pub logical_id: Option<Masked>,
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (code, logical_id) = text.trim().split_once(':').map_or((text.trim(), None), |(code, id)| (code, Some(id)));
        let code = Code::from_str(code, false)
            .map_err(|_| format!("the code must be one of {}", joined(Code::value_variants(), ", ")))?;
        if logical_id.is_some_and(|id| id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_alphanumeric())) {
            return Err("a logical id has only letters and digits".to_owned());
        }
        Ok(Self { code, logical_id: logical_id.map(Masked::name) })
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.code)?;
        self.logical_id.as_ref().map_or(Ok(()), |id| write!(f, ":{id}"))
    }
}
