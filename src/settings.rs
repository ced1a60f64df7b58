//! Reads and checks the `MEDIC_*` environment variables. An empty value counts as unset.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use glob::Pattern;

use crate::assess::{Mode, Policy};
use crate::model::StackId;
use crate::report::{Address, Topic};
use crate::services::LogDetail;

/// This leaves room for a team's name within SNS's limit on the length of a topic's name.
const MAX_PREFIX: usize = 100;

pub struct Settings {
    pub policy: Policy,
    pub topics: TopicArns,
    pub table: String,
    /// The region of the function and its ledger.
    pub home: String,
    pub regions: Vec<String>,
}

#[derive(Default)]
pub struct TopicArns {
    pub default: BTreeMap<Topic, TopicArn>,
    /// What the ARN of each team's topic starts with.
    pub team_prefix: Option<TopicArn>,
}

#[derive(Clone, Debug)]
pub struct TopicArn {
    pub arn: String,
    pub region: String,
}

impl TopicArns {
    pub fn of(&self, Address { topic, team }: &Address) -> Option<TopicArn> {
        let Some(team) = team else { return self.default.get(topic).cloned() };
        let prefix = self.team_prefix.clone()?;
        Some(TopicArn { arn: format!("{}{team}-{topic}", prefix.arn), ..prefix })
    }
}

/// Wraps a function that looks up an environment variable by name, so that tests can supply their own.
pub struct Environment<F>(pub F);

pub fn environment() -> Environment<impl Fn(&str) -> Option<String>> {
    Environment(|name: &str| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
}

impl<F: Fn(&str) -> Option<String>> Environment<F> {
    pub fn settings(&self) -> Result<Settings> {
        let mut topics = BTreeMap::from([(Topic::Text, self.required("MEDIC_TEXT_TOPIC", topic)?)]);
        for (name, kind) in
            [("MEDIC_CHAT_TOPIC", Topic::Chat), ("MEDIC_JSON_TOPIC", Topic::Json), ("MEDIC_PAGE_TOPIC", Topic::Page)]
        {
            if let Some(arn) = self.optional(name, topic)? {
                topics.insert(kind, arn);
            }
        }
        let home = self.required("AWS_REGION", region)?;
        let regions = self.regions()?;
        let regions = if regions.is_empty() { vec![home.clone()] } else { regions };
        Ok(Settings {
            policy: Policy { home: Some(home.clone()), ..self.policy()? },
            topics: TopicArns { default: topics, team_prefix: self.optional("MEDIC_TEAM_TOPICS", topic_prefix)? },
            table: self.required("MEDIC_LEDGER_TABLE", table)?,
            home,
            regions,
        })
    }

    pub fn policy(&self) -> Result<Policy> {
        let default = Policy::default();
        Ok(Policy {
            mode: self.optional("MEDIC_MODE", mode)?.unwrap_or(default.mode),
            roleless: self.optional("MEDIC_ROLELESS", mode)?.unwrap_or(default.roleless),
            after_fix: self.optional("MEDIC_AFTER_FIX", mode)?.unwrap_or(default.after_fix),
            chat_buttons: self.optional("MEDIC_CHAT_BUTTONS", switch)?.unwrap_or(default.chat_buttons),
            notify_only: self.list("MEDIC_NOTIFY_ONLY", pattern)?,
            ignore: self.list("MEDIC_IGNORE", pattern)?,
            quiet: self.list("MEDIC_QUIET", pattern)?,
            team_tag: self.optional("MEDIC_TEAM_TAG", |key| Ok(key.to_owned()))?,
            home: None,
            own_stack: self.optional("MEDIC_OWN_STACK_ID", |arn| Ok(StackId::try_from(arn.to_owned())?))?,
            gathers_evidence: self.optional("MEDIC_EVIDENCE", switch)?.unwrap_or(default.gathers_evidence),
            log_detail: self.optional("MEDIC_LOG_LINES", log_detail)?.unwrap_or(default.log_detail),
        })
    }

    pub fn regions(&self) -> Result<Vec<String>> {
        let mut regions = self.list("MEDIC_REGIONS", region)?;
        regions.sort();
        regions.dedup();
        Ok(regions)
    }

    fn optional<T>(&self, name: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        let value = self.0(name).unwrap_or_default();
        let value = value.trim();
        if value.is_empty() {
            return Ok(None);
        }
        parse(value).map(Some).with_context(|| format!("{name} is {value:?}"))
    }

    fn required<T>(&self, name: &str, parse: impl Fn(&str) -> Result<T>) -> Result<T> {
        self.optional(name, parse)?.with_context(|| format!("{name} is not set"))
    }

    fn list<T>(&self, name: &str, parse: fn(&str) -> Result<T>) -> Result<Vec<T>> {
        let items = |list: &str| list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(parse).collect();
        Ok(self.optional(name, items)?.unwrap_or_default())
    }
}

fn mode(value: &str) -> Result<Mode> {
    match value {
        "act" => Ok(Mode::Act),
        "notify" => Ok(Mode::Notify),
        _ => bail!("it must be act or notify"),
    }
}

fn switch(value: &str) -> Result<bool> {
    ensure!(matches!(value, "on" | "off"), "it must be on or off");
    Ok(value == "on")
}

fn log_detail(value: &str) -> Result<LogDetail> {
    Ok(if switch(value)? { LogDetail::WholeLines } else { LogDetail::RecognizedErrors })
}

pub fn region(value: &str) -> Result<String> {
    let parts: Vec<&str> = value.split('-').collect();
    let all = |part: &str, test: fn(&u8) -> bool| !part.is_empty() && part.as_bytes().iter().all(test);
    let is_region = parts.split_last().is_some_and(|(number, words)| {
        words.len() >= 2
            && all(number, u8::is_ascii_digit)
            && words.iter().all(|word| all(word, u8::is_ascii_lowercase))
    });
    ensure!(is_region, "{value:?} is not a region such as eu-west-1");
    Ok(value.to_owned())
}

/// True if the name has a glob character. No stack's name or ARN has one.
pub fn is_pattern(name: &str) -> bool {
    name.contains(['*', '?', '['])
}

pub fn pattern(value: &str) -> Result<Pattern> {
    // A pattern that can never match would silently leave a stack unprotected.
    ensure!(
        !value.is_empty() && value.chars().all(|c| c.is_ascii_alphanumeric() || "-*?[]!".contains(c)),
        "{value:?} can match no stack name: use letters, digits, -, *, ? and [...]"
    );
    Pattern::new(value).with_context(|| format!("{value:?} is not a glob"))
}

fn topic(value: &str) -> Result<TopicArn> {
    match value.split(':').collect::<Vec<_>>()[..] {
        ["arn", _, "sns", its_region, _, name] if !name.is_empty() && !name.contains('.') => {
            Ok(TopicArn { arn: value.to_owned(), region: region(its_region)? })
        }
        _ => bail!("it must be the ARN of a standard SNS topic"),
    }
}

fn topic_prefix(value: &str) -> Result<TopicArn> {
    let name = value.rsplit(':').next().unwrap_or_default();
    let is_name = name.len() <= MAX_PREFIX && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    match topic(value) {
        Ok(prefix) if is_name => Ok(prefix),
        _ => bail!("it must be the start of a topic's ARN, such as arn:aws:sns:eu-west-1:111122223333:cfn-medic-"),
    }
}

fn table(value: &str) -> Result<String> {
    ensure!(
        value.len() >= 3 && value.chars().all(|c| c.is_ascii_alphanumeric() || "_.-:/".contains(c)),
        "it must be the name of a DynamoDB table"
    );
    Ok(value.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(extra: &[(&str, &str)]) -> Result<Settings> {
        let base = [
            ("MEDIC_TEXT_TOPIC", "arn:aws:sns:eu-west-1:1:text"),
            ("MEDIC_LEDGER_TABLE", "ledger"),
            ("AWS_REGION", "eu-west-1"),
        ];
        Environment(|name: &str| {
            extra.iter().chain(&base).find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned())
        })
        .settings()
    }

    #[test]
    fn empty_means_unset_and_lists_ignore_spaces() {
        let settings = read(&[
            ("MEDIC_MODE", ""),
            ("MEDIC_CHAT_TOPIC", " "),
            ("MEDIC_REGIONS", " us-east-1 ,, us-gov-west-1,us-east-1"),
        ])
        .unwrap();
        assert_eq!((settings.policy.mode, settings.policy.roleless), (Mode::Act, Mode::Notify));
        assert_eq!(settings.topics.default.len(), 1);
        assert_eq!(settings.regions, ["us-east-1", "us-gov-west-1"]);
        assert_eq!(read(&[]).unwrap().regions, ["eu-west-1"]);
    }

    #[test]
    fn a_bad_value_names_its_variable() {
        for (name, value) in [
            ("MEDIC_MODE", "Act"),
            ("MEDIC_ROLELESS", "yes"),
            ("MEDIC_TEXT_TOPIC", ""),
            ("MEDIC_JSON_TOPIC", "arn:aws:sns:eu-west-1:1:reports.fifo"),
            ("MEDIC_LEDGER_TABLE", "my table"),
            ("MEDIC_REGIONS", "us-east-1 eu-west-1"),
            ("MEDIC_IGNORE", "pr-["),
            ("MEDIC_NOTIFY_ONLY", "prod-* billing-*"),
            ("MEDIC_OWN_STACK_ID", "medic"),
            ("MEDIC_EVIDENCE", "false"),
            ("MEDIC_LOG_LINES", "yes"),
            ("MEDIC_QUIET", "pr_*"),
            ("MEDIC_PAGE_TOPIC", "https://events.example.com"),
            ("MEDIC_TEAM_TOPICS", "cfn-medic-"),
            ("MEDIC_TEAM_TOPICS", "arn:aws:sns:eu-west-1:1:cfn-medic-*"),
            ("MEDIC_AFTER_FIX", "on"),
            ("MEDIC_CHAT_BUTTONS", "act"),
        ] {
            let error = read(&[(name, value)]).err().unwrap().to_string();
            assert!(error.starts_with(name), "{error}");
        }
    }
}
