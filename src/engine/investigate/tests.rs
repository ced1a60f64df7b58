//! Tests the gathering of evidence against fake sources.

use std::ops::Range;

use serde_json::json;

use super::*;
use crate::diagnosis::{NameOwner, Simulated};
use crate::model::{Event, OwnedResource, RawEvent, Schema, StackId, Status};
use crate::ports::{CallError, Clock, ErrorKind, FailedCall, FailedCalls, LogLocation, TrailEvent};
use crate::services::LogEvent;
use crate::simulation::script::*;
use crate::text::Masked;

/// Fake sources of evidence. CloudTrail and `DescribeType` never answer unless their fields are set, and listing
/// importers is always denied.
#[derive(Default)]
struct FakeEvidence {
    log: Vec<&'static str>,
    trail: Option<Vec<(&'static str, bool)>>,
    schema: Option<serde_json::Value>,
    /// The logical id, type and status of each resource that has the physical id that is looked up.
    with_that_id: Vec<(&'static str, &'static str, &'static str)>,
    /// How the simulator's error names the actions that it cannot check together.
    refused_groups: &'static str,
}

impl Evidence for FakeEvidence {
    async fn ecs_service(&self, _: &ecs::Service) -> CallResult<Option<ecs::ServiceState>> {
        Err(CallError::new(ErrorKind::Refused, "denied"))
    }

    async fn stopped_tasks(&self, _: &ecs::Service, _: usize) -> CallResult<Vec<ecs::StoppedTask>> {
        Ok(vec![ecs::StoppedTask { reason: Masked::new("token=a1b2"), ..ecs::StoppedTask::default() }; 2])
    }

    async fn log_events(&self, log: LogLocation<'_>, period: Range<Time>) -> CallResult<Vec<LogEvent>> {
        let event = |&line: &&str| LogEvent { time: period.start, stream: String::new(), text: line.into() };
        Ok(self.log.iter().filter(|_| log.group == "/aws/lambda/seed").map(event).collect())
    }

    async fn trail(&self, _: &str, _: &str, until: Time) -> CallResult<Vec<TrailEvent>> {
        let Some(events) = &self.trail else { return std::future::pending().await };
        Ok(events
            .iter()
            .map(|&(name, succeeded)| TrailEvent {
                name: Masked::new(name),
                time: until,
                user: Some(Masked::new("script")),
                succeeded,
            })
            .collect())
    }

    async fn schema(&self, _: &str, _: &str) -> CallResult<Schema> {
        let Some(schema) = &self.schema else { return std::future::pending().await };
        Ok(serde_json::from_value(schema.clone()).unwrap())
    }

    /// Allows every read, and refuses a call that mixes `sqs:Unlisted` with another action.
    async fn simulate(&self, _: &Permission, actions: &[Masked]) -> CallResult<Vec<(Masked, Simulated)>> {
        if actions.len() > 1 && actions.iter().any(|action| *action == "sqs:Unlisted") {
            let error =
                format!("Invalid Input Actions: {} require different authorization information.", self.refused_groups);
            return Err(CallError::new(ErrorKind::Refused, &error));
        }
        let answer = |action: &Masked| if action.contains("Get") { Simulated::Allowed } else { Simulated::NotAllowed };
        Ok(actions.iter().map(|action| (action.clone(), answer(action))).collect())
    }

    async fn resources_of_stack_with(&self, _: &str, physical_id: &str) -> CallResult<Vec<OwnedResource>> {
        let listed = |&(logical_id, resource_type, status): &(&str, &str, &str)| OwnedResource {
            stack: stack_id("billing", REGIONS[0]),
            logical_id: Masked::name(logical_id),
            physical_id: physical_id.into(),
            resource_type: Masked::name(resource_type),
            status: Masked::name(status),
        };
        Ok(self.with_that_id.iter().map(listed).collect())
    }

    async fn importers(&self, _: &str, _: &str) -> CallResult<Vec<Masked>> {
        Err(CallError::new(ErrorKind::Refused, "denied"))
    }

    async fn root_of(&self, _: &str, _: &str) -> CallResult<Option<StackId>> {
        Ok(None)
    }

    async fn validation_errors(&self, stack: &StackId, _: Option<&str>) -> CallResult<Vec<Event>> {
        let error = RawEvent {
            logical_resource_id: Some("Logs".into()),
            resource_type: Some("AWS::S3::Bucket".into()),
            validation_status: Some("FAILED".into()),
            validation_status_reason: Some("Unsupported property [Versioning]".into()),
            validation_path: Some("/Resources/Logs/Properties/Versioning".into()),
            ..RawEvent::default()
        };
        Ok(vec![Event::new(stack, Time::default(), error)])
    }

    async fn construct_path(&self, _: &StackId, logical_id: &str) -> CallResult<Option<Masked>> {
        Ok(Some(Masked::new(&format!("shop/{logical_id}/Resource"))))
    }
}

impl FailedCalls for Vec<FailedCall> {
    async fn failed_calls(&self, region: &str, _: Option<&str>, _: Time, _: Time) -> CallResult<Vec<FailedCall>> {
        Ok(self.iter().filter(|call| (call.service == "cloudfront") == (region == "us-east-1")).cloned().collect())
    }
}

async fn evidence(sources: &FakeEvidence, blockers: &[Fault<'static>]) -> Vec<Vec<Masked>> {
    evidence_with(LogDetail::RecognizedErrors, sources, blockers).await
}

async fn from_log(detail: LogDetail, log: Vec<&'static str>) -> Vec<Masked> {
    let failure = Fault("Seed", "Custom::Seed", "Oops Logs: /aws/lambda/seed at x");
    evidence_with(detail, &FakeEvidence { log, ..FakeEvidence::default() }, &[failure]).await.concat()
}

async fn evidence_with(detail: LogDetail, sources: &FakeEvidence, blockers: &[Fault<'static>]) -> Vec<Vec<Masked>> {
    examined(detail, sources, blockers).await.into_iter().map(|blocker| blocker.resource.evidence).collect()
}

async fn examined(detail: LogDetail, sources: &FakeEvidence, blockers: &[Fault<'static>]) -> Vec<Failure> {
    let world = world();
    let shop = world.blocked("shop", blockers);
    let mut diagnosis = world.diagnosis(&shop).await;
    let started = world.now();
    attach_evidence(sources, &world.described(&shop), &mut diagnosis, started, EVIDENCE_BUDGET, detail).await;
    assert!((world.now() - started).to_std().unwrap() <= EVIDENCE_BUDGET + Duration::from_millis(2));
    diagnosis.blockers
}

#[tokio::test(start_paused = true)]
async fn a_source_that_hangs_or_fails_does_not_affect_the_others() {
    let export = Fault("Net", "AWS::CloudFormation::Stack", "Export a cannot be deleted as it is in use by b");
    let found = evidence(&FakeEvidence::default(), &[MISSING, export, UNSTEADY]).await;
    assert_eq!(found.concat(), ["2 tasks stopped: token=[redacted]"]);
}

#[tokio::test(start_paused = true)]
async fn by_default_a_log_gives_only_its_recognized_errors_once_each() {
    let no_reply = "host=cloudformation-custom-resource-response.s3: Max retries exceeded with url: /a?b";
    let log = vec!["swordfish", "[ERROR] KeyError: 'swordfish'", "[ERROR] KeyError: 'a'", "error: swordfish", no_reply];
    assert_eq!(
        from_log(LogDetail::RecognizedErrors, log).await,
        [
            "Its log shows: the exception KeyError.",
            "Its log shows: the handler could not connect to S3 to send its answer."
        ]
    );
    assert_eq!(
        from_log(LogDetail::RecognizedErrors, vec!["error: swordfish"]).await,
        ["Its log has 1 line from that time, with no error that cfn-medic recognizes."]
    );
}

#[tokio::test(start_paused = true)]
async fn on_request_a_handlers_errors_are_quoted_and_its_request_is_not() {
    let log = vec![
        "START RequestId: 1",
        r#"{"ResponseURL": "https://a", "Note": "error"}"#,
        "connecting",
        "[ERROR] no route",
        "host=cloudformation-custom-resource-response.s3: Max retries exceeded with url: /a?b",
    ];
    assert_eq!(
        from_log(LogDetail::WholeLines, log).await,
        ["Log: [ERROR] no route", "Its log shows: the handler could not connect to S3 to send its answer."]
    );
}

#[tokio::test(start_paused = true)]
async fn a_quoted_line_is_masked_by_a_label_on_the_line_before_it() {
    let log =
        vec!["2026-03-02T03:00:00.000Z\t0d6f\tINFO\tpassword:", "[INFO]\t2026-03-02T03:00:00.001Z\t0d6f\tswordfish"];
    assert_eq!(from_log(LogDetail::WholeLines, log).await, ["Log: password:", "Log: [redacted]"]);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_is_logged_over_several_lines_is_left_out() {
    let as_json = vec!["{", r#"  "ResourceProperties": {"#, r#"    "OnError": "a1b2""#, "  }", "}", "it broke"];
    let as_yaml = vec!["ResourceProperties:", "  Licence: a1b2", "it broke"];
    for log in [as_json, as_yaml] {
        assert_eq!(from_log(LogDetail::WholeLines, log).await, ["Log: it broke"]);
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_delete_of_the_whole_resource_that_succeeded_is_blamed() {
    let trail = Some(vec![
        ("DeleteQueue", false),
        ("DeleteFunctionConcurrency20171031", true),
        ("GetQueueUrl", true),
        ("DeleteFunction20150331", true),
    ]);
    assert_eq!(
        evidence(&FakeEvidence { trail, ..FakeEvidence::default() }, &[MISSING]).await.concat(),
        ["Deleted by script on 2026-03-02 at 03:00 UTC (DeleteFunction20150331)."]
    );
}

#[tokio::test(start_paused = true)]
async fn early_validation_is_replaced_by_its_own_errors() {
    let world = world();
    let shop = world.root("shop");
    world.start(&shop, Status::CreateInProgress);
    world.mark(&shop, Status::CreateFailed, Some("Validation failed with 1 error(s). Call DescribeEvents"), None);
    let mut diagnosis = world.diagnosis(&shop).await;
    let (stack, detail) = (world.described(&shop), LogDetail::RecognizedErrors);
    attach_evidence(&FakeEvidence::default(), &stack, &mut diagnosis, world.now(), EVIDENCE_BUDGET, detail).await;
    let [failure] = &diagnosis.failures[..] else { panic!("{:?}", diagnosis.failures) };
    assert_eq!(failure.resource.logical_id, "Logs");
    assert_eq!(*failure.message(), "Unsupported property [Versioning]");
    assert_eq!(failure.property().unwrap(), "/Versioning");
}

#[tokio::test(start_paused = true)]
async fn finding_no_stack_counts_only_if_the_name_is_the_id() {
    const TABLE: &str = "AWS::DynamoDB::Table";
    let name_is_id = Some(json!({"primaryIdentifier": ["/properties/Name"]}));
    let arn_is_id = Some(json!({"primaryIdentifier": ["/properties/Arn"], "readOnlyProperties": ["/properties/Arn"]}));
    let billing = NameOwner::OtherStack { name: Masked::new("billing"), logical_id: Masked::new("Ledger") };
    for (schema, with_that_id, expected) in [
        (None, vec![("Ledger", TABLE, "UPDATE_COMPLETE")], billing),
        (name_is_id.clone(), vec![], NameOwner::NoStack),
        (name_is_id.clone(), vec![("Logs", "AWS::S3::Bucket", "CREATE_COMPLETE")], NameOwner::NotKnown),
        (name_is_id, vec![("Ledger", TABLE, "CREATE_FAILED")], NameOwner::NotKnown),
        (arn_is_id, vec![], NameOwner::NotKnown),
        (None, vec![], NameOwner::NotKnown),
    ] {
        let sources = FakeEvidence { schema, with_that_id, ..FakeEvidence::default() };
        let blockers =
            examined(LogDetail::RecognizedErrors, &sources, &[Fault("Orders", TABLE, "orders already exists")]).await;
        assert_eq!(blockers[0].looked_up().name_owner, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_action_that_the_simulator_does_not_know_does_not_hide_the_others() {
    let actions = ["sqs:TagQueue", "sqs:*", "sqs:GetQueueUrl", "kms:Decrypt", "sqs:SetQueueAttributes", "sqs:Unlisted"];
    let denial =
        "User: arn:aws:iam::1:role/deploy is not authorized to perform: sqs:TagQueue on resource: arn:aws:sqs:r:1:jobs";
    for refused_groups in ["[sqs:Unlisted] and [sqs:TagQueue]", "some of these"] {
        let schema = Some(json!({"handlers": {"update": {"permissions": actions}}}));
        let sources = FakeEvidence { schema, refused_groups, ..FakeEvidence::default() };
        let blockers = examined(LogDetail::RecognizedErrors, &sources, &[Fault("Jobs", MISSING.1, denial)]).await;
        assert_eq!(blockers[0].looked_up().other_missing_actions, ["sqs:SetQueueAttributes", "sqs:Unlisted"]);
        assert_eq!(blockers[0].looked_up().simulated, Simulated::NotAllowed);
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_cdk_stack_is_asked_for_its_constructs() {
    for (parameter, expected) in [("BootstrapVersion", Some("shop/Logs")), ("Stage", None)] {
        let world = world();
        let shop = world.blocked("shop", &[FULL]);
        world.edit(&shop, |shop| shop.stack.parameters = vec![Masked::name(parameter)]);
        let mut diagnosis = world.diagnosis(&shop).await;
        let (stack, detail) = (world.described(&shop), LogDetail::RecognizedErrors);
        attach_evidence(&FakeEvidence::default(), &stack, &mut diagnosis, world.now(), EVIDENCE_BUDGET, detail).await;
        assert_eq!(diagnosis.blockers[0].resource.construct.as_deref(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn the_hidden_error_is_a_write_or_a_denial_of_the_stacks_own_role_in_the_services_trail() {
    let world = world();
    let shop = world.blocked("shop", &[Fault("Cdn", EXPIRED.1, "Internal Failure")]);
    let stack = world.described(&shop);
    let call = |service, name: &str, code| FailedCall {
        service: Masked::new(service),
        name: Masked::new(name),
        time: world.now(),
        code: Masked::new(code),
        message: "no: password=a1b2".into(),
        request_id: None,
        role: stack.role().map(Masked::new),
        is_by_cloudformation: true,
        is_read_only: name.starts_with("Get"),
    };
    let others = vec![
        FailedCall { role: Some(Masked::new("another")), ..call("cloudfront", "UpdateFunction", "InvalidArgument") },
        call("cloudfront", "GetDistribution", "NoSuchDistribution"),
        call("sqs", "TagQueue", "AccessDenied"),
    ];
    let ours = vec![
        call("cloudfront", "UpdateDistribution", "InvalidArgument"),
        call("cloudfront", "TagResource", "Throttling"),
    ];
    let found = [
        "CloudTrail: cloudfront:UpdateDistribution failed with InvalidArgument on 2026-03-02 at 03:00 UTC.",
        "no: password=[redacted]",
    ];
    for (trail, expected) in [(others.clone(), &[][..]), ([ours, others].concat(), &found)] {
        let mut diagnosis = world.diagnosis(&shop).await;
        attach_hidden_errors(&trail, &stack, &mut diagnosis, EVIDENCE_BUDGET).await;
        assert_eq!(diagnosis.blockers[0].resource.evidence, expected);
    }
}
