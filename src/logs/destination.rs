//! Where each deployment in a log went. Stacks in different regions, stages or accounts can share a name.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use regex_lite::Regex;

use super::attempts::Attempt;
use super::lines::Log;
use super::words;

/// A value is compared only with another of its kind, since a tool can deploy to another region than its setting names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Clue {
    Region,
    Account,
    Alias,
    Job,
    RegionFlag,
    RegionVariable,
    Credentials,
    Stage,
}

/// What a log shows of commands and variables before a deployment: a word to look for first, and then a pattern.
const SETTINGS: [(Clue, &str, &str); 8] = [
    (Clue::RegionFlag, "--region", r#"(?:deploy|-stack|eksctl) .*--region[ =]["']?([\w-]+)"#),
    (Clue::RegionVariable, "_REGION", r#"\b(?:AWS|AWS_DEFAULT|CDK_DEFAULT)_REGION(?:=|: )["']?([\w-]+)"#),
    (Clue::RegionVariable, "using region ", r"using region ([\w-]+)"),
    (Clue::Credentials, "--profile", r#"(?:deploy|-stack|eksctl) .*--profile[ =]["']?([\w.-]+)"#),
    (Clue::Credentials, "AWS_PROFILE", r#"\bAWS_PROFILE(?:=|: )["']?([\w.-]+)"#),
    (Clue::Credentials, "aws://", r"Bootstrapping environment aws://(\d+)/"),
    (Clue::Stage, "deploy ", r#"deploy .*(?:--stage|--config-env|--env)[ =]["']?([\w-]+)"#),
    (Clue::Stage, " to stage ", r#"Deploying \S+ to stage "?([\w-]+)"#),
];

static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    SETTINGS.iter().map(|(.., pattern)| Regex::new(pattern).expect("the patterns are compiled in and tested")).collect()
});

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Destination(BTreeMap<Clue, String>);

impl Destination {
    /// True unless the log shows a difference.
    pub fn may_be(&self, other: &Self) -> bool {
        self.0.iter().all(|(clue, value)| other.0.get(clue).is_none_or(|other| other == value))
    }

    fn set(&mut self, clue: Clue, value: &str) {
        if !value.is_empty() {
            self.0.insert(clue, value.to_owned());
        }
    }
}

/// One for each attempt, in their order.
pub fn of_each(attempts: &[Attempt], log: &Log) -> Vec<Destination> {
    let mut destinations = vec![Destination::default(); attempts.len()];
    let mut starts: Vec<usize> = (0..attempts.len()).collect();
    starts.sort_by_key(|&nth| attempts[nth].first_line);
    let (mut starts, mut jobs) = (starts.into_iter().peekable(), log.jobs.iter().peekable());
    let mut settings = Destination::default();
    let mut latest_by_name: HashMap<&str, usize> = HashMap::new();
    for (number, line) in log.lines.iter().enumerate() {
        if let Some((_, job)) = jobs.next_if(|(first_line, _)| *first_line == number) {
            settings.set(Clue::Job, job);
        }
        for (nth, (clue, word, _)) in SETTINGS.iter().enumerate() {
            if line.contains(word)
                && let Some(found) = PATTERNS[nth].captures(line)
            {
                settings.set(*clue, &found[1]);
            }
        }
        while let Some(nth) = starts.next_if(|&nth| attempts[nth].first_line <= number) {
            let attempt = &attempts[nth];
            destinations[nth] = settings.clone();
            destinations[nth].set(Clue::Region, &attempt.region);
            destinations[nth].set(Clue::Alias, &attempt.alias);
            latest_by_name.insert(&attempt.name, nth);
        }
        for id in words::stack_arns(line) {
            if let Some(&nth) = latest_by_name.get(id.name()) {
                destinations[nth].set(Clue::Region, id.region());
                destinations[nth].set(Clue::Account, id.account());
            }
        }
    }
    destinations
}
