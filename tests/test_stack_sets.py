"""Tests StackSet operations through the SDK, in the function and on the command line."""

import json

import pytest
from harness.stacks import ACCOUNT, REGION, Refusal

ARN = f"arn:aws:cloudformation:{REGION}:{ACCOUNT}:stackset/baseline:1a2b"
TAKEN = "ResourceLogicalId:Logs, ResourceType:AWS::S3::Bucket, ResourceStatusReason:logs already exists, token=hunter2."
FAILED = {"Account": "444455556666", "Region": "us-east-1", "OrganizationalUnitId": "ou-1", "Status": "FAILED"}
CANCELLED = FAILED | {"Account": "777788889999", "Status": "CANCELLED", "StatusReason": "Cancelled"}
RESULTS = [FAILED | {"StatusReason": TAKEN}, CANCELLED]


def operate(account, status="FAILED", results=RESULTS, call_as=None, **fields):
    """Fakes a StackSet's latest operation, and returns the event that EventBridge would send about it."""
    latest = {"OperationId": "op-2", "Action": "UPDATE", "Status": status, "CreationTimestamp": "2026-01-02T00:00:00Z"}
    earlier = latest | {"OperationId": "op-1", "CreationTimestamp": "2026-01-01T00:00:00Z"}
    drift = {"OperationId": "op-3", "Action": "DETECT_DRIFT", "CreationTimestamp": "2026-01-03T00:00:00Z"}
    model = "SERVICE_MANAGED" if call_as else "SELF_MANAGED"
    described = {"StackSetARN": ARN, "PermissionModel": model, "Tags": [{"Key": "team", "Value": "Platform"}]}
    replies = {
        "DescribeStackSet": {"StackSet": described},
        "ListStackSetOperations": {"Summaries": [earlier, drift, latest]},
        "DescribeStackSetOperation": {"StackSetOperation": latest | fields},
        "ListStackSetOperationResults": {"Summaries": results},
    }

    def answer(request):
        if request.get("CallAs") != call_as or request.get("OperationId", "op-2") != "op-2":
            raise Refusal("StackSetNotFoundException", status=404)
        return replies[request["Action"]]

    account.canned |= dict.fromkeys(replies, answer)
    detail = {"stack-set-arn": ARN, "stack-set-operation-id": "op-2", "status-details": {"status": status}}
    kind = "CloudFormation StackSet Operation Status Change"
    return {"source": "aws.cloudformation", "detail-type": kind, "detail": detail}


@pytest.mark.parametrize("call_as", [None, "DELEGATED_ADMIN"])
def test_the_function_and_the_command_line_say_the_same(account, call_as):
    account.environment["MEDIC_TEAM_TAG"] = "team"
    event = operate(account, call_as=call_as)
    assert [account.invoke(event).error for _ in range(2)] == [None, None]
    (report,) = account.reports()
    result = account.cli("diagnose", "--stack-set", "baseline", "--json")
    assert (result.returncode, json.loads(result.stdout)) == (1, report)
    assert (report["stack"]["status"], report["stack"]["team"]) == ("FAILED", "platform")
    assert report["instances"] == [{"account": "444455556666", "region": "us-east-1", "cause": "already-exists"}]
    (retry,) = [step["command"] for step in report["steps"] if "update-stack-instances" in (step["command"] or "")]
    assert ("--call-as" in retry, "INTERSECTION" in retry, "777788889999" in retry) == (*[bool(call_as)] * 2, False)
    assert "hunter2" not in result.stdout and not account.receive("page")


@pytest.mark.parametrize(
    ("status", "results", "fields", "expected"),
    [
        ("SUCCEEDED", [], {}, (0, "healthy", None)),
        ("RUNNING", [], {}, (0, "running", None)),
        ("SUCCEEDED", RESULTS, {}, (1, "stack-set", "already-exists")),
        ("STOPPED", [CANCELLED], {}, (1, "stack-set", None)),
        ("FAILED", [], {"StatusReason": "Access Denied"}, (1, "stack-set", "permission-denied")),
    ],
)
def test_only_an_operation_with_no_failure_exits_0(account, status, results, fields, expected):
    operate(account, status, results, **fields)
    result = account.cli("diagnose", "--stack-set", ARN, "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["kind"], report["cause"]) == expected


def test_an_unknown_stack_set_and_a_bad_event_are_named(account):
    event = operate(account, call_as="nobody")
    result = account.cli("diagnose", "--stack-set", "baseline")
    assert result.returncode == 2 and "there is no StackSet baseline" in result.stderr
    event["detail"]["stack-set-operation-id"] = "--all"
    assert "stack-set-operation-id" in account.invoke(event).error
    assert account.invoke(operate(account, "SUCCEEDED", [])).error is None and not account.reports()
