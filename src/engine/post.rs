//! Publishes to a team's topics, and to the default ones whatever those do not take.

use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::join_all;

use super::ledger::Alarm;
use super::{Run, page};
use crate::model::Team;
use crate::ports::{Called, Topics, within};
use crate::report::{Address, Message, Report, Topic};

/// Kept back from publishing, to mark what was sent.
const TO_MARK: Duration = Duration::from_secs(2);

pub struct Posted {
    pub sent: Vec<Topic>,
    /// The team's did not take it, and the default one has had too much.
    pub no_place: Vec<Topic>,
    pub alarms: Vec<Alarm>,
    /// The first error of a default topic.
    pub result: Result<()>,
}

/// One topic's failure does not hold up another. `by_default` says which default topics have room for what a team's refused.
pub async fn report(
    run: &Run<'_>,
    sns: &impl Topics,
    report: &Report,
    topics: &[Topic],
    by_default: impl AsyncFnOnce(&[Topic]) -> Vec<Topic>,
) -> Posted {
    let team = report.stack.team.as_ref();
    let to_each = async |topics: Vec<Topic>, team: Option<&Team>| {
        let send = async |&topic| (topic, publish(run, sns, topic, team, report.message(topic)).await);
        join_all(topics.iter().map(send)).await
    };
    let those = |wanted: fn(Topic) -> bool| topics.iter().copied().filter(|&topic| wanted(topic)).collect::<Vec<_>>();
    let to_people = async {
        let first = to_each(those(Topic::is_read_by_people), team).await;
        if team.is_none() {
            return (first, Vec::new());
        }
        let (taken, refused): (Vec<_>, Vec<_>) = first.into_iter().partition(|(_, result)| result.is_ok());
        let mut refused: Vec<Topic> = refused.into_iter().map(|(topic, _)| topic).collect();
        let with_room = by_default(&refused).await;
        refused.retain(|topic| !with_room.contains(topic));
        ([taken, to_each(with_room, None).await].concat(), refused)
    };
    let to_pager =
        async { if topics.contains(&Topic::Page) { Some(page::raise(run, sns, report).await) } else { None } };
    let to_programs = to_each(those(|topic| topic == Topic::Json), None);
    let ((mut results, no_place), paged, to_programs) = tokio::join!(to_people, to_pager, to_programs);
    let (alarms, paged) = paged.unzip();
    results.extend(paged.map(|result| (Topic::Page, result)).into_iter().chain(to_programs));
    Posted {
        sent: results.iter().filter(|(_, result)| result.is_ok()).map(|&(topic, _)| topic).collect(),
        no_place,
        alarms: alarms.unwrap_or_default(),
        result: results.into_iter().try_for_each(|(_, result)| result).context("the report could not be published"),
    }
}

/// A team's topic gets half of the time, so that the default one can still be tried.
pub async fn publish(
    run: &Run<'_>,
    sns: &impl Topics,
    topic: Topic,
    team: Option<&Team>,
    message: Message,
) -> Called<()> {
    let budget = run.budget(TO_MARK) / if team.is_some() { 2 } else { 1 };
    let result = within(budget, sns.publish(&Address { topic, team: team.cloned() }, message)).await;
    if let (Some(team), Err(error)) = (team, &result) {
        tracing::warn!("the {topic} topic of team {team} did not take its message: {error}");
    }
    result
}
