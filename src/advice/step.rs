//! One step of advice: its text, its risk, and an optional command that is safe to paste into a shell.

use serde::Serialize;

use crate::catalogue::Risk;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Step {
    pub text: String,
    /// The command to run, already quoted for a POSIX shell.
    pub command: Option<String>,
    pub risk: Risk,
}

impl Step {
    pub fn new(risk: Risk, text: impl Into<String>) -> Self {
        Self { text: text.into(), command: None, risk }
    }

    /// Adds a command that ends in `--region`. Each of `words` is quoted as needed, so that it stays one argument.
    pub fn run<W: AsRef<str>>(self, words: impl IntoIterator<Item = W>, region: &str) -> Self {
        let words = words.into_iter().map(|word| word.as_ref().to_owned());
        self.with_exact_command(words.chain(["--region".to_owned(), region.to_owned()]))
    }

    /// Adds a command without appending `--region`, for a command that takes no region or already has one.
    pub fn with_exact_command<W: AsRef<str>>(self, words: impl IntoIterator<Item = W>) -> Self {
        let words: Vec<String> = words.into_iter().map(|word| quote(word.as_ref())).collect();
        Self { command: Some(words.join(" ")), ..self }
    }
}

fn quote(word: &str) -> String {
    // shlex would also quote `=` and `,`, which are harmless in an argument and common in the AWS CLI's shorthand.
    if !word.is_empty()
        && !word.starts_with('=')
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:=,".contains(&byte))
    {
        return word.to_owned();
    }
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
}
