//! Secrets that are known by their own shape, or by the fixed words around them.

use std::ops::Range;
use std::sync::OnceLock;

use regex_lite::Regex;

/// The pattern's `secret` group is hidden.
pub struct Shape {
    /// The pattern is compiled only for a text that holds one of these, which keeps a cold start short.
    signs: &'static [&'static str],
    pattern: &'static str,
    compiled: OnceLock<Regex>,
}

const fn shape(signs: &'static [&'static str], pattern: &'static str) -> Shape {
    Shape { signs, pattern, compiled: OnceLock::new() }
}

static SHAPES: [Shape; 15] = [
    // Lambda echoes a function's whole environment when it is too large.
    shape(&["string measured"], r"(?i)String measured: ?(?<secret>.+)"),
    shape(&["private key"], r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?<secret>.+?)(?:-----END|$)"),
    // The start of a key can lie before the part of a log that was read.
    shape(&["private key"], r"(?<secret>(?:[A-Za-z0-9+/]{16,} )*[A-Za-z0-9+/=]+) ?-----END [A-Z ]*PRIVATE KEY"),
    shape(&["encoded authorization"], r"Encoded authorization failure message: (?<secret>[\w-]+)"),
    shape(&["@"], r"://[^\s:/@]*:(?<secret>\S*)@"),
    shape(&["@"], r"://(?<secret>[^\s:/@]+)@"),
    // The connection strings of Go's MySQL driver and of Oracle have no scheme.
    shape(&["@tcp("], r"\w:(?<secret>\S+)@tcp\("),
    shape(&["jdbc:oracle"], r"thin:\w+/(?<secret>\S+)@"),
    // A pre-signed URL, such as a custom resource's ResponseURL, is secret by its query. Clients often log only the path.
    shape(&["?"], r#"(?:/|\.amazonaws\.com)[^\s?"']*\?(?<secret>[\w%][^\s"']*)"#),
    shape(&["hook"], r#"(?:hooks\.slack\.com/\w+|/api/webhooks|\.webhook\.office\.com)/(?<secret>[^\s"']+)"#),
    shape(&["bearer "], r"(?i)\bBearer (?<secret>[\w.~+/=-]{15,}|[\w.~+/=-]*\d[\w.~+/=-]{3,})"),
    shape(
        &["akia", "asia", "eyj", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xox", "sk_live", "sk-"],
        r"\b(?<secret>(?:AKIA|ASIA)[A-Z0-9]{16}\b|eyJ[\w-]{8,}\.[\w.-]+|(?:gh[posu]_|github_pat_|glpat-|xox[a-z]-|sk_live_)[\w-]{10,}|sk-[\w-]{32,})",
    ),
    shape(&["identified with"], r#"(?i)IDENTIFIED WITH \S+ (?:BY|AS) \\*['"](?<secret>[^'"]+)"#),
    // Two commands whose short flags take a password.
    shape(&["mysql", "mariadb"], r#"(?:mysql|mariadb)\w*.{0,200}?[ '"]-p(?<secret>'[^' ,]+'|[^\s'"]+)"#),
    shape(&["curl"], r#"curl.{0,300}?[ '"](?:-u|--user)[ '",\\=]+[^\s:'"]+:(?<secret>[^\s'"]+)"#),
];

pub fn likely_in(line: &str) -> impl Iterator<Item = &'static Shape> + use<> {
    let lower = line.to_lowercase();
    SHAPES.iter().filter(move |shape| shape.signs.iter().any(|sign| lower.contains(sign)))
}

impl Shape {
    pub fn find(&self, line: &str) -> Vec<Range<usize>> {
        let pattern =
            self.compiled.get_or_init(|| Regex::new(self.pattern).expect("the patterns are compiled in and tested"));
        pattern.captures_iter(line).filter_map(|found| found.name("secret")).map(|secret| secret.range()).collect()
    }
}
