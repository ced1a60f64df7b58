use anyhow::Result;
use serde_json::json;

use super::args::Format;
use super::{Found, output};
use crate::advice::{self, Variables};
use crate::catalogue::{Reason, classify, retried_as};
use crate::report::Block;
use crate::text::Unmasked;

pub fn run(text: &str, resource_type: Option<&str>, json: bool) -> Result<Found> {
    let text = &Unmasked::from(text);
    let cause = classify(text, resource_type);
    let entry = cause.entry();
    let reason = Reason::parse(text);
    let message = reason.plain();
    let facts = entry.facts(&message);
    let steps = advice::for_reason(cause, Variables::of_reason(cause, text), resource_type);

    let transient = retried_as(cause, text, resource_type.unwrap_or_default()).is_some();
    let kind = if transient { "transient: it usually passes by itself" } else { "not transient: it is never retried" };
    let details = facts
        .iter()
        .map(|(name, value)| format!("{}: {value}", name.replace('_', " ")))
        .chain(reason.request_id.iter().map(|id| format!("request id: {id}")));
    let mut blocks = vec![
        Block::Heading(format!("{cause} ({kind})")),
        Block::Paragraph(entry.explanation.clone()),
        Block::Heading("The reason".into()),
        Block::Item {
            title: String::new(),
            quoted: [message.to_string()].into_iter().chain(details).collect(),
            remark: None,
        },
    ];
    blocks.extend(Block::steps(&steps));
    let value = json!({
        "cause": cause, "transient": transient, "explanation": entry.explanation, "message": message, "facts": facts, "steps": steps,
        "request_id": reason.request_id, "service": reason.service, "http_status": reason.http_status.and_then(|status| status.parse::<u16>().ok()),
        "error_code": reason.error_code, "handler_code": reason.handler_code,
    });
    output::print_as(Format { json, markdown: false }, &value, &blocks).map(|()| Found::Nothing)
}
