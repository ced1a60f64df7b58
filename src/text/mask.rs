//! Makes text from AWS or users safe to show: one line, no control characters, no secrets, bounded.

use std::sync::OnceLock;

use regex_lite::{Captures, Regex};

use super::words::shorten;

pub const REDACTED: &str = "[redacted]";
const MAX_SHOWN: usize = 1_500;
/// Masking shortens text, so more is read than is shown.
const MAX_READ: usize = 4 * MAX_SHOWN;

/// Matches a name that is likely to label a secret.
macro_rules! label {
    () => {
        r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|signature|(?:api|access|private|secret|license|signing|encryption|auth)[_-]?key|connection[_-]?string)(?:[_-]?(?:value|string|hash|key|\d+))?"
    };
}

/// Matches a quoted value, even one whose end was cut off.
macro_rules! quoted {
    () => {
        r#"\\"(?:[^\\]|\\\\\\"|\\[^"])*(?:\\")?|"(?:[^"\\]|\\.)*"?|'[^']*'?"#
    };
}

const LABEL_SIGNS: &[&str] = &["pass", "pwd", "secret", "token", "credential", "signature", "key", "connection"];
/// Labels that end like a secret's, and whose values people need.
const HARMLESS: [&str; 7] =
    ["requesttoken", "servicetoken", "clienttoken", "nexttoken", "idempotencytoken", "bypass", "compass"];

/// The pattern's `secret` group is hidden. It is compiled only if a text holds one of its `signs`.
struct Rule {
    signs: &'static [&'static str],
    pattern: &'static str,
    compiled: OnceLock<Regex>,
}

const fn rule(signs: &'static [&'static str], pattern: &'static str) -> Rule {
    Rule { signs, pattern, compiled: OnceLock::new() }
}

static RULES: [Rule; 14] = [
    // Lambda echoes a function's whole environment when it is too large.
    rule(&["string measured"], r"(?i)String measured: ?(?<secret>.*)"),
    rule(&["private key"], r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?<secret>.*?)(?:-----END|$)"),
    rule(&["encoded authorization"], r"Encoded authorization failure message: (?<secret>[\w-]+)"),
    rule(&["@"], r"://[^\s:/@]*:(?<secret>\S*)@"),
    rule(&["@"], r"://(?<secret>[^\s:/@]+)@"),
    // Pre-signed URLs, such as a custom resource's ResponseURL, are secret by their query.
    rule(&["?"], r#"(?:://|\.amazonaws\.com)[^\s?"']*\?(?<secret>[^\s"']+)"#),
    rule(&["hook"], r#"(?:hooks\.slack\.com/\w+|/api/webhooks|\.webhook\.office\.com)/(?<secret>[^\s"']+)"#),
    rule(
        &["bearer", "authorization"],
        r#"(?i)(?:\bBearer |Authorization\\?["']?\s*[:=]\s*\\?["']?(?:Basic |Bearer |token )?)(?<secret>[\w.~+/=-]{12,})"#,
    ),
    rule(
        &["akia", "asia", "eyj", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xox", "sk_live", "sk-"],
        r"\b(?<secret>(?:AKIA|ASIA)[A-Z0-9]{16}\b|eyJ[\w-]{8,}\.[\w.-]+|(?:gh[posu]_|github_pat_|glpat-|xox[a-z]-|sk_live_)[\w-]{10,}|sk-[\w-]{32,})",
    ),
    rule(
        LABEL_SIGNS,
        concat!(
            r#"(?i)(?<label>[\w:]*"#,
            label!(),
            r#")\\?["']?\s*(?<joint>=>|[:=])\s*(?<secret>"#,
            quoted!(),
            r"|\S+)"
        ),
    ),
    rule(
        LABEL_SIGNS,
        concat!(
            r#"(?i)"#,
            label!(),
            r#"\\?["']?,\s*\\?["']?(?:Parameter)?Value\\?["']?\s*[:=]\s*(?<secret>"#,
            quoted!(),
            r"|\S+)"
        ),
    ),
    rule(&["password", "passphrase"], concat!(r"(?i)pass(?:word|phrase) (?:is |was |of )?(?<secret>", quoted!(), ")")),
    rule(&["--"], concat!(r"(?i)--[\w-]*", label!(), r" (?<secret>", quoted!(), r"|\S+)")),
    // A service's own validation quotes the value before it names the field.
    rule(
        &["value '", "value (", "value \""],
        concat!(r#"(?i)Value ['("](?<secret>.{1,200}?)[')"] (?:at|for)(?: parameter)? '?[\w.]*"#, label!(), r"\b"),
    ),
];

pub fn clean(text: &str) -> String {
    let mut read = &text[..text.floor_char_boundary(MAX_READ)];
    if read.len() < text.len() {
        // Half a word can be half a secret that no pattern would know.
        read = read.trim_end_matches(|c: char| !c.is_whitespace());
    }
    let visible: String =
        read.chars().filter(|&c| !is_invisible(c)).map(|c| if c.is_control() { ' ' } else { c }).collect();
    let mut cleaned = visible.split_whitespace().collect::<Vec<_>>().join(" ");
    // Most reasons end in a request token, which is no cause to compile anything.
    let lower = cleaned.to_lowercase().replace(HARMLESS[0], "");
    for rule in RULES.iter().filter(|rule| rule.signs.iter().any(|sign| lower.contains(sign))) {
        let pattern =
            rule.compiled.get_or_init(|| Regex::new(rule.pattern).expect("the patterns are compiled in and tested"));
        cleaned = pattern.replace_all(&cleaned, redact).into_owned();
    }
    if read.len() < text.len() {
        cleaned.push_str("...");
    }
    shorten(&cleaned, MAX_SHOWN)
}

fn redact(found: &Captures) -> String {
    let whole = &found[0];
    let label = found.name("label").map(|label| label.as_str().to_lowercase()).unwrap_or_default();
    // `:secret:` in an ARN, or an action such as `sts:GetSessionToken:`, labels nothing.
    let is_a_name = label.contains(':') && found.name("joint").is_some_and(|joint| joint.as_str() == ":");
    match (found.get(0), found.name("secret")) {
        (Some(all), Some(secret)) if !is_a_name && !HARMLESS.iter().any(|harmless| label.ends_with(harmless)) => {
            format!("{}{REDACTED}{}", &whole[..secret.start() - all.start()], &whole[secret.end() - all.start()..])
        }
        _ => whole.to_owned(),
    }
}

/// Characters that hide or reorder text.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}
