//! Tests which signs doom a deployment, and which only look as if they did.

use chrono::TimeDelta;

use super::custom_resource::Request;
use super::ecs_service::Rollout;
use crate::diagnosis::Resource;
use crate::model::{Status, Time};
use crate::ports::Clock;
use crate::services::ecs::{BreakerThreshold, ServiceState, StoppedTask};
use crate::services::{LogDetail, LogEvent};
use crate::simulation::script::*;
use crate::simulation::workloads::*;
use crate::text::Masked;

const CRASHED: (&str, &str) = ("EssentialContainerExited", "Essential container in task exited");

/// Returns a service that an update has just begun to wait for, and what ECS shows of it.
async fn rollout() -> (Resource, ServiceState, Time) {
    let world = world();
    let id = world.root("shop");
    world.start(&id, Status::UpdateInProgress);
    world.roll_out(&id, 2);
    let state = world.services.borrow()["shop"].state.clone();
    (world.diagnosis(&id).await.waiting_on()[0].clone(), state, world.now())
}

fn stopped(count: usize, (code, reason): (&str, &str)) -> Vec<StoppedTask> {
    vec![stopped_task(NEW_DEPLOYMENT, code, reason); count]
}

#[tokio::test(start_paused = true)]
async fn only_a_task_that_failed_by_its_own_fault_counts() {
    let (resource, state, now) = rollout().await;
    for (code, reason, counts) in [
        (CRASHED.0, CRASHED.1, true),
        ("TaskFailedToStart", "CannotPullContainerError: image manifest not found", true),
        ("TaskFailedToStart", "ResourceInitializationError: unable to pull secrets or registry auth", true),
        (
            "TaskFailedToStart",
            "ResourceInitializationError: not authorized to perform: ssm:Get on resource: arn:a",
            true,
        ),
        ("TaskFailedToStart", "CannotPullContainerError: 1.dkr.ecr.example/quota-api:v2: not found", true),
        ("ServiceSchedulerInitiated", "Task failed ELB health checks in (target-group web)", true),
        ("ServiceSchedulerInitiated", "Task failed container health checks", true),
        ("TaskFailedToStart", "Capacity is unavailable at this time. Please try again later", false),
        ("TaskFailedToStart", "TaskFailedToStart: RESOURCE:MEMORY", false),
        ("TaskFailedToStart", "TaskFailedToStart: EMPTY CAPACITY PROVIDER", false),
        ("TaskFailedToStart", "Unexpected EC2 error: InsufficientFreeAddressesInSubnet", false),
        ("TaskFailedToStart", "Timeout waiting for network interface provisioning to complete.", false),
        ("TaskFailedToStart", "CannotPullContainerError: toomanyrequests: Rate exceeded", false),
        ("TaskFailedToStart", "CannotPullContainerError: 429 Too Many Requests: you have reached your limit", false),
        ("ServiceSchedulerInitiated", "Scaling activity initiated by (deployment ecs-svc/2)", false),
        ("SpotInterruption", "Your Spot Task was interrupted.", false),
        ("UserInitiated", "Task stopped by user", false),
        ("", "Something new", false),
    ] {
        let signs = Rollout::of(&resource, now).unwrap().signs(&state, stopped(3, (code, reason)), false);
        assert_eq!(signs.is_some(), counts, "{reason}");
    }
}

#[tokio::test(start_paused = true)]
async fn it_takes_as_many_failed_tasks_as_would_trip_the_breaker() {
    use BreakerThreshold::{Count, UnboundedPercent};
    let (resource, mut state, now) = rollout().await;
    for (desired, breaker, needed) in [
        (1, None, 3),
        (7, None, 4),
        (100, None, 50),
        (1_000, None, 200),
        (2, Some(Count(10)), 10),
        (2, Some(Count(1)), 3),
        (1_000, Some(UnboundedPercent(30)), 300),
    ] {
        (state.deployments[0].desired, state.breaker) = (desired, breaker);
        let is_doomed =
            |count| Rollout::of(&resource, now).unwrap().signs(&state, stopped(count, CRASHED), false).is_some();
        assert_eq!((is_doomed(needed - 1), is_doomed(needed)), (false, true), "{desired} {breaker:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn tasks_that_were_launched_together_must_be_followed_by_another_failure() {
    let (resource, state, now) = rollout().await;
    let task = |created, stopped| StoppedTask {
        created: Some(now + TimeDelta::seconds(created)),
        stopped: Some(now + TimeDelta::seconds(stopped)),
        ..stopped_task(NEW_DEPLOYMENT, CRASHED.0, CRASHED.1)
    };
    let is_doomed = |tasks| Rollout::of(&resource, now).unwrap().signs(&state, tasks, false).is_some();
    assert!(!is_doomed(vec![task(0, 30), task(1, 31), task(2, 32), task(3, 33)]));
    assert!(is_doomed(vec![task(0, 30), task(1, 31), task(35, 65)]));
}

#[tokio::test(start_paused = true)]
async fn only_an_idle_deployment_that_this_operation_started_is_doomed() {
    let (resource, state, now) = rollout().await;
    let rollout = Rollout::of(&resource, now).unwrap();
    let edits: [fn(&mut ServiceState); 6] = [
        |state| state.deployments[0].running = 1,
        |state| state.deployments[0].desired = 0,
        |state| state.deployments[0].created = state.deployments[1].created,
        |state| state.deployments[0].created = None,
        |state| state.deployments[0].is_primary = false,
        |state| state.active = false,
    ];
    for (nth, edit) in edits.into_iter().enumerate() {
        let mut changed = state.clone();
        edit(&mut changed);
        assert!(rollout.signs(&changed, stopped(9, CRASHED), false).is_none(), "edit {nth}");
    }
    let of_the_old_version = vec![stopped_task(OLD_DEPLOYMENT, CRASHED.0, CRASHED.1); 9];
    assert!(rollout.signs(&state, [of_the_old_version, stopped(2, CRASHED)].concat(), false).is_none());
    assert!(Rollout::of(&Resource { status: Masked::name("DELETE_IN_PROGRESS"), ..resource }, now).is_none());
}

#[tokio::test(start_paused = true)]
async fn the_outlook_says_what_serves_and_what_would_end_the_wait() {
    let (resource, mut state, now) = rollout().await;
    let doom = |resource: &Resource, state: &ServiceState, now| {
        Rollout::of(resource, now).unwrap().signs(state, stopped(3, CRASHED), false).unwrap().doom
    };
    let serving = doom(&resource, &state, now);
    assert_eq!(
        serving.outlook,
        "The old version still serves, with 2 tasks. CloudFormation would go on waiting until about 06:00 UTC, 3 hours \
         in all."
    );
    assert!(!serving.can_end_wait);
    assert!(doom(&resource, &state, now + TimeDelta::hours(4)).outlook.ends_with("longer than the usual 3 hours."));

    let in_rollback = Rollout::of(&resource, now).unwrap().signs(&state, stopped(3, CRASHED), true).unwrap().doom;
    assert!(in_rollback.outlook.starts_with("An earlier deployment, which may be the one that failed"));

    state.deployments.truncate(1);
    state.breaker = Some(BreakerThreshold::DEFAULT);
    assert!(doom(&resource, &state, now).outlook.ends_with("3 hours in all."), "ECS has not counted these failures");
    state.deployments[0].counted_failures = 3;
    let down = doom(&resource, &state, now);
    assert!(down.can_end_wait && down.outlook.contains("is down. Its circuit breaker should end"), "{down:?}");
    state.created = Some(now);
    assert!(doom(&resource, &state, now).outlook.starts_with("This update replaces the service"));
    let new = Resource { status: Masked::name("CREATE_IN_PROGRESS"), ..resource };
    assert!(doom(&new, &state, now).outlook.starts_with("The service is new"));
}

/// Returns a custom resource that an update has just begun to wait for, and that time.
async fn request(properties: serde_json::Value) -> (Resource, Time) {
    let world = world();
    let id = world.root("shop");
    world.start(&id, Status::UpdateInProgress);
    world.call_handler(&id, properties);
    (world.diagnosis(&id).await.waiting_on()[0].clone(), world.now())
}

fn signs(resource: &Resource, began: Time, log: &[Vec<LogEvent>]) -> Option<super::DoomSigns> {
    let mut log = log.concat();
    log.sort_by_key(|event| event.time);
    Request::of(resource, began + TimeDelta::minutes(9))?.signs(&log, LogDetail::RecognizedErrors)
}

#[tokio::test(start_paused = true)]
async fn a_try_has_failed_only_if_lambda_or_its_runtime_says_so() {
    let (resource, began) = request(serde_json::json!({})).await;
    for (line, report, has_failed) in [
        ("", "\tStatus: error\tError Type: Runtime.ImportModuleError", true),
        ("", "\tStatus: timeout", true),
        ("2026-03-02T03:00:04.000Z r1 Task timed out after 3.01 seconds", "", true),
        ("RequestId: r1 Error: Runtime exited with error: signal: killed", "", true),
        (PYTHON_CRASH, "", true),
        ("2026-03-02T03:00:04.000Z\tr1\tERROR\tInvoke Error \t{}", "", true),
        (r#"2026/03/02 03:00:04 {"errorMessage":"no table","errorType":"errorString"}"#, "", true),
        ("", "", false),
        ("[ERROR] connection refused, trying again", "", false),
        ("[ERROR]\t2026-03-02T03:00:04.000Z\tr1\tcaught\nTraceback (most recent call last):", "", false),
        ("2026-03-02T03:00:04.000Z\tr1\tERROR\t{\"errorType\":\"Error\",\"errorMessage\":\"caught\"}", "", false),
        (r#"{"level":"ERROR","message":"caught","errorType":"KeyError","errorMessage":"a"}"#, "", false),
    ] {
        let log = [three_tries("r1", began, &[line], report)];
        assert_eq!(signs(&resource, began, &log).is_some(), has_failed, "{line}{report}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_log_in_json_format_shows_the_same() {
    let (resource, began) = request(serde_json::json!({})).await;
    let log_with = |status: &str| {
        let one_try = |seconds| {
            ["start", "report"].map(|kind| LogEvent {
                time: began + TimeDelta::seconds(seconds),
                stream: String::new(),
                text: format!(r#"{{"type":"platform.{kind}","record":{{"requestId":"r1","status":"{status}"}}}}"#)
                    .into(),
            })
        };
        [[1, 62, 183].map(one_try).concat()]
    };
    assert_eq!(
        signs(&resource, began, &log_with("timeout")).unwrap().evidence,
        ["Its log shows: the handler timed out."]
    );
    assert!(signs(&resource, began, &log_with("success")).is_none());
}

#[tokio::test(start_paused = true)]
async fn all_three_tries_of_every_request_that_could_be_this_one_must_have_failed() {
    let (resource, began) = request(serde_json::json!({})).await;
    let at = |seconds| began + TimeDelta::seconds(seconds);
    let crash = |request, seconds| one_try(request, at(seconds), &[PYTHON_CRASH], "");
    let dead = |request, seconds| three_tries(request, at(seconds), &[PYTHON_CRASH], "");
    let still_running = |request, seconds| crash(request, seconds)[..2].to_vec();
    let for_resource = |logical_id: &str| format!("{{'RequestType': 'Update', 'LogicalResourceId': '{logical_id}'}}");
    let (for_another, for_this) = (for_resource("Other"), for_resource("Seed"));
    let for_another_stack = r#"{\"StackId\":\"arn:aws:cloudformation:eu-west-1:1:stack/other/1\"}"#;
    for (name, log, is_doomed) in [
        ("three failed", vec![dead("r1", 0)], true),
        ("an empty log", vec![], false),
        ("two failed", vec![crash("r1", 1), crash("r1", 62)], false),
        ("the third runs", vec![crash("r1", 1), crash("r1", 62), still_running("r1", 183)], false),
        ("the third worked", vec![crash("r1", 1), crash("r1", 62), one_try("r1", at(183), &[], "")], false),
        ("three requests failed once", vec![crash("r1", 1), crash("r2", 62), crash("r3", 100)], false),
        ("an earlier request failed", vec![dead("r0", -60)], false),
        ("a later request failed", vec![dead("r2", 200)], false),
        ("an earlier request's retries", vec![dead("r0", -60), dead("r1", 0)], true),
        ("another could be this one", vec![dead("r1", 0), still_running("r2", 2)], false),
        ("another has ended well", vec![dead("r1", 0), one_try("r2", at(2), &[], "")], false),
        ("the other names its resource", vec![dead("r1", 0), one_try("r2", at(2), &[&for_another], "")], true),
        ("the other names its stack", vec![dead("r1", 0), one_try("r2", at(2), &[for_another_stack], "")], true),
        ("the dead one is another's", vec![three_tries("r1", began, &[&for_another, PYTHON_CRASH], "")], false),
        ("the dead one is this one", vec![three_tries("r1", began, &[&for_this, PYTHON_CRASH], "")], true),
    ] {
        assert_eq!(signs(&resource, began, &log).is_some(), is_doomed, "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_resources_own_timeout_is_given_and_a_response_url_only_if_it_was_logged() {
    let (resource, began) = request(serde_json::json!({"ServiceTimeout": "900"})).await;
    let url =
        "'ResponseURL': 'https://cloudformation-custom-resource-response-euwest1.s3.amazonaws.com/a?X-Amz-Signature=1'";
    for (line, can_end_wait) in [(url, true), (r#""ResponseURL": "...""#, false)] {
        let doom = signs(&resource, began, &[three_tries("r1", began, &[line, PYTHON_CRASH], "")]).unwrap().doom;
        assert_eq!(doom.can_end_wait, can_end_wait);
        assert!(doom.outlook.ends_with("until about 03:15 UTC, 15 minutes in all."), "{}", doom.outlook);
    }
}

#[tokio::test(start_paused = true)]
async fn a_handler_in_another_account_or_behind_a_topic_is_not_judged() {
    for token in ["arn:aws:lambda:eu-west-1:444455556666:function:shop", "arn:aws:sns:eu-west-1:111122223333:shop"] {
        let (resource, began) = request(serde_json::json!({"ServiceToken": token})).await;
        assert!(signs(&resource, began, &[three_tries("r1", began, &[PYTHON_CRASH], "")]).is_none(), "{token}");
    }
}
