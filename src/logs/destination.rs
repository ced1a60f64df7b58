//! Where each deployment in a log went. Stacks in different regions, stages or accounts can share a name.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use regex_lite::Regex;

use super::deployments::Deployment;
use super::lines::Log;
use super::words;

/// A value is compared only with another of its kind, since a tool can deploy to another region than its setting names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Clue {
    Region,
    Account,
    Alias,
    Job,
    RegionVariable,
    Credentials,
    RegionFlag,
    ProfileFlag,
    StageFlag,
}

/// A command that deploys. Any flag that it lacks has its default, which is a value like any other.
const COMMAND: &str = r"\b(?:cdk|sam|sls|serverless|cloudformation|eksctl) (?:deploy|create|update-stack)\b[^`]*$";
const FLAGS: [(Clue, &str); 3] = [
    (Clue::RegionFlag, r#" --region[ =]["']?([\w-]+)"#),
    (Clue::ProfileFlag, r#" --(?:aws-)?profile[ =]["']?([\w.-]+)"#),
    (
        Clue::StageFlag,
        r#" (?:--stage[ =]|--config-env[ =]|(?:-c|--context) ["']?(?:stage|env|environment)=)["']?([\w-]+)"#,
    ),
];
const DEFAULT: &str = "(default)";
/// What holds until the log changes it: a word to look for first, and then a pattern.
const SETTINGS: [(Clue, &str, &str); 6] = [
    (Clue::RegionVariable, "_REGION", r#"\b(?:AWS|AWS_DEFAULT|CDK_DEFAULT)_REGION(?:=|: )["']?([\w-]+)"#),
    (Clue::RegionVariable, "aws-region: ", r"aws-region: ([\w-]+)"),
    (Clue::RegionVariable, "using region ", r"using region ([\w-]+)"),
    (Clue::Credentials, "AWS_PROFILE", r#"\bAWS_PROFILE(?:=|: )["']?([\w.-]+)"#),
    (Clue::Credentials, "role-to-assume: ", r"role-to-assume: (\S+)"),
    (Clue::Job, "Complete job name: ", r"Complete job name: (.+)"),
];
/// SAM prints no stack's ARN, but does print that of its change set.
const CHANGE_SET: &str = r"arn:[\w-]+:cloudformation:([\w-]+):(\d+):changeSet/";
/// The CDK prints no ARN for a stack that fails, but does say where it published that stack's assets.
const ASSET: &str = r"^(\S+?)(?: \(\S+\))?: +success: Published .*[:(](\d{12})-([a-z]+(?:-[a-z]+)+-\d)";

struct DestinationPatterns {
    command: Regex,
    flags: [Regex; FLAGS.len()],
    settings: [Regex; SETTINGS.len()],
    change_set: Regex,
    asset: Regex,
}

static PATTERNS: LazyLock<DestinationPatterns> = LazyLock::new(|| {
    let compile = |pattern| Regex::new(pattern).expect("the patterns are compiled in and tested");
    DestinationPatterns {
        command: compile(COMMAND),
        flags: FLAGS.map(|(_, pattern)| compile(pattern)),
        settings: SETTINGS.map(|(.., pattern)| compile(pattern)),
        change_set: compile(CHANGE_SET),
        asset: compile(ASSET),
    }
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

    fn locate(&mut self, region: &str, account: &str) {
        self.set(Clue::Region, region);
        self.set(Clue::Account, account);
    }

    fn read_settings(&mut self, line: &str) {
        for ((clue, word, _), pattern) in SETTINGS.iter().zip(&PATTERNS.settings) {
            if line.contains(word)
                && let Some(found) = pattern.captures(line)
            {
                self.set(*clue, &found[1]);
            }
        }
    }

    /// Gives whether the line is part of a command that goes on in the next one.
    fn read_command(&mut self, line: &str, is_continued: bool) -> bool {
        let may_be_command = [" deploy", " create", " update-stack"].iter().any(|verb| line.contains(verb));
        let is_command = may_be_command && PATTERNS.command.is_match(line);
        if !is_command && !is_continued {
            return false;
        }
        for ((clue, _), pattern) in FLAGS.iter().zip(&PATTERNS.flags) {
            match pattern.captures(line) {
                Some(found) => self.set(*clue, &found[1]),
                None if is_command => self.set(*clue, DEFAULT),
                None => {}
            }
        }
        line.ends_with('\\')
    }
}

/// One for each attempt, in their order.
pub fn of_each(attempts: &[Deployment], log: &Log) -> Vec<Destination> {
    let mut destinations = vec![Destination::default(); attempts.len()];
    let mut starts: Vec<usize> = (0..attempts.len()).collect();
    starts.sort_by_key(|&nth| attempts[nth].first_line);
    let (mut starts, mut jobs) = (starts.into_iter().peekable(), log.jobs.iter().peekable());
    let (mut settings, mut is_continued) = (Destination::default(), false);
    let mut latest: Option<usize> = None;
    let mut latest_by_name: HashMap<&str, usize> = HashMap::new();
    let mut published_by_alias: HashMap<String, (String, String)> = HashMap::new();
    for (number, line) in log.lines.iter().enumerate() {
        if let Some((_, job)) = jobs.next_if(|(first_line, _)| *first_line == number) {
            settings.set(Clue::Job, job);
        }
        settings.read_settings(line);
        is_continued = settings.read_command(line, is_continued);
        if line.contains("success: Published ")
            && let Some(found) = PATTERNS.asset.captures(line)
        {
            published_by_alias.insert(found[1].to_owned(), (found[3].to_owned(), found[2].to_owned()));
        }
        while let Some(nth) = starts.next_if(|&nth| attempts[nth].first_line <= number) {
            let attempt = &attempts[nth];
            destinations[nth] = settings.clone();
            destinations[nth].set(Clue::Region, &attempt.region);
            destinations[nth].set(Clue::Alias, &attempt.alias);
            if let Some((region, account)) = published_by_alias.get(&attempt.alias) {
                destinations[nth].locate(region, account);
            }
            latest_by_name.insert(&attempt.name, nth);
            latest = Some(nth);
        }
        if let Some(nth) = latest
            && line.contains("Changeset created")
            && let Some(found) = PATTERNS.change_set.captures(line)
        {
            destinations[nth].locate(&found[1], &found[2]);
        }
        for id in words::stack_arns(line) {
            if let Some(&nth) = latest_by_name.get(id.name()) {
                destinations[nth].locate(id.region(), id.account());
            }
        }
    }
    destinations
}
