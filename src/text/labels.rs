//! Which names label a secret: `DB_PASSWORD_PROD`, `clientSecret`, `API key`, but not `SecretArn` or `NextToken`.

/// How far a name can be trusted to label a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    /// Its value can be an ordinary word.
    Password,
    /// A token or a key.
    Token,
    /// In a sentence, what follows is often the secret's name.
    Secret,
    /// An HTTP header whose value can begin with a scheme.
    Authorization,
    /// It labels other things too.
    Vague,
}

const PASSWORDS: &str = "password passwd passphrase passcode pwd";
const TOKENS: &str = "token apikey accesskey secretkey privatekey cookie";
const SECRETS: &str = "secret credential credentials";
const VAGUE: &str = "pass pw auth creds signature sig jwt otp pin passwords secrets tokens";
/// Before "key", these make it a secret.
const SECRET_KEYS: &str = "access account admin api app application auth client consumer deploy encryption integration license master \
     private secret session shared signing ssh subscription";
/// Before `_KEY`, these make it a name.
const NAMING_KEYS: &str = "attribute bucket cache condition file foreign hash idempotency kms object parameter partition primary public \
     range route routing s3 sort tag unique";
/// Before "token", these make it one that people need to see.
const HARMLESS_TOKENS: &str =
    "change client continuation idempotency next page pagination request sequence service unexpected";
/// After a label, these say that it adds nothing.
const FILLERS: &str = "value string binary hash key text plaintext base header";
/// At the end, these say that the value is about a secret, and is not one.
const ABOUT: &str = "arn arns count enabled endpoint error exception expiration expires expiry file function host id ids length \
     manager method mode name names path policy provider region required role rotation size source stack stage status \
     stdin ttl type uri url user username validity version";
/// These begin the names of API actions and of error codes, such as `GetSecretValue` and `ExpiredToken`.
const ACTIONS: &str = "Create Delete Describe Expired Get Invalid List Put Restore Rotate Update";

/// Every label holds one of these.
const SIGNS: [&str; 14] = [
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

/// A quick test that spares most text the search.
pub fn may_hold_a_label(line: &str) -> bool {
    let lower = line.to_ascii_lowercase();
    SIGNS.iter().any(|sign| lower.contains(sign))
}

pub fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

impl Label {
    /// `before` is the word in front of `name`, for labels such as "API key". It can be empty.
    pub fn of(before: &str, name: &str) -> Option<Self> {
        if !may_hold_a_label(&format!("{before}{name}")) || is_action(name) || is_about_a_secret(name) {
            return None;
        }
        let parts = parts(name);
        let (index, label) = (0..parts.len()).rev().find_map(|index| {
            let previous = if index == 0 { before } else { &parts[index - 1] };
            Some((index, Self::of_part(previous, &parts[index], name)?))
        })?;
        let is_last = parts[index + 1..].iter().all(|part| is_among(FILLERS, part) || part.parse::<u32>().is_ok());
        match label {
            _ if is_last => Some(label),
            Self::Vague | Self::Authorization => None,
            Self::Password | Self::Token | Self::Secret => Some(Self::Vague),
        }
    }

    fn of_part(previous: &str, part: &str, name: &str) -> Option<Self> {
        // Names such as PGPASSWORD have no seam to split at.
        let ends_with_any = |list: &str| list.split(' ').any(|known| part.ends_with(known));
        match (previous.to_ascii_lowercase().as_str(), part) {
            (previous, "token") if is_among(HARMLESS_TOKENS, previous) => None,
            (_, part) if part.strip_suffix("token").is_some_and(|stem| is_among(HARMLESS_TOKENS, stem)) => None,
            (previous, "key") if is_among(SECRET_KEYS, previous) => Some(Self::Token),
            (previous, "key") if name.contains('_') && !is_among(NAMING_KEYS, previous) => Some(Self::Vague),
            ("connection", "string") | ("secret", "string" | "binary" | "value") => Some(Self::Token),
            ("identified", "by") => Some(Self::Password),
            (_, "authorization") => Some(Self::Authorization),
            _ if ends_with_any(PASSWORDS) => Some(Self::Password),
            _ if ends_with_any(TOKENS) => Some(Self::Token),
            _ if ends_with_any(SECRETS) => Some(Self::Secret),
            _ if is_among(VAGUE, part) => Some(Self::Vague),
            _ => None,
        }
    }
}

/// Whether `name` ends in a word such as "arn" or "name".
pub fn is_about_a_secret(name: &str) -> bool {
    parts(name).last().is_some_and(|last| is_among(ABOUT, last))
}

fn is_action(name: &str) -> bool {
    let begins_name = |verb: &str| name.strip_prefix(verb).is_some_and(|rest| rest.starts_with(char::is_uppercase));
    ACTIONS.split(' ').any(begins_name)
}

/// In lower case: `DBPassword_v2` is db, password, v and 2.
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
fn the_quick_test_lets_every_label_through() {
    for label in [PASSWORDS, TOKENS, SECRETS, VAGUE].join(" ").split(' ') {
        assert!(Label::of("", label).is_some(), "{label}");
    }
}
