//! Recognizes known errors in the log of a custom resource's handler.
//!
//! A log can hold a secret of any shape, so masking cannot make a line safe to send. Instead, each error is described
//! in fixed words. A name is copied from the log into those words only after its form has been checked.

use std::sync::OnceLock;

use regex_lite::{Captures, Regex};

/// Only this many bytes of a log event are searched. An event can be a megabyte long, but names its error early.
const MAX_SEARCHED: usize = 4_000;
const MAX_NAME: usize = 64;
/// The only two-letter words that are accepted in a class name or an error code.
const SHORT_WORDS: [&str; 16] =
    ["As", "At", "Az", "By", "Db", "Id", "If", "In", "Io", "Ip", "Is", "No", "Of", "On", "Or", "To"];
const NAMES_WITH_DIGITS: [&str; 5] = ["S3", "EC2", "Ec2", "V2", "Route53"];

struct KnownError {
    /// The pattern is compiled and run only for a line that contains one of these strings.
    keywords: &'static [&'static str],
    /// The groups `name`, `call` and `module` are checked before they are copied. Any other group must be restricted by
    /// the pattern itself.
    pattern: &'static str,
    /// The text to report, with `$group` for each part that is copied from the line.
    words: &'static str,
    compiled: OnceLock<Regex>,
}

const fn known(keywords: &'static [&'static str], pattern: &'static str, words: &'static str) -> KnownError {
    KnownError { keywords, pattern, words, compiled: OnceLock::new() }
}

static KNOWN_ERRORS: [KnownError; 17] = [
    // These errors come from Lambda's runtime.
    known(&["timed out"], r"Task timed out after (?<time>\d{1,3}\.\d\d) seconds", "Task timed out after $time seconds"),
    known(&["Status: timeout"], r"^REPORT .*Status: timeout", "the handler timed out"),
    known(&["Status: timeout"], r"^INIT_REPORT .*Status: timeout", "the handler timed out while it was starting"),
    known(&["platform.report"], r#""platform\.report".*"status": ?"timeout""#, "the handler timed out"),
    known(&["Runtime exited"], r"Runtime exited with(?: error|out providing)", "the runtime exited before it answered"),
    known(&["Runtime."], r"\bRuntime\.(?<name>\w+)", "Lambda's error Runtime.$name"),
    known(&["No module named"], r"No module named '(?<module>[^']+)'", "No module named '$module'"),
    known(&["Cannot find"], r"Cannot find (?:module|package) '(?<module>[^']+)'", "Cannot find module '$module'"),
    // These patterns copy an exception's class, without its package or its message.
    known(
        &["Error", "Exception"],
        r"(?m)(?:^|[^\w=.]|\w\.)(?<name>[A-Z]\w*(?:Error|Exception)|Exception)(?::| \[|\r?$)",
        "the exception $name",
    ),
    known(&["errorType"], r#""errorType": ?"(?:[a-z]\w*\.)*(?<name>\w+)""#, "the exception $name"),
    known(&["errors.", "exceptions."], r"\b(?:errors|exceptions)\.(?<name>\w+):", "the exception $name"),
    // These are the ways in which AWS's SDKs print an error code.
    known(
        &["An error occurred ("],
        r"An error occurred \((?<name>[\w.]+)\) when calling the (?<call>\w+) operation",
        "the AWS error $name, from a call to $call",
    ),
    known(&["Error Code: ", "api error "], r"(?:Error Code:|api error) (?<name>[\w.]+)[;:]", "the AWS error $name"),
    known(
        &["$fault", "$metadata", "retryable"],
        r#"\b[Cc]ode['"]?: ?['"](?<name>[A-Z][\w.]+)['"]"#,
        "the AWS error $name",
    ),
    known(
        &["not authorized to perform"],
        r"not authorized to perform:? (?<service>[a-z][a-z-]{0,28}\d{0,2}[a-z-]{0,20}):(?<call>\w+)",
        "$service:$call was denied",
    ),
    // These errors come from the network.
    known(
        &["ECONN", "ETIMEDOUT", "ENOTFOUND", "EAI_AGAIN"],
        r"\b(?<code>ECONNREFUSED|ECONNRESET|ETIMEDOUT|ENOTFOUND|EAI_AGAIN)\b",
        "the network error $code",
    ),
    known(&["Max retries exceeded"], r"Max retries exceeded with url", "an HTTP request failed on each try"),
];

/// Returns a description of each known error in the line. Each description completes "Its log shows: ...".
pub fn recognize(line: &str) -> Vec<String> {
    let line = &line[..line.floor_char_boundary(MAX_SEARCHED)];
    let mut errors: Vec<String> = KNOWN_ERRORS.iter().filter_map(|error| error.find(line)).collect();
    // Drop an exception that repeats another error. `Runtime.ImportModuleError` also looks like an exception, and an
    // SDK names its exception after the error code.
    let all = errors.join("\n");
    errors.retain(|error| {
        let Some(class) = error.strip_prefix("the exception ") else { return true };
        !all.contains(&format!("Runtime.{class}")) && !all.contains(&format!("AWS error {class}"))
    });
    errors.dedup();
    errors
}

impl KnownError {
    fn find(&self, line: &str) -> Option<String> {
        if !self.keywords.iter().any(|keyword| line.contains(keyword)) {
            return None;
        }
        let pattern =
            self.compiled.get_or_init(|| Regex::new(self.pattern).expect("the patterns are compiled in and tested"));
        let found = pattern.captures_iter(line).find(has_only_harmless_names)?;
        let mut words = String::new();
        found.expand(self.words, &mut words);
        Some(words)
    }
}

fn has_only_harmless_names(found: &Captures) -> bool {
    let is_harmless = |group, check: fn(&str) -> bool| {
        found.name(group).is_none_or(|text| text.len() <= MAX_NAME && check(text.as_str()))
    };
    is_harmless("name", is_made_of_words)
        && is_harmless("call", is_made_of_words)
        && is_harmless("module", is_module_name)
}

/// True if the name is made of words, as `NoSuchKey` and `JSONDecodeError` are. A generated key or password is not.
fn is_made_of_words(name: &str) -> bool {
    let letters = NAMES_WITH_DIGITS.iter().fold(name.replace('.', ""), |name, known| name.replace(known, ""));
    let words: Vec<&str> = split_before_capitals(&letters).collect();
    let is_word = |word: &&str| {
        let is_capitalized =
            word.starts_with(|c: char| c.is_ascii_uppercase()) && word.bytes().all(|b| b.is_ascii_alphabetic());
        is_capitalized && (word.len() != 2 || SHORT_WORDS.contains(word))
    };
    // An acronym splits into single capitals, and a real name has only a few of them.
    let single_capitals = words.iter().filter(|word| word.len() == 1).count();
    words.iter().all(is_word) && single_capitals < words.len() && single_capitals <= 6
}

/// Splits the text before each capital letter, and yields the words from last to first.
fn split_before_capitals(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let (last_capital, _) = rest.char_indices().rfind(|&(at, c)| at == 0 || c.is_ascii_uppercase())?;
        let word;
        (rest, word) = rest.split_at(last_capital);
        Some(word)
    })
}

/// True if the name looks like that of a module, such as `psycopg2`, `PIL` or `@aws-sdk/client-s3`.
fn is_module_name(name: &str) -> bool {
    let digits = name.bytes().filter(u8::is_ascii_digit).count();
    let has_capitals = name.contains(|c: char| c.is_ascii_uppercase());
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./@".contains(&byte))
        && if has_capitals { digits == 0 && name.len() <= 10 } else { digits <= 2 }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::simulation::script::seeded;

    /// Pairs of a log line and the errors that are reported for it. `@@` stands for a secret.
    const EXAMPLES: [(&str, &str); 26] = [
        ("2026-03-02T03:00:00.000Z 0d6f Task timed out after 3.01 seconds", "Task timed out after 3.01 seconds"),
        ("REPORT RequestId: 0d6f\tDuration: 3000.00 ms\tStatus: timeout", "the handler timed out"),
        (
            "INIT_REPORT Init Duration: 9999 ms\tPhase: init\tStatus: timeout",
            "the handler timed out while it was starting",
        ),
        (r#"{"type":"platform.report","record":{"requestId":"0d6f","status":"timeout"}}"#, "the handler timed out"),
        ("RequestId: 0d6f Error: Runtime exited with error: signal: killed", "the runtime exited before it answered"),
        (
            "REPORT RequestId: 0d6f\tStatus: error\tError Type: Runtime.OutOfMemory",
            "Lambda's error Runtime.OutOfMemory",
        ),
        (
            "[ERROR] Runtime.ImportModuleError: Unable to import module 'index': No module named 'psycopg2'",
            "Lambda's error Runtime.ImportModuleError | No module named 'psycopg2'",
        ),
        (
            "Error: Cannot find module '@aws-sdk/client-s3'\nRequire stack: @@",
            "Cannot find module '@aws-sdk/client-s3'",
        ),
        ("[ERROR] KeyError: '@@'\rTraceback (most recent call last):", "the exception KeyError"),
        ("json.decoder.JSONDecodeError: Expecting value: @@", "the exception JSONDecodeError"),
        ("Caused by: java.lang.NullPointerException\n\tat Handler.java:7", "the exception NullPointerException"),
        ("ERROR\tInvoke Error \t{\"errorType\":\"TypeError\",\"errorMessage\":\"@@\"}", "the exception TypeError"),
        ("psycopg2.errors.UndefinedTable: relation \"@@\" does not exist", "the exception UndefinedTable"),
        (
            "[ERROR] ClientError: An error occurred (AccessDenied) when calling the PutObject operation: \
             User: @@ is not authorized to perform: s3:PutObject on resource: @@",
            "the exception ClientError | the AWS error AccessDenied, from a call to PutObject | \
             s3:PutObject was denied",
        ),
        (
            "An error occurred (InvalidSubnetID.NotFound) when calling the ListObjectsV2 operation: @@",
            "the AWS error InvalidSubnetID.NotFound, from a call to ListObjectsV2",
        ),
        (
            "@@ (Service: Amazon S3; Status Code: 404; Error Code: NoSuchBucket; Request ID: 1)",
            "the AWS error NoSuchBucket",
        ),
        ("operation error SQS: SendMessage, api error ThrottlingException: @@", "the AWS error ThrottlingException"),
        ("NoSuchKey: @@ { '$fault': 'client', Code: 'NoSuchKey' }", "the AWS error NoSuchKey"),
        ("Error: connect ECONNREFUSED @@:5432", "the network error ECONNREFUSED"),
        ("Pool(host='db'): Max retries exceeded with url: /@@", "an HTTP request failed on each try"),
        ("[ERROR] Exception: @@", "the exception Exception"),
        ("System.IO.IOException: @@", "the exception IOException"),
        ("@@ is not authorized to perform: s3express:CreateSession", "s3express:CreateSession was denied"),
        ("@@", ""),
        ("[ERROR] login failed with password=correct horse @@", ""),
        ("{\"OnError\": \"@@\", \"name\": \"Swordfish\", \"retryable\": true}", ""),
    ];

    #[test]
    fn each_known_error_is_described_in_fixed_words() {
        for (line, expected) in EXAMPLES {
            assert_eq!(recognize(&line.replace("@@", "swordfish")).join(" | "), expected);
        }
        for error in &KNOWN_ERRORS {
            assert!(EXAMPLES.iter().any(|(line, _)| error.find(line).is_some()), "{} has no example", error.pattern);
        }
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn a_generated_secret_is_not_copied_even_in_place_of_a_name(
            secret in "[A-Z][a-z]{1,3}[4-9][A-Za-z0-9]{12,30}|[a-f][0-9]{3}[a-f0-9]{28}",
            line in prop::sample::select(&[
                "[ERROR] @@Error: x",
                "Runtime.@@",
                "No module named '@@'",
                "Cannot find module '@@'",
                "{\"errorType\":\"@@\"}",
                "An error occurred (@@) when calling the GetObject operation",
                "An error occurred (AccessDenied) when calling the @@ operation",
                "api error @@: x",
                "not authorized to perform: s3:@@",
                "not authorized to perform: @@:GetObject",
            ][..]),
        ) {
            prop_assert_eq!(recognize(&line.replace("@@", &secret)), [""; 0]);
        }
    }
}
