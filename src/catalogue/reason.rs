//! Takes a status reason apart, so that rules and readers see the message without its boilerplate.

use crate::text::{Masked, Unmasked};

const HANDLER_WRAPPER: &str = "Resource handler returned message: ";
const RELAY: &str = "Received response status [FAILED] from custom resource. Message returned: ";
const DURING: &str = "Error occurred during operation '";
/// CloudFormation cuts reasons well below this. Anything longer is not read to its end.
const MAX_LENGTH: usize = 8_192;
const TRAILERS: [&str; 5] =
    ["(Service: ", "(RequestToken: ", "(HandlerErrorCode: ", "(SDK Attempt Count: ", "(RequestId: "];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reason {
    pub message: Unmasked,
    pub service: Option<Masked>,
    pub http_status: Option<Masked>,
    pub error_code: Option<Masked>,
    pub handler_code: Option<Masked>,
    pub request_id: Option<Masked>,
}

impl Reason {
    pub fn parse(text: &Unmasked) -> Self {
        let text = text.expose();
        let text = &text[..text.floor_char_boundary(MAX_LENGTH)];
        Self {
            message: message(text).into(),
            service: field(text, "(Service: "),
            http_status: field(text, " Status Code: "),
            error_code: field(text, " Error Code: "),
            handler_code: field(text, "HandlerErrorCode: "),
            request_id: field(text, " Request ID: ")
                .or_else(|| field(text, "(RequestId: "))
                .or_else(|| field(text, "(RequestToken: ")),
        }
    }

    /// The codes in its trailers, as rules write them. A handler that made no call gives the status 0.
    pub fn codes(&self) -> Vec<String> {
        let codes = [&self.error_code, &self.handler_code, &self.http_status].into_iter().flatten();
        codes.map(|code| Self::stem(code)).filter(|code| code != "0").collect()
    }

    /// In lower case, and without "Exception" or "Fault".
    pub fn stem(code: &str) -> String {
        code.to_lowercase().trim_end_matches("exception").trim_end_matches("fault").to_owned()
    }

    /// The message for a reader, who has the cause beside it and needs no word on who relayed it.
    pub fn plain(&self) -> Masked {
        let message = self.message.expose();
        let said = message.strip_prefix(RELAY).unwrap_or(message);
        // Handlers pass either an operation's name or a whole sentence here.
        let sentence =
            said.strip_prefix(DURING).map(|rest| rest.trim_end_matches("'.")).filter(|rest| rest.contains(' '));
        Masked::new(sentence.unwrap_or(said))
    }
}

/// The first value with this label, which belongs to the innermost error when one wraps another.
fn field(text: &str, label: &str) -> Option<Masked> {
    let (_, rest) = text.split_once(label)?;
    let value = rest.split([',', ';', ')', ' ', '"', '\n']).next()?.trim_end_matches('.');
    (!value.is_empty() && value != "null").then(|| Masked::name(value))
}

fn message(text: &str) -> String {
    let mut message = text.replace(HANDLER_WRAPPER, "");
    for trailer in TRAILERS {
        let mut pieces = message.split(trailer);
        let head = pieces.next().unwrap_or_default();
        // A reason that was cut short can end inside a trailer.
        let tails = pieces.map(|piece| piece.split_once(')').map_or("", |(_, tail)| tail));
        message = [head].into_iter().chain(tails).map(str::trim_end).collect();
    }
    let mut message = message.trim();
    if text.trim_start().starts_with(HANDLER_WRAPPER) {
        message = message.strip_prefix('"').unwrap_or(message);
        message = message.strip_suffix('"').unwrap_or(message);
    }
    let bare =
        message.trim_start_matches("Invalid request provided: ").trim_end_matches("Rollback requested by user.").trim();
    if bare == "null" { String::new() } else { bare.to_owned() }
}
