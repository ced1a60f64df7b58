//! Finds secrets that can be recognized by their own shape, or by the fixed words around them.

use std::ops::Range;
use std::sync::OnceLock;

use regex_lite::Regex;

/// A pattern for one kind of secret. The text that its `secret` group captures is masked.
pub struct Shape {
    /// The pattern is compiled only for a text that contains one of these in lower case, which keeps a cold start
    /// short.
    keywords: &'static [&'static str],
    pattern: &'static str,
    compiled: OnceLock<Regex>,
}

const fn shape(keywords: &'static [&'static str], pattern: &'static str) -> Shape {
    Shape { keywords, pattern, compiled: OnceLock::new() }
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
    // The secret part of a pre-signed URL, such as a custom resource's ResponseURL, is its query. Clients often log
    // only the path and the query, so the host is optional.
    shape(&["?"], r#"(?:/|\.amazonaws\.com)[^\s?"']*\?(?<secret>[\w%][^\s"']*)"#),
    shape(&["hook"], r#"(?:hooks\.slack\.com/\w+|/api/webhooks|\.webhook\.office\.com)/(?<secret>[^\s"']+)"#),
    shape(&["bearer "], r"(?i)\bBearer (?<secret>[\w.~+/=-]{15,}|[\w.~+/=-]*\d[\w.~+/=-]{3,})"),
    shape(
        &["akia", "asia", "eyj", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xox", "sk_live", "sk-"],
        concat!(
            r"\b(?<secret>(?:AKIA|ASIA)[A-Z0-9]{16}\b|eyJ[\w-]{8,}\.[\w.-]+|",
            r"(?:gh[posu]_|github_pat_|glpat-|xox[a-z]-|sk_live_)[\w-]{10,}|sk-[\w-]{32,})",
        ),
    ),
    shape(&["identified with"], r#"(?i)IDENTIFIED WITH \S+ (?:BY|AS) \\*['"](?<secret>[^'"]+)"#),
    // The mysql and curl commands take a password in a short flag.
    shape(&["mysql", "mariadb"], r#"(?:mysql|mariadb)\w*.{0,200}?[ '"]-p(?<secret>'[^' ,]+'|[^\s'"]+)"#),
    shape(&["curl"], r#"curl.{0,300}?[ '"](?:-u|--user)[ '",\\=]+[^\s:'"]+:(?<secret>[^\s'"]+)"#),
];

/// Returns the shapes whose keywords appear in the line.
pub fn likely_in(line: &str) -> impl Iterator<Item = &'static Shape> + use<> {
    let lower = line.to_lowercase();
    SHAPES.iter().filter(move |shape| shape.keywords.iter().any(|keyword| lower.contains(keyword)))
}

impl Shape {
    pub fn find(&self, line: &str) -> Vec<Range<usize>> {
        let pattern =
            self.compiled.get_or_init(|| Regex::new(self.pattern).expect("the patterns are compiled in and tested"));
        pattern.captures_iter(line).filter_map(|found| found.name("secret")).map(|secret| secret.range()).collect()
    }
}
