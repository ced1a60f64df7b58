use serde::Serialize;

use crate::catalogue::Risk;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Step {
    pub text: String,
    /// Ready for a POSIX shell.
    pub command: Option<String>,
    pub risk: Risk,
}

impl Step {
    pub fn new(risk: Risk, text: impl Into<String>) -> Self {
        Self { text: text.into(), command: None, risk }
    }

    /// Adds a command, in which each of `words` stays one word whatever it holds.
    pub fn run<W: AsRef<str>>(self, words: impl IntoIterator<Item = W>, region: &str) -> Self {
        let words = words.into_iter().map(|word| word.as_ref().to_owned());
        self.run_as_it_is(words.chain(["--region".to_owned(), region.to_owned()]))
    }

    /// For a command that takes no region, or has its own.
    pub fn run_as_it_is<W: AsRef<str>>(self, words: impl IntoIterator<Item = W>) -> Self {
        let words: Vec<String> = words.into_iter().map(|word| quote(word.as_ref())).collect();
        Self { command: Some(words.join(" ")), ..self }
    }
}

fn quote(word: &str) -> String {
    // shlex also quotes `=` and `,`, which are harmless in an argument and fill the AWS CLI's shorthand.
    if !word.is_empty()
        && !word.starts_with('=')
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:=,".contains(&byte))
    {
        return word.to_owned();
    }
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
}
