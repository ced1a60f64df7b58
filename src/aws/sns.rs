use aws_sdk_sns::Client;
use aws_sdk_sns::types::MessageAttributeValue;

use super::{Aws, failed};
use crate::ports::{CallError, Called, ErrorKind, Topics};
use crate::report::{Message, Topic};

impl Topics for Aws {
    fn topics(&self) -> Vec<Topic> {
        self.topics.keys().copied().collect()
    }

    async fn publish(&self, topic: Topic, message: Message) -> Called<()> {
        let target = self
            .topics
            .get(&topic)
            .ok_or_else(|| CallError::new(ErrorKind::Refused, &format!("there is no {topic:?} topic")))?;
        let attribute = |(name, value): (&str, String)| {
            Some((
                name.to_owned(),
                MessageAttributeValue::builder().data_type("String").string_value(value).build().ok()?,
            ))
        };
        self.cached(&self.sns, &target.region, Client::new)
            .publish()
            .topic_arn(&target.arn)
            .set_subject(message.subject)
            .message(message.body)
            .set_message_attributes(Some(message.attributes.into_iter().filter_map(attribute).collect()))
            .send()
            .await
            .map(drop)
            .map_err(failed("Publish"))
    }
}
