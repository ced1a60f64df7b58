"""Tests that the EventBridge rule matches each event that the function alerts about, and few that it ignores."""

from fnmatch import fnmatchcase

import botocore.session
import pytest
from harness.account import template
from harness.stacks import DENIED, INVALID
from test_stack_sets import operate

PATTERN = template()["Resources"]["StackEvents"]["Properties"]["EventPattern"]
MODEL = botocore.session.get_session().get_service_model("cloudformation")
LEFT_BEHIND = "Update successful. One or more resources could not be deleted."


def matches(pattern, value):
    """Implements the part of EventBridge's matching that the rule uses."""
    if isinstance(pattern, list):
        return any(fnmatchcase(value or "", it["wildcard"]) if isinstance(it, dict) else it == value for it in pattern)
    return all(
        any(matches(choice, value) for choice in inner) if key == "$or" else matches(inner, (value or {}).get(key))
        for key, inner in pattern.items()
    )


def is_published_for(account, event):
    assert account.invoke(event).error is None
    return bool(account.requests("Publish"))


@pytest.mark.parametrize(
    ("status", "reason"),
    [(status, None) for status in MODEL.shape_for("StackStatus").enum] + [("UPDATE_COMPLETE", LEFT_BEHIND)],
)
def test_the_rule_matches_a_stack_status_only_if_the_function_publishes_for_it(account, status, reason):
    shop = account.stack("shop", minutes_ago=5)
    if status == "DELETE_COMPLETE":
        # This status matters only after a failed rollback, whose page it may have to clear.
        shop.block(DENIED)
    else:
        shop.enter("UPDATE_IN_PROGRESS", "User Initiated")
        shop.log(*INVALID[:2], "UPDATE_FAILED", INVALID[2])
    shop.enter(status, reason)
    event = shop.announcement()
    if reason:
        shop.settings["StackStatusReason"] = event["detail"]["status-details"]["status-reason"] = reason
    assert matches(PATTERN, event) == is_published_for(account, event)


@pytest.mark.parametrize("status", MODEL.shape_for("StackSetOperationStatus").enum)
def test_the_rule_matches_a_stack_set_status_only_if_the_function_publishes_for_it(account, status):
    event = operate(account, status)
    assert matches(PATTERN, event) == is_published_for(account, event)


@pytest.mark.parametrize("detection", MODEL.shape_for("StackDriftDetectionStatus").enum)
def test_the_rule_matches_a_drift_detection_only_if_the_function_publishes_for_it(account, detection):
    shop = account.stack("shop")
    drift = {"LogicalResourceId": "Api", "ResourceType": INVALID[1], "StackResourceDriftStatus": "DELETED"}
    account.canned["DescribeStackResourceDrifts"] = lambda _: {"StackResourceDrifts": [drift]}
    event = shop.announcement("Drift Detection Status Change")
    event["detail"]["status-details"] = {"detection-status": detection, "stack-drift-status": "DRIFTED"}
    assert matches(PATTERN, event) == is_published_for(account, event)


def test_the_rule_matches_a_nested_stack_that_is_stuck_by_itself(account):
    event = account.stack("shop-Data", account.stack("shop")).block(DENIED).announcement()
    assert matches(PATTERN, event) and is_published_for(account, event)
