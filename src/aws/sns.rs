//! Publishes messages to SNS topics.

use aws_sdk_sns::Client;
use aws_sdk_sns::types::MessageAttributeValue;

use super::{Aws, failed};
use crate::ports::{CallError, CallResult, ErrorKind, Topics};
use crate::report::{Address, Message, TopicSet};

impl Topics for Aws {
    fn topics(&self) -> TopicSet {
        self.topics.default.keys().copied().collect()
    }

    async fn publish(&self, address: &Address, message: Message) -> CallResult<()> {
        let unset = || CallError::new(ErrorKind::Refused, &format!("no {} topic is set for it", address.topic));
        let target = self.topics.of(address).ok_or_else(unset)?;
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
