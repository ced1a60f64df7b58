//! Implements the ledger's store on DynamoDB.

use std::collections::HashMap;

use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::types::AttributeValue::{self, N, S};

use super::{Aws, failed, page};
use crate::model::Time;
use crate::ports::{CallResult, Item, ResultPage, Store};

impl Aws {
    fn dynamodb(&self) -> &Client {
        self.dynamodb.get_or_init(|| Client::new(&self.config))
    }
}

impl Store for Aws {
    async fn get(&self, key: &str) -> CallResult<Option<Item>> {
        let request =
            self.dynamodb().get_item().table_name(&self.table).key("id", S(key.to_owned())).consistent_read(true);
        Ok(request.send().await.map_err(failed("GetItem"))?.item.as_ref().map(item))
    }

    async fn scan(&self, after: Option<String>) -> CallResult<ResultPage<Item>> {
        let start = after.map(|key| HashMap::from([("id".to_owned(), S(key))]));
        let request =
            self.dynamodb().scan().table_name(&self.table).consistent_read(true).set_exclusive_start_key(start);
        let output = request.send().await.map_err(failed("Scan"))?;
        let last_key = output.last_evaluated_key().map(|key| item(key).key);
        Ok(page(output.items().iter().map(item), last_key.as_deref()))
    }

    async fn swap(&self, item: Item, expected: Option<&str>) -> CallResult<bool> {
        let request = self
            .dynamodb()
            .put_item()
            .table_name(&self.table)
            .item("id", S(item.key))
            .item("format", N(item.format.to_string()))
            .item("revision", S(item.revision.clone()))
            .item("expires", N(item.expires.timestamp().to_string()))
            .item("body", S(item.body))
            // The condition accepts the new revision too, so that a retry after a lost reply is not taken for a lost
            // race.
            .expression_attribute_values(":new", S(item.revision));
        let request = match expected {
            Some(expected) => request
                .condition_expression("revision IN (:old, :new)")
                .expression_attribute_values(":old", S(expected.to_owned())),
            // This also matches an item that someone wrote by hand with no revision, so that it can be replaced.
            None => request.condition_expression("attribute_not_exists(revision) OR revision = :new"),
        };
        match request.send().await {
            Ok(_) => Ok(true),
            Err(error) if error.as_service_error().is_some_and(PutItemError::is_conditional_check_failed_exception) => {
                Ok(false)
            }
            Err(error) => Err(failed("PutItem")(error)),
        }
    }
}

/// A missing attribute reads as empty, which the ledger then reports as a damaged item.
fn item(attributes: &HashMap<String, AttributeValue>) -> Item {
    let text = |name: &str| match attributes.get(name) {
        Some(S(text) | N(text)) => text.clone(),
        _ => String::new(),
    };
    Item {
        key: text("id"),
        format: text("format").parse().unwrap_or_default(),
        revision: text("revision"),
        expires: text("expires").parse().ok().and_then(|seconds| Time::from_timestamp(seconds, 0)).unwrap_or_default(),
        body: text("body"),
    }
}
