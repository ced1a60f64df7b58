//! Generates `docs/causes.md`.

use std::fmt::Write;

use super::Step;
use crate::assess::remediation;
use crate::catalogue::{Recipe, catalogue, one_way_changes};

const INTRODUCTION: &str = "\
# Causes

This page is generated from `src/catalogue/causes/`. To add a phrase, edit a file there and run `make generated`.

A transient cause is retried and any other is not. Words in capitals are filled in from the stack and the reason, and a
step that cannot be filled in is left out. The [moves for the stack's status](reports.md#steps) follow these steps.
";

const ONE_WAY: &str = "
## One-way changes

These are from `src/catalogue/one-way.toml`. When one blocks a rollback, the report leads with a skip, whatever the cause.

| For example | It cannot go back, as | To bring it back in line |
|---|---|---|
";

fn placeholders(template: &str) -> String {
    let mut pieces = template.split("${");
    let first = pieces.next().unwrap().to_owned();
    pieces
        .map(|piece| piece.split_once('}').unwrap())
        .fold(first, |text, (name, rest)| text + &name.to_uppercase() + rest)
}

fn step(recipe: &Recipe) -> String {
    let times = recipe.when.iter().map(|when| format!("in a {when:?}").to_lowercase());
    let facts = recipe
        .needs
        .iter()
        .map(|name| format!("with {}", name.to_uppercase()))
        .chain(recipe.unless.iter().map(|name| format!("without {}", name.to_uppercase())));
    let types = recipe.types.iter().map(|name| format!("`{name}`"));
    let labels: Vec<String> = [recipe.risk.to_string()]
        .into_iter()
        .chain(types)
        .chain(times)
        .chain(facts)
        .chain(recipe.otherwise.then(|| "otherwise".into()))
        .collect();
    let command = recipe.command.as_ref().map(|command| shlex::split(&placeholders(command)).unwrap());
    let command = command.and_then(|words| Step::new(recipe.risk, "").run(words, "REGION").command);
    let command = command.map(|command| format!("\n  `{command}`")).unwrap_or_default();
    format!("- ({}) {}{command}\n", labels.join(", "), placeholders(&recipe.text))
}

#[test]
fn the_causes_page_is_current() {
    let mut entries: Vec<_> = catalogue().iter().collect();
    entries.sort_by_key(|entry| entry.id);
    let mut page = INTRODUCTION.to_owned();
    for entry in entries {
        write!(page, "\n## {}\n\n{}\n\n", entry.id, entry.explanation).unwrap();
        if let Some([first, second, third]) = remediation().wait_minutes.get(&entry.id) {
            write!(page, "Transient: tried again after {first}, {second} and {third} minutes.\n\n").unwrap();
        }
        if let Some(example) = entry.examples.first() {
            write!(page, "```text\n{example}\n```\n\n").unwrap();
        }
        page.extend(entry.fixes.iter().map(step));
    }
    page.push_str(ONE_WAY);
    for change in one_way_changes() {
        writeln!(page, "| `{}` | {} | {} |", change.examples[0].1, change.why, change.realign).unwrap();
    }
    crate::simulation::script::assert_generated("docs/causes.md", &page);
}
