//! Applies the catalogue's rules. Phrases match whole words, so a resource's name cannot pass for a message.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use super::{Cause, Entry, Reason, catalogue};

/// The most words that `..` stands for.
const GAP: usize = 12;
/// Stands before the first word, so that a phrase can begin with it.
const START: &str = "^";
const END: &str = "$";

/// The kinds of rule, strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    Override,
    Phrase,
    Code,
    Hint,
    WeakCode,
    FallbackCode,
    BareCode,
}

/// The lowest wins: the tier, then the position in the catalogue.
type Rank = (Tier, usize);

/// What follows each first word, so that a message costs one look-up per word.
static PHRASES: LazyLock<HashMap<&str, Vec<(Rank, &str)>>> = LazyLock::new(|| {
    let mut index: HashMap<&str, Vec<(Rank, &str)>> = HashMap::new();
    for (position, entry) in catalogue().iter().enumerate() {
        for (tier, phrases) in
            [(Tier::Override, &entry.overrides), (Tier::Phrase, &entry.phrases), (Tier::Hint, &entry.hints)]
        {
            for phrase in phrases {
                let (first, rest) = phrase.split_once(' ').unwrap_or((phrase, ""));
                first.split('|').for_each(|word| index.entry(word).or_default().push(((tier, position), rest)));
            }
        }
    }
    index
});

pub fn best_match(reason: &Reason) -> Cause {
    let (text, spelled_out) = (normalize(reason.message.expose()), code_words(reason.message.expose()));
    let (words, code_words) = (words(&text), words(&spelled_out));
    let is_lasting = |&(_, position): &Rank| !catalogue()[position].transient;
    let by_code_word = by_phrase(&code_words).filter(is_lasting).map(|(_, position)| (Tier::Hint, position));
    let codes = codes(reason, &words);
    let by_code = catalogue()
        .iter()
        .enumerate()
        .filter_map(|(position, entry)| Some((code_tier(entry, &codes, reason)?, position)));
    let ranked: BTreeSet<Rank> = by_phrase(&words).chain(by_code_word).chain(by_code).collect();
    ranked
        .into_iter()
        .map(|(_, position)| &catalogue()[position])
        .find(|entry| !holds_any(&words, &entry.vetoes))
        .map_or(Cause::Unknown, |entry| entry.id)
}

pub fn has_any_phrase(message: &str, phrases: &[String]) -> bool {
    let text = normalize(message);
    holds_any(&words(&text), phrases)
}

fn holds_any(words: &[&str], phrases: &[String]) -> bool {
    phrases.iter().any(|phrase| (0..words.len()).any(|at| continues(phrase, &words[at..])))
}

fn by_phrase<'a>(words: &'a [&str]) -> impl Iterator<Item = Rank> + 'a {
    words.iter().enumerate().flat_map(|(at, word)| {
        let following = &words[at + 1..];
        PHRASES
            .get(word)
            .into_iter()
            .flatten()
            .filter(move |(_, rest)| continues(rest, following))
            .map(|&(rank, _)| rank)
    })
}

/// The message's `CamelCase` words, spelled out. A quoted one is a name, and is left out.
fn code_words(message: &str) -> String {
    let is_code = |word: &&str| {
        word.chars().all(|c| c.is_ascii_alphanumeric() || c == '.')
            && word.chars().filter(char::is_ascii_uppercase).count() > 1
    };
    let mut spelled_out = String::new();
    for word in message
        .split(|c: char| c.is_whitespace() || "()[]{},;=".contains(c))
        .map(|word| word.trim_end_matches(':'))
        .filter(is_code)
    {
        for c in word.chars() {
            spelled_out.extend(c.is_ascii_uppercase().then_some(' '));
            spelled_out.push(c.to_ascii_lowercase());
        }
    }
    spelled_out
}

fn normalize(message: &str) -> String {
    let spellings = [
        ("\u{2019}", "'"),
        ("can't", "cannot"),
        ("can not", "cannot"),
        ("won't", "will not"),
        ("n't", " not"),
        ("(s)", "s"),
        ("\\n", " "),
    ];
    spellings.iter().fold(message.to_lowercase(), |text, (from, to)| text.replace(from, to))
}

/// ARNs, URLs and names with `-`, `_`, `/` or `.` inside stay one word each.
fn words(text: &str) -> Vec<&str> {
    let pieces = text.split(|c: char| c.is_whitespace() || "\"'`()[]{}<>,;=!".contains(c));
    let words = pieces.map(|piece| piece.trim_matches(|c: char| !c.is_alphanumeric())).filter(|word| !word.is_empty());
    [START].into_iter().chain(words).chain([END]).collect()
}

/// Whether `words` begins with `phrase`.
fn continues(phrase: &str, words: &[&str]) -> bool {
    let (first, rest) = phrase.split_once(' ').unwrap_or((phrase, ""));
    match first {
        "" => true,
        ".." => (0..words.len().min(GAP + 1)).any(|skipped| continues(rest, &words[skipped..])),
        _ => {
            words.first().is_some_and(|word| first.split('|').any(|choice| is_word(choice, word)))
                && continues(rest, &words[1..])
        }
    }
}

/// A final `#` stands for the hex digits of an id such as `sg-0a1b2c3d`.
fn is_word(choice: &str, word: &str) -> bool {
    let is_id = |digits: &str| digits.len() >= 8 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    choice == word
        || choice == "*"
        || choice.strip_suffix('#').and_then(|prefix| word.strip_prefix(prefix)).is_some_and(is_id)
}

/// Every code in a reason, in lower case and without "Exception" or "Fault".
fn codes(reason: &Reason, words: &[&str]) -> Vec<String> {
    let stem = |code: &str| code.trim_end_matches("exception").trim_end_matches("fault").to_owned();
    let declared = [&reason.error_code, &reason.handler_code, &reason.http_status]
        .into_iter()
        .flatten()
        .map(|code| code.to_lowercase());
    let in_message =
        words.windows(2).filter(|pair| matches!(pair[0], "code" | "errorcode") || pair[1].ends_with("exception"));
    declared.chain(in_message.map(|pair| pair[1].to_owned())).map(|code| stem(&code)).collect()
}

fn code_tier(entry: &Entry, codes: &[String], reason: &Reason) -> Option<Tier> {
    let fits = |rule: &str, code: &str| rule.strip_prefix('*').map_or(rule == code, |part| code.contains(part));
    let any = |rules: &[String]| rules.iter().any(|rule| codes.iter().any(|code| fits(rule, code)));
    if any(&entry.codes) {
        Some(Tier::Code)
    } else if any(&entry.weak_codes) {
        Some(Tier::WeakCode)
    } else if any(&entry.fallback_codes) {
        Some(Tier::FallbackCode)
    } else {
        (reason.message.expose().is_empty() && any(&entry.bare_codes)).then_some(Tier::BareCode)
    }
}
