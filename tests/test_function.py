"""Tests the real Lambda function, from the event that it receives to the message that a subscriber gets."""

import json
import re
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme
from harness.account import PROJECT, SWEEP, TARGET, TOPICS, Account
from harness.stacks import ACCOUNT, DENIED, EXPIRED, REGION, Refusal
from test_stack_sets import operate

PROBED = ("AWS::RDS::DBInstance", "AWS::RDS::DBCluster", "AWS::ElastiCache::ReplicationGroup", "AWS::DynamoDB::Table")


def refuse(code, status=400):
    def handler(_):
        raise Refusal(code, status=status)

    return handler


def test_a_transient_failure_is_continued_with_only_a_token_and_then_recovered(account):
    shop = account.stack("shop").block(EXPIRED)
    log = account.invoke(shop.announcement()).log
    shop.enter("UPDATE_ROLLBACK_COMPLETE")
    log += account.invoke(SWEEP).log
    (call,) = account.requests("ContinueUpdateRollback")
    assert call.keys() == {"Action", "Version", "StackName", "ClientRequestToken"}
    assert [report["kind"] for report in account.reports()] == ["recovering", "recovered"]
    lines = [json.loads(line) for line in log.splitlines()]
    assert [line["action"] for line in lines if line["event"] == "decision"] == ["continue-rollback", "none"]
    assert [line["hold"] for line in lines if line["event"] == "decision"] == [None, None]
    metrics = [(line["_aws"]["CloudWatchMetrics"][0]["Metrics"][0]["Name"], line) for line in lines if "_aws" in line]
    assert [(name, line[name], line["cause"]) for name, line in metrics] == [
        ("Attempts", 1, "credentials-expired"),
        ("Recovered", 1, "credentials-expired"),
        ("RecoveredByMedic", 1, "credentials-expired"),
    ]


def test_a_flat_incident_takes_two_reads_of_the_stack_and_reaches_each_topic(account):
    invocation = account.invoke(account.stack("shop").block(DENIED).announcement())
    reads = [name for name, _ in account.calls if name.startswith("cloudformation:DescribeStack")]
    assert (invocation.error, reads) == (None, ["cloudformation:DescribeStacks", "cloudformation:DescribeStackEvents"])
    for topic in TOPICS:
        (sent,) = account.receive(topic)
        attributes = {name: value["Value"] for name, value in sent["MessageAttributes"].items()}
        assert len(attributes.pop("incident")) == 32
        assert attributes == {
            "account": ACCOUNT,
            "kind": "needs-human",
            "severity": "critical",
            "stack": "shop",
            "region": REGION,
            "cause": "permission-denied",
        }
        assert "from-the-properties" not in sent["Message"] + invocation.log


def test_events_that_arrive_together_send_one_alert(account):
    event = account.stack("shop").block(DENIED).announcement()
    with ThreadPoolExecutor(4) as pool:
        errors = [invocation.error for invocation in pool.map(account.invoke, [event] * 4)]
    assert (errors, len(account.receive("text"))) == ([None] * 4, 1)


@pytest.mark.parametrize(
    ("code", "status", "action", "calls"),
    [("Throttling", 400, "wait", 3), ("Oops", 503, "wait", 3), ("AccessDenied", 403, "alert", 1)],
)
def test_only_a_real_refusal_of_the_call_goes_to_a_person(account, code, status, action, calls):
    account.canned["ContinueUpdateRollback"] = refuse(code, status)
    invocation = account.invoke(account.stack("shop").block(EXPIRED).announcement())
    assert (account.reports()[0]["decision"]["action"], invocation.error) == (action, None)
    assert len(account.requests("ContinueUpdateRollback")) == calls, "the SDK must add no retries of its own"


def test_a_person_who_continues_first_causes_no_alert(account):
    shop = account.stack("shop").block(EXPIRED)

    def overtaken(request):
        shop.enter("UPDATE_ROLLBACK_IN_PROGRESS", "User Initiated", ClientRequestToken="a-person")
        return account.cloudformation.ContinueUpdateRollback(request)

    account.canned["ContinueUpdateRollback"] = overtaken
    assert [account.invoke(event).error for event in (shop.announcement(), SWEEP)] == [None, None]
    assert not account.reports()


def test_a_stack_that_cannot_be_described_gets_one_partial_alert(account):
    account.canned["DescribeStacks"] = refuse("AccessDenied", 403)
    shop = account.stack("shop").block(EXPIRED)
    for event in (shop.announcement(), SWEEP, shop.announcement()):
        account.invoke(event)
    (report,) = account.reports()
    assert (report["root"], report["decision"]["hold"]) == (None, "incomplete-history")


def test_an_empty_description_is_not_taken_for_a_deleted_stack(account):
    account.canned["DescribeStacks"] = lambda _: {"Stacks": []}
    invocation = account.invoke(account.stack("shop").block(EXPIRED).announcement())
    assert invocation.error is None and "answered with no stack" in invocation.log
    assert len(account.requests("PutItem")) == 1, "the ledger schedules another read"


def test_each_line_of_the_log_has_a_level_and_names_its_request_and_stack(account):
    shop = account.stack("shop").block(("Jobs", "AWS::SQS::Queue", "The queue does not exist"))
    account.canned["DescribeType"] = lambda _: {"Schema": "{}"}
    lines = [json.loads(line) for line in account.invoke(SWEEP).log.splitlines()]
    assert {line.pop("request") for line in lines} == {"request-1"}
    assert [line.pop("stack", None) for line in lines] == [shop.arn] * 3 + [None]
    decision, look_up, outcome, sweep = lines
    status = {"status": "UPDATE_ROLLBACK_FAILED", "cause": "resource-missing"}
    assert decision == {"level": "INFO", "event": "decision", "action": "alert", "hold": "not-transient"} | status
    assert (look_up["level"], look_up["event"]) == ("WARN", "note") and "LookupEvents failed" in look_up["text"]
    assert {"event": "outcome", "kind": "needs-human", "folded": False, "NeedsHuman": 1}.items() <= outcome.items()
    assert {"event": "sweep", "listed": 1, "examined": 1, "postponed": 0, "failed": 0}.items() <= sweep.items()


def test_a_secret_in_an_error_from_aws_reaches_neither_the_log_nor_lambda(account):
    def leak(_):
        raise Refusal("AccessDenied", "bad password=hunter2", 403)

    account.canned = {"DescribeStackEvents": leak, "Publish": leak}
    invocation = account.invoke(account.stack("shop").block(EXPIRED).announcement())
    assert "[redacted]" in invocation.error and "hunter2" not in invocation.error + invocation.log


def test_a_sweep_keeps_within_awss_rate_limits(account):
    account.enforce_rate_limits()
    for n in range(8):
        account.stack(f"shop{n}").block(EXPIRED)
    assert account.invoke(SWEEP).error is None
    assert (len(account.requests("ContinueUpdateRollback")), account.throttled) == (8, 0)


def test_bad_input_is_named_and_calls_nothing(account):
    event = account.stack("shop").block(EXPIRED).announcement()
    assert "detail/stack-id" in account.invoke(event | {"detail": {"stack-id": "shop"}}).error
    account.environment["MEDIC_REGIONS"] = "europe"
    assert "MEDIC_REGIONS" in account.invoke(event).log
    assert not account.calls


@pytest.mark.parametrize("trusted", [True, False])
def test_tls_works_and_checks_the_certificate(trusted, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    (authority if trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    account = Account(context)
    account.environment["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
    account.invoke(account.stack("shop").block(DENIED).announcement())
    assert len(account.reports()) == trusted


def test_every_call_is_granted_and_every_grant_is_used(account):
    service = f"arn:aws:ecs:{REGION}:{ACCOUNT}:service/prod/web"
    handler = json.dumps({"ServiceToken": f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:seed"})
    account.stack("ecs", minutes_ago=70).block(("Web", "AWS::ECS::Service", f"Service {service} did not stabilize."))
    account.stack("custom").block(("Seed", "Custom::Seed", "It broke"), ResourceProperties=handler)
    account.stack("missing").block(("Jobs", "AWS::SQS::Queue", "The queue does not exist"))
    account.stack("export").block(("A", "AWS::SQS::Queue", "Export net cannot be deleted as it is in use by b"))
    invalid = account.stack("invalid")
    invalid.enter("CREATE_IN_PROGRESS", "User Initiated")
    invalid.enter("ROLLBACK_IN_PROGRESS", "Validation failed with 1 error(s).")
    invalid.enter("ROLLBACK_COMPLETE")
    account.stack("taken").block(("A", "AWS::SQS::Queue", "jobs already exists"))
    account.stack("denied").block(DENIED).settings["Parameters"] = [{"ParameterKey": "BootstrapVersion"}]
    typo = {"EventType": "VALIDATION_ERROR", "ValidationStatus": "FAILED", "ValidationStatusReason": "Typo"}
    replies = {
        "DescribeType": {"Schema": json.dumps({"handlers": {"update": {"permissions": ["dynamodb:TagResource"]}}})},
        "ListTasks": {"taskArns": ["task"]},
        "DescribeTasks": {"tasks": [{"stoppedReason": "Exited", "containers": [{"name": "web", "exitCode": 137}]}]},
        "FilterLogEvents": {"events": [{"message": "[ERROR] OSError: no route, password=hunter2"}]},
        "LookupEvents": {"Events": [{"EventName": "DeleteQueue", "EventTime": time.time(), "Username": "script"}]},
        "ListImports": {"Imports": ["billing"]},
        "DescribeEvents": {"OperationEvents": [typo]},
        "DescribeStackResourceDrifts": {"StackResourceDrifts": []},
    }
    account.canned = {action: lambda _, reply=reply: reply for action, reply in replies.items()}
    # An alert that is over the rate limit gets no look-ups, so the stacks that need them come first.
    for event in (invalid.announcement(), SWEEP):
        assert account.invoke(event).error is None
    busy = [(f"Busy{n}", kind, "Rate exceeded") for n, kind in enumerate(PROBED)]
    shop = account.stack("shop").block(*busy)
    account.stack("expired").block(EXPIRED)
    for event in (SWEEP, shop.announcement("Drift Detection Status Change"), operate(account)):
        assert account.invoke(event).error is None
    reports = json.dumps(account.reports())
    for evidence in ("web exited with 137", "the exception OSError", "by script", "by: billing", "Typo"):
        assert evidence in reports

    # Lambda, SNS and DynamoDB make the calls in lambda-service.json and encryption.json with the role's permissions.
    policies = ("read-stacks", "continue-rollback", "ledger", "publish", "evidence")
    documents = [json.loads((PROJECT / f"policies/{name}.json").read_text()) for name in policies]
    allowed = [s["Action"] for document in documents for s in document["Statement"] if s["Effect"] == "Allow"]
    granted = {action for actions in allowed for action in ([actions] if isinstance(actions, str) else actions)}
    # CloudFormation makes this call on behalf of a delegated administrator.
    granted.remove("organizations:ListDelegatedAdministrators")
    assert {name for name, _ in account.calls} == granted
    of_the_command_line = ("operator", "inspect", "deployment", "change_sets", "identity", "log_settings")
    adapters = [path for path in (PROJECT / "src/aws").rglob("*.rs") if path.stem not in of_the_command_line]
    in_the_code = {name for path in adapters for name in re.findall(r'failed\("(\w+)"\)', path.read_text())}
    assert in_the_code == {action.partition(":")[2] for action in granted}


def test_the_calls_that_only_an_operator_may_make_are_not_linked_into_the_function():
    def symbols(binary):
        return subprocess.run(["nm", "-C", TARGET / "debug" / binary], capture_output=True, text=True).stdout

    in_function, in_cli = symbols("cfn-medic-lambda"), symbols("cfn-medic")
    assert "cfn_medic::engine" in in_function
    for name in ("cfn_medic::aws::operator", "cfn_medic::cli", "DeleteStackFluentBuilder", "aws_sdk_lambda"):
        assert (name in in_function, name in in_cli) == (False, True), name
