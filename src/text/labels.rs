//! Decides which names label a secret. `DB_PASSWORD_PROD`, `clientSecret` and `API key` do, but `SecretArn` and
//! `NextToken` do not.

/// The kind of secret that a name labels, which decides how readily the value after it is masked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    /// A password. Its value can be an ordinary word.
    Password,
    /// A token or a key.
    Token,
    /// A word such as "secret". In a sentence, it is often followed by the secret's name and not its content.
    Secret,
    /// An HTTP header whose value can begin with a scheme.
    Authorization,
    /// A word such as "auth" or "pin", which also labels things that are not secret.
    Ambiguous,
}

const PASSWORDS: &str = "password passwd passphrase passcode pwd";
const TOKENS: &str = "token apikey accesskey secretkey privatekey cookie";
const SECRETS: &str = "secret credential credentials";
const AMBIGUOUS: &str = "pass pw auth creds signature sig jwt otp pin passwords secrets tokens";
/// After one of these words, "key" labels a secret.
const SECRET_KEY_PREFIXES: &str = "access account admin api app application auth client consumer deploy encryption \
     integration license master private secret session shared signing ssh subscription";
/// After one of these words, `_KEY` labels an identifier and not a secret.
const HARMLESS_KEY_PREFIXES: &str = "attribute bucket cache condition file foreign hash idempotency kms object \
     parameter partition primary public range route routing s3 sort tag unique";
/// After one of these words, "token" labels a value that is not secret and that people need to see.
const HARMLESS_TOKEN_PREFIXES: &str =
    "change client continuation idempotency next page pagination request sequence service unexpected";
/// These words can follow a label without changing its meaning, as in `SECRET_KEY_BASE`.
const NEUTRAL_SUFFIXES: &str = "value string binary hash key text plaintext base header";
/// A name that ends in one of these words labels a fact about a secret, and not the secret itself.
const METADATA_SUFFIXES: &str = "arn arns count enabled endpoint error exception expiration expires expiry file \
     function host id ids length manager method mode name names path policy provider region required role rotation \
     size source stack stage status stdin ttl type uri url user username validity version";
/// These begin the names of API actions and of error codes, such as `GetSecretValue` and `ExpiredToken`.
const ACTIONS: &str = "Create Delete Describe Expired Get Invalid List Put Restore Rotate Update";

/// Every label contains one of these.
const LABEL_FRAGMENTS: [&str; 14] = [
    "pass",
    "pw",
    "token",
    "key",
    "cookie",
    "secret",
    "cred",
    "auth",
    "sig",
    "jwt",
    "otp",
    "pin",
    "string",
    "identified",
];

/// False if the line cannot contain a label. This quick check lets most text skip the full search.
pub fn may_hold_a_label(line: &str) -> bool {
    let lower = line.to_ascii_lowercase();
    LABEL_FRAGMENTS.iter().any(|fragment| lower.contains(fragment))
}

/// True if `word` is in the space-separated `list`, ignoring case.
pub fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

impl Label {
    /// Returns the kind of secret that `name` labels, if any. `before` is the word in front of `name`, for labels such
    /// as "API key", and can be empty.
    pub fn of(before: &str, name: &str) -> Option<Self> {
        if !may_hold_a_label(&format!("{before}{name}")) || is_action(name) || names_secret_metadata(name) {
            return None;
        }
        let parts = parts(name);
        let (index, label) = (0..parts.len()).rev().find_map(|index| {
            let previous = if index == 0 { before } else { &parts[index - 1] };
            Some((index, Self::of_part(previous, &parts[index], name)?))
        })?;
        let is_last =
            parts[index + 1..].iter().all(|part| is_among(NEUTRAL_SUFFIXES, part) || part.parse::<u32>().is_ok());
        match label {
            _ if is_last => Some(label),
            Self::Ambiguous | Self::Authorization => None,
            Self::Password | Self::Token | Self::Secret => Some(Self::Ambiguous),
        }
    }

    fn of_part(previous: &str, part: &str, name: &str) -> Option<Self> {
        // A name such as PGPASSWORD cannot be split into words, so only its ending is compared.
        let ends_with_any = |list: &str| list.split(' ').any(|known| part.ends_with(known));
        match (previous.to_ascii_lowercase().as_str(), part) {
            (previous, "token") if is_among(HARMLESS_TOKEN_PREFIXES, previous) => None,
            (_, part) if part.strip_suffix("token").is_some_and(|stem| is_among(HARMLESS_TOKEN_PREFIXES, stem)) => None,
            (previous, "key") if is_among(SECRET_KEY_PREFIXES, previous) => Some(Self::Token),
            (previous, "key") if name.contains('_') && !is_among(HARMLESS_KEY_PREFIXES, previous) => {
                Some(Self::Ambiguous)
            }
            ("connection", "string") | ("secret", "string" | "binary" | "value") => Some(Self::Token),
            ("identified", "by") => Some(Self::Password),
            (_, "authorization") => Some(Self::Authorization),
            _ if ends_with_any(PASSWORDS) => Some(Self::Password),
            _ if ends_with_any(TOKENS) => Some(Self::Token),
            _ if ends_with_any(SECRETS) => Some(Self::Secret),
            _ if is_among(AMBIGUOUS, part) => Some(Self::Ambiguous),
            _ => None,
        }
    }
}

/// True if `name` ends in a word such as "arn" or "name".
pub fn names_secret_metadata(name: &str) -> bool {
    parts(name).last().is_some_and(|last| is_among(METADATA_SUFFIXES, last))
}

fn is_action(name: &str) -> bool {
    let begins_name = |verb: &str| name.strip_prefix(verb).is_some_and(|rest| rest.starts_with(char::is_uppercase));
    ACTIONS.split(' ').any(begins_name)
}

/// Splits a name into lower-case words and numbers. For example, `DBPassword_v2` becomes db, password, v and 2.
fn parts(name: &str) -> Vec<String> {
    let mut parts = Vec::new();
    for run in name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| !run.is_empty()) {
        let bytes = run.as_bytes();
        let begins_part = |&at: &usize| {
            let (previous, here) = (bytes[at - 1], bytes[at]);
            let next_is_lower = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            let is_s3 = previous.eq_ignore_ascii_case(&b's') && here == b'3' && at == 1;
            (here.is_ascii_uppercase() && (previous.is_ascii_lowercase() || next_is_lower))
                || (here.is_ascii_digit() != previous.is_ascii_digit() && !is_s3)
        };
        let mut start = 0;
        for end in (1..run.len()).filter(begins_part).chain([run.len()]) {
            parts.push(run[start..end].to_ascii_lowercase());
            start = end;
        }
    }
    parts
}

#[test]
fn the_quick_check_accepts_every_label() {
    for label in [PASSWORDS, TOKENS, SECRETS, AMBIGUOUS].join(" ").split(' ') {
        assert!(Label::of("", label).is_some(), "{label}");
    }
}
