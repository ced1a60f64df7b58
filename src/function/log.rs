//! Writes the function's log as one flat JSON object for each line, which includes the fields of the enclosing spans. A
//! line with a `metric` field also gets CloudWatch's embedded metric format.

use std::fmt::Debug;
use std::io::Write;

use serde_json::{Map, Value, json};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt;

use crate::catalogue::Cause;

pub fn start() {
    // The SDK's own log lines are dropped, because they can quote unmasked requests and replies.
    let only_ours = Targets::new().with_target("cfn_medic", Level::INFO);
    tracing_subscriber::registry().with(JsonLines).with(only_ours).init();
}

struct JsonLines;

#[derive(Clone, Default)]
struct Fields(Map<String, Value>);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for JsonLines {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        if let Some(span) = context.span(id) {
            span.extensions_mut().insert(fields);
        }
    }

    fn on_event(&self, event: &Event, context: Context<S>) {
        // A field with no value is written as null.
        let mut fields = Fields(event.fields().map(|field| (field.name().to_owned(), Value::Null)).collect());
        for span in context.event_scope(event).into_iter().flatten() {
            fields.0.extend(span.extensions().get::<Fields>().cloned().unwrap_or_default().0);
        }
        event.record(&mut fields);
        let (text, metric) = (fields.0.remove("message"), fields.0.remove("metric"));
        let mut line = Value::Object(fields.0);
        line["level"] = event.metadata().level().as_str().into();
        if let Some(text) = text {
            line["event"] = "note".into();
            line["text"] = text;
        }
        if let Some(Value::String(name)) = metric {
            add_metric(&mut line, &name);
        }
        // A write error is ignored, so that a broken log cannot stop an alert.
        let _ = writeln!(std::io::stdout(), "{line}");
    }
}

fn add_metric(line: &mut Value, name: &str) {
    line[name] = 1.into();
    if line["cause"].is_null() {
        line["cause"] = json!(Cause::Unknown);
    }
    line["_aws"] = json!({
        "Timestamp": chrono::Utc::now().timestamp_millis(),
        "CloudWatchMetrics": [{
            "Namespace": "cfn-medic",
            "Dimensions": [["cause"]],
            "Metrics": [{"Name": name, "Unit": "Count"}],
        }],
    });
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().to_owned(), value.into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.insert(field.name().to_owned(), value.into());
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.0.insert(field.name().to_owned(), value.into());
    }
}
