//! A page, in the shape of a CloudWatch alarm's notification, which pagers already read.

use serde_json::json;

use super::channels::fit_subject;
use super::{Detail, Form, Meaning, Message, Report, ReportedStack};
use crate::model::{Time, stable_hash};

/// CloudWatch's own limit, which a pager may rely on.
const MAX_DESCRIPTION: usize = 1_024;
const MAX_REASON: usize = 4_000;

impl Report {
    pub(super) fn alarm(&self) -> Message {
        let description = crate::text::shorten(&format!("{}. {}", self.headline(), self.summary), MAX_DESCRIPTION);
        let layout = self.layout(Detail { items: 1, lines: 2, line_bytes: 250 });
        let reason = format!("{}\n\n{}", self.headline(), Form::Plain.render_within(&layout, MAX_REASON));
        Message {
            meaning: self.meaning(),
            ..notification(&self.stack, ["OK", "ALARM"], &description, &reason, self.written)
        }
    }
}

pub fn all_clear(stack: &ReportedStack, now: Time) -> Message {
    let text = format!("{} is in {}, and needs nobody now.", stack.id, stack.status);
    let attributes = vec![
        ("stack", stack.id.name().to_owned()),
        ("region", stack.id.region().to_owned()),
        ("account", stack.id.account().to_owned()),
    ];
    Message { attributes, ..notification(stack, ["ALARM", "OK"], &text, &text, now) }
}

fn notification(stack: &ReportedStack, [old, new]: [&str; 2], description: &str, reason: &str, time: Time) -> Message {
    let id = &stack.id;
    let (name, partition, region, account) = (id.name(), id.partition(), id.region(), id.account());
    // A pager pairs ALARM and OK by this. The hash keeps a deleted stack's OK from closing its successor's page.
    let alarm = format!("{name} ({region}, {account}) cfn-medic {}", &stable_hash(id.arn())[..8]);
    let body = json!({
        "AlarmName": alarm,
        "AlarmArn": format!("arn:{partition}:cloudwatch:{region}:{account}:alarm:{alarm}"),
        "AlarmDescription": description,
        "AWSAccountId": account,
        "Region": region,
        "OldStateValue": old,
        "NewStateValue": new,
        "NewStateReason": reason,
        "StateChangeTime": time.to_rfc3339_opts(chrono::SecondsFormat::Millis, true).replace('Z', "+0000"),
        "Trigger": {
            "Namespace": "cfn-medic", "MetricName": "NeedsHuman", "Dimensions": [{"name": "StackName", "value": name}],
            "Statistic": "SUM", "Period": 60, "EvaluationPeriods": 1, "ComparisonOperator": "GreaterThanThreshold", "Threshold": 0,
        },
    });
    Message {
        subject: Some(fit_subject(&format!("{new}: \"{alarm}\""))),
        body: body.to_string(),
        attributes: Vec::new(),
        meaning: Meaning::PageCleared,
    }
}
