"""Tests what the function and `diagnose` read to tell that a deployment is doomed."""

import json

import pytest
from harness.account import SWEEP
from harness.services import Services
from harness.stacks import ACCOUNT, REGION

READS_OF_ENVIRONMENTS = ("GetFunctionConfiguration", "DescribeTaskDefinition")


def wait_for_dead_handler(account, group):
    """The handler logs to `group`, and so does another function, whose request is still running."""
    stack = account.stack("shop").begin(minutes_ago=4)
    properties = json.dumps({"ServiceToken": f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:seed:live"})
    stack.log("Seed", "Custom::Seed", "UPDATE_IN_PROGRESS", ResourceProperties=properties)
    one_try = ["START RequestId: r1", "[ERROR] KeyError: 'swordfish'", "REPORT RequestId: r1\tStatus: error"]
    lines = [("seed", seconds, line) for seconds in (1, 62, 183) for line in one_try]
    if group != "/aws/lambda/seed":
        lines.append(("other", 2, "START RequestId: r2"))
    began = int(stack.clock.timestamp())
    events = [
        {"timestamp": (began + seconds) * 1000, "message": line, "logStreamName": f"2026/03/02/{function}[$LATEST]0f"}
        for function, seconds, line in lines
    ]
    account.canned["FilterLogEvents"] = lambda request: {"events": events * (request["logGroupName"] == group)}


def test_the_function_reports_crashing_tasks_and_reads_no_environment(account):
    services = Services(account)
    services.roll_out(account.stack("doomed").begin(minutes_ago=2))
    services.roll_out(account.stack("slow").begin(minutes_ago=2), crashed=2)
    assert account.invoke(SWEEP).error is None
    (report,) = account.reports()
    assert (report["stack"]["name"], report["kind"], report["doomed"]) == ("doomed", "stuck", True)
    assert report["waiting_on"][0]["evidence"][0].endswith("Essential container in task exited (web exited with 1)")
    assert not any(map(account.requests, (*READS_OF_ENVIRONMENTS, "FilterLogEvents", "CancelUpdateStack")))


@pytest.mark.parametrize(("group", "is_reported"), [("/aws/lambda/seed", True), ("/shared", False)])
def test_the_function_reads_only_a_handlers_default_log_group(account, group, is_reported):
    wait_for_dead_handler(account, group)
    assert account.invoke(SWEEP).error is None
    assert [report["cause"] for report in account.reports()] == ["custom-resource-timeout"] * is_reported
    assert not any(map(account.requests, READS_OF_ENVIRONMENTS))


@pytest.mark.parametrize("configured", ["/shared", None])
def test_the_command_line_reads_the_configured_log_group_or_else_the_default(account, configured):
    group = configured or "/aws/lambda/seed"
    wait_for_dead_handler(account, group)
    if configured:
        settings = {"LoggingConfig": {"LogGroup": group}, "Environment": {"Variables": {"KEY": "hunter2"}}}
        account.canned["GetFunctionConfiguration"] = lambda _: settings
    result = account.cli("diagnose", "shop", "--json", "--verbose")
    assert (result.returncode, json.loads(result.stdout)["doomed"]) == (1, True)
    assert f"--log-group-name {group} " in result.stdout and "hunter2" not in result.stdout + result.stderr


@pytest.mark.parametrize("flags", [[], ["--log-lines"]])
def test_diagnose_reads_the_failed_containers_log_and_quotes_it_on_request(account, flags):
    Services(account).roll_out(account.stack("shop").begin(minutes_ago=2))
    output = account.cli("diagnose", "shop", *flags).stdout
    (request,) = account.requests("FilterLogEvents")
    assert (request["logGroupName"], request["logStreamNames"]) == ("/ecs/web", ["ecs/web/t2"])
    assert "KeyError" in output and ("DATABASE_URL" in output) == bool(flags)


def test_scan_lists_a_doomed_deployment_and_not_a_slow_one(account):
    services = Services(account)
    services.roll_out(account.stack("shop").begin(minutes_ago=2))
    services.roll_out(account.stack("slow").begin(minutes_ago=2), crashed=0)
    result = account.cli("scan")
    assert result.returncode == 1 and "has a doomed update" in result.stdout and "slow" not in result.stdout
