//! Publishes to a team's topics, and to the default topics whatever the team's do not take.

use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::join_all;

use super::Run;
use crate::alerts::{OpenPage, pagers};
use crate::model::{Stack, Team};
use crate::ports::{CallError, CallResult, Clock, Topics, with_timeout};
use crate::report::{Address, Message, Readers, Report, Topic, TopicSet, all_clear};

/// Publishing stops when this much time is left, so that there is time to record what was sent.
const RESERVE_TO_RECORD: Duration = Duration::from_secs(2);

pub struct PublishResult {
    pub sent: TopicSet,
    /// The team's topic failed and the default topic is over its rate limit, so these go into the digest.
    pub over_default_limit: TopicSet,
    pub pages: Vec<OpenPage>,
    /// Holds the first error of a default topic. A team's topic that fails is no error, as the default stands in for it.
    pub result: Result<()>,
}

type TopicResults = Vec<(Topic, CallResult<()>)>;

/// One topic's failure does not delay another topic. `default_slots` is given the topics on which the team refused the
/// report, and returns those on which the default topic may be sent it.
pub async fn report(
    run: &Run<'_>,
    sns: &impl Topics,
    report: &Report,
    topics: &TopicSet,
    default_slots: impl AsyncFnOnce(&TopicSet) -> TopicSet,
) -> PublishResult {
    let (mut people, mut page_topic, mut programs) = (TopicSet::new(), None, TopicSet::new());
    for &topic in topics {
        match topic.readers() {
            Readers::People => _ = people.insert(topic),
            Readers::Pager => page_topic = Some(topic),
            Readers::Programs => _ = programs.insert(topic),
        }
    }
    let ((mut results, over_default_limit), (of_pager, pages), of_programs) = tokio::join!(
        to_people(run, sns, report, &people, default_slots),
        to_pager(run, sns, report, page_topic),
        to_each(run, sns, report, &programs, None),
    );
    results.extend(of_pager.into_iter().chain(of_programs));
    let sent = results.iter().filter(|(_, result)| result.is_ok()).map(|&(topic, _)| topic).collect();
    let result = results.into_iter().try_for_each(|(_, result)| result).context("the report could not be published");
    PublishResult { sent, over_default_limit, pages, result }
}

/// Also returns the topics that were not tried because the default topic is over its rate limit.
async fn to_people(
    run: &Run<'_>,
    sns: &impl Topics,
    report: &Report,
    topics: &TopicSet,
    default_slots: impl AsyncFnOnce(&TopicSet) -> TopicSet,
) -> (TopicResults, TopicSet) {
    let team = report.stack.team.as_ref();
    let mut results = to_each(run, sns, report, topics, team).await;
    if team.is_none() {
        return (results, TopicSet::new());
    }
    let refused: TopicSet = results.extract_if(.., |(_, result)| result.is_err()).map(|(topic, _)| topic).collect();
    let granted = default_slots(&refused).await;
    results.extend(to_each(run, sns, report, &granted, None).await);
    (results, &refused - &granted)
}

/// Also returns the pagers that took the ALARM, or may have.
async fn to_pager(
    run: &Run<'_>,
    sns: &impl Topics,
    report: &Report,
    topic: Option<Topic>,
) -> (TopicResults, Vec<OpenPage>) {
    let Some(topic) = topic else { return Default::default() };
    let (mut pages, mut result) = (Vec::new(), Ok(()));
    for pager in pagers(report.stack.team.as_ref()) {
        result = message(run, sns, topic, pager, report.message(topic)).await;
        // A call that got no answer may still have delivered the ALARM.
        if result.as_ref().err().is_none_or(CallError::is_transient) {
            pages.push(OpenPage { pager: pager.cloned(), is_confirmed: result.is_ok(), labels: report.labels() });
        }
        if result.is_ok() {
            break;
        }
    }
    (vec![(topic, result)], pages)
}

async fn to_each(
    run: &Run<'_>,
    sns: &impl Topics,
    report: &Report,
    topics: &TopicSet,
    team: Option<&Team>,
) -> TopicResults {
    let send = async |&topic| (topic, message(run, sns, topic, team, report.message(topic)).await);
    join_all(topics.iter().map(send)).await
}

/// Sends an OK for each page, and returns the pages whose OK failed.
pub async fn oks(
    run: &Run<'_>,
    ports: &(impl Topics + Clock),
    stack: &Stack,
    pages: &[OpenPage],
) -> Vec<(OpenPage, CallError)> {
    let send = async |page: &OpenPage| {
        let ok = all_clear(stack, &page.labels, ports.now());
        let error = message(run, ports, Topic::Page, page.pager.as_ref(), ok).await.err()?;
        Some((page.clone(), error))
    };
    join_all(pages.iter().map(send)).await.into_iter().flatten().collect()
}

/// A team's topic gets only half of the time that is left, so that the default topic can still be tried.
pub async fn message(
    run: &Run<'_>,
    sns: &impl Topics,
    topic: Topic,
    team: Option<&Team>,
    message: Message,
) -> CallResult<()> {
    let budget = run.budget(RESERVE_TO_RECORD) / if team.is_some() { 2 } else { 1 };
    let result = with_timeout(budget, sns.publish(&Address { topic, team: team.cloned() }, message)).await;
    if let (Some(team), Err(error)) = (team, &result) {
        tracing::warn!("the {topic} topic of team {team} did not take its message: {error}");
    }
    result
}
