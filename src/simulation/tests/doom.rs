//! Tests when a doomed operation is reported, and what its report advises.

use serde_json::{Value, json};

use crate::model::{NESTED_STACK, StackId, Status};
use crate::ports::Clock;
use crate::report::Topic;
use crate::simulation::World;
use crate::simulation::script::*;
use crate::simulation::workloads::*;

fn with_crashing_tasks(world: &World, name: &str, statuses: &[Status]) -> StackId {
    let id = world.root(name);
    for &status in statuses {
        world.start(&id, status);
    }
    world.roll_out(&id, 2);
    world.crash_tasks(&id, NEW_DEPLOYMENT, 3);
    id
}

fn commands(report: &Value) -> String {
    report["steps"].as_array().unwrap().iter().filter_map(|step| step["command"].as_str()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_doomed_update_is_reported_once_and_its_end_closes_the_incident() {
    let world = world();
    let id = with_crashing_tasks(&world, "shop", &[Status::UpdateInProgress]);
    world.wait(2, 2).await;
    let [mail] = &world.sent(Topic::Text)[..] else { panic!("there must be one mail") };
    insta::assert_snapshot!(format!("{}\n\n{}", mail.subject.as_ref().unwrap(), mail.body));
    assert!(mail.body.find("cancel the update").unwrap() < 600);
    assert!(mail.attributes.contains(&("cause", "deployment-unhealthy".to_owned())));

    world.calls.take();
    world.wait(120, 2).await;
    assert!(!world.calls.borrow().contains_key("DescribeStacks"));
    world.start(&id, Status::UpdateRollbackInProgress);
    world.end_rollback(&id, &[]);
    world.wait(4, 2).await;
    let reports = world.reports();
    assert_eq!(reports.iter().map(|report| &report["doomed"]).collect::<Vec<_>>(), [true, false]);
    assert_eq!(reports[0]["incident"], reports[1]["incident"]);
}

#[tokio::test(start_paused = true)]
async fn a_handler_in_a_nested_stack_dooms_the_root_after_its_third_try() {
    let world = world();
    let root = world.root("shop");
    world.start(&root, Status::UpdateInProgress);
    world.resource(&root, Fault("Data", NESTED_STACK, ""), "UPDATE_IN_PROGRESS");
    let child = world.child(&root, "Data");
    world.start(&child, Status::UpdateInProgress);
    world.call_handler(&child, json!({}));
    world.handler_logs(&child, three_tries("r1", world.now(), &[PYTHON_CRASH], ""));
    world.wait(2, 2).await;
    assert_eq!(world.reports().len(), 0);
    world.wait(2, 2).await;
    let [mail] = &world.sent(Topic::Text)[..] else { panic!("there must be one mail") };
    insta::assert_snapshot!(format!("{}\n\n{}", mail.subject.as_ref().unwrap(), mail.body));
    assert!(mail.body.find("cancel the update").unwrap() < 600 && !mail.body.contains("swordfish"));
}

#[tokio::test(start_paused = true)]
async fn only_a_forward_update_is_cancelled_and_tasks_that_serve_are_never_stopped() {
    use Status::{CreateInProgress, UpdateInProgress, UpdateRollbackInProgress};
    for (statuses, old_tasks, cancels, scales_down) in [
        (&[UpdateInProgress][..], 0, true, false),
        (&[UpdateInProgress, UpdateRollbackInProgress], 2, false, false),
        (&[UpdateInProgress, UpdateRollbackInProgress], 0, false, true),
        (&[CreateInProgress], 0, false, true),
    ] {
        let world = world();
        let id = with_crashing_tasks(&world, "shop", statuses);
        world.edit_service(&id, |service| service.state.deployments[1].running = old_tasks);
        world.wait(2, 2).await;
        let commands = commands(&world.reports()[0]);
        let advised = (commands.contains("cancel-update-stack"), commands.contains("--desired-count 0"));
        assert_eq!(advised, (cancels, scales_down), "{statuses:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn nobody_is_sent_to_look_for_a_response_url_that_was_not_logged() {
    for (is_cdk_app, is_doomed, is_advised) in [(false, false, true), (true, false, false), (false, true, false)] {
        let world = world();
        let id = world.root("shop");
        if is_cdk_app {
            world.edit(&id, |stack| stack.stack.parameters = vec![crate::text::Masked::name("BootstrapVersion")]);
        }
        world.start(&id, Status::CreateInProgress);
        world.call_handler(&id, json!({}));
        if is_doomed {
            world.handler_logs(&id, three_tries("r1", world.now(), &[PYTHON_CRASH], ""));
        }
        world.wait(40, 20).await;
        assert_eq!(world.reports()[0]["steps"].to_string().contains("ResponseURL"), is_advised);
    }
}

#[tokio::test(start_paused = true)]
async fn with_evidence_off_a_running_stack_is_not_read_for_30_minutes() {
    let world = world();
    world.policy.borrow_mut().gathers_evidence = false;
    with_crashing_tasks(&world, "shop", &[Status::UpdateInProgress]);
    world.wait(28, 2).await;
    assert!(!world.calls.borrow().contains_key("DescribeStacks"));
    world.wait(4, 2).await;
    assert_eq!(world.reports()[0]["doomed"], false);
    assert!(!world.calls.borrow().contains_key("evidence"));
}

#[tokio::test(start_paused = true)]
async fn more_deployments_than_a_sweep_can_read_delay_no_failure_and_each_gets_its_turn() {
    let world = world();
    for n in 0..700 {
        world.start(&world.root(&format!("busy{n}")), Status::UpdateInProgress);
    }
    with_crashing_tasks(&world, "doomed", &[Status::UpdateInProgress]);
    for n in 0..10 {
        world.blocked(&format!("broken{n}"), &[MISSING]);
    }
    let count = |label: &str| world.report_labels().iter().filter(|found| *found == label).count();
    world.wait(2, 2).await;
    assert_eq!(count("not-transient"), 10);
    world.wait(4, 2).await;
    assert_eq!(count("stuck"), 1);
}
