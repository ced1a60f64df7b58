"""Tests pages, teams, pauses and history, through the real binaries."""

import json
import shlex
import time

import pytest
from harness.account import PROJECT, SWEEP, moto
from harness.stacks import ACCOUNT, DENIED, EXPIRED, REGION, Refusal


def deploy(account, name="cfn-medic"):
    outputs = {"LedgerTable": account.name, "LogGroup": "medic-log"}
    stack = account.stack(name)
    stack.settings["Outputs"] = [{"OutputKey": key, "OutputValue": value} for key, value in outputs.items()]
    account.environment["MEDIC_OWN_STACK_ID"] = stack.arn


def test_a_page_has_the_shape_of_a_cloudwatch_alarm_and_is_cleared(account):
    shop = account.stack("shop").block(DENIED)
    account.invoke(shop.announcement())
    shop.enter("DELETE_COMPLETE")
    account.invoke(SWEEP)
    pages = [(page["Subject"], json.loads(page["Message"])) for page in account.receive("page")]
    assert [(subject.split(": ")[0], body["NewStateValue"]) for subject, body in pages] == [("ALARM",) * 2, ("OK",) * 2]
    (name,) = {body["AlarmName"] for _, body in pages}
    assert name.startswith(f"shop ({REGION}, {ACCOUNT})") and "dynamodb:UpdateTable" in pages[0][1]["NewStateReason"]


def test_a_team_gets_what_it_has_topics_for_and_the_default_gets_the_rest(account):
    prefix = account.add_topic("data---ml-text").removesuffix("data---ml-text")
    account.environment |= {"MEDIC_TEAM_TAG": "team", "MEDIC_TEAM_TOPICS": prefix}
    shop = account.stack("shop").block(DENIED)
    shop.settings["Tags"] = [{"Key": "Team", "Value": "Data : ML"}]
    assert account.invoke(shop.announcement()).error is None
    counts = [len(account.receive(topic)) for topic in ("data---ml-text", "text", "chat", "page")]
    assert (counts, account.reports()[0]["stack"]["team"]) == ([1, 0, 1, 1], "data---ml")


def test_the_command_in_an_alert_pauses_that_stack_with_only_the_operators_permissions(account):
    deploy(account, "medic-prod")
    shop = account.stack("shop").block(EXPIRED)
    account.invoke(shop.announcement())
    command = shlex.split(account.reports()[0]["steps"][-1]["command"])
    account.calls.clear()
    assert account.cli(*command[1:], "--reason", "freeze, token=a1b2").returncode == 0
    statements = json.loads((PROJECT / "policies/operator.json").read_text())["Statement"]
    assert {name for name, _ in account.calls} == {statements[0]["Action"], *statements[1]["Action"]}
    keys = {(request.get("Key") or request["Item"])["id"]["S"] for name, request in account.calls if "Item" in name}
    assert [*keys] == statements[1]["Condition"]["ForAllValues:StringEquals"]["dynamodb:LeadingKeys"]

    shop.fail([EXPIRED], "UPDATE_ROLLBACK_FAILED")
    account.invoke(shop.announcement())
    decision = account.reports()[-1]["decision"]
    assert decision["hold"] == "paused" and "freeze, token=[redacted]" in decision["explanation"]


def test_pauses_are_listed_and_lifted_and_a_wider_one_is_pointed_out(account):
    deploy(account)
    for pattern in ("shop", "s*", "billing"):
        account.cli("pause", pattern, "--for", "1h")
    still_paused = account.cli("unpause", "shop")
    assert still_paused.returncode == 1 and "still under the pause of s*" in still_paused.stdout
    assert [line.split()[0] for line in account.cli("pause").stdout.splitlines()] == ["s*", "billing"]
    assert account.cli("unpause").returncode == 0
    assert account.cli("pause").stdout == "Nothing is paused.\n"


def test_a_short_pause_does_not_replace_a_longer_one(account):
    deploy(account)
    account.cli("pause", "--for", "14d", "--reason", "change freeze")
    assert "change freeze" in account.cli("pause", "--for", "1h", "--mute").stderr
    freeze, quiet_hour = account.cli("pause").stdout.splitlines()
    assert freeze.endswith("change freeze") and quiet_hour.endswith("muted")


@pytest.mark.parametrize("name", ["shop-Data-1A2B3C4D5E6F", "*-Data-*"])
def test_pausing_a_nested_stack_holds_its_root_stack_and_mutes_nothing(account, name):
    deploy(account)
    shop = account.stack("shop").block(EXPIRED)
    account.stack("shop-Data-1A2B3C4D5E6F", root=shop)
    account.stack("other-Data-root")
    paused = account.cli("pause", name, "--for", "1h", "--mute")
    assert paused.stdout.startswith(f"Paused {name} (nested in shop) until") and "shop are not muted" in paused.stderr
    account.invoke(shop.announcement())
    assert account.reports()[0]["decision"]["hold"] == "paused" and account.receive("text")


def test_unpausing_a_nested_stack_leaves_a_pause_of_its_root(account):
    deploy(account)
    child = account.stack("shop-Data-1A2B3C4D5E6F", root=account.stack("shop"))
    for name in ("shop", child.name):
        account.cli("pause", name, "--for", "14d")
    result = account.cli("unpause", child.name)
    assert result.returncode == 1 and "still under the pause of shop until" in result.stdout


@pytest.mark.parametrize(
    ("pattern", "may_look", "status", "note"),
    [
        ("shpo", True, 0, "matches no stack"),
        ("prod-*", True, 0, "matches no stack"),
        ("sh*", True, 0, None),
        ("shpo", False, 0, None),
        ("prod-*", False, 0, None),
        ("shop-Data-1A2B3C4D5E6F", False, 1, "pause the root"),
    ],
)
def test_a_pause_that_may_protect_nothing_is_kept_with_a_note(account, pattern, may_look, status, note):
    deploy(account)
    account.stack("shop")

    def only_its_own_stack(request):
        if request.get("StackName") != "cfn-medic":
            raise Refusal("AccessDenied", status=403)
        return account.cloudformation.DescribeStacks(request)

    if not may_look:
        account.canned |= dict.fromkeys(["DescribeStacks", "ListStacks"], only_its_own_stack)
    result = account.cli("pause", pattern, "--for", "1h")
    *notes, _ = result.stderr.splitlines()
    assert result.returncode == status and [note in line for line in notes] == [True] * bool(note)
    assert account.cli("pause").stdout.startswith(f"{pattern} until")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("pause shop", "--for"),
        ("pause shop --for soon", "soon"),
        ("pause shop --for 0s", "0s"),
        ("pause shop --for 31d", "31 days"),
        ("pause shop --for 300000000000y", "300000000000y"),
        ("pause 'a b' --for 1h", "a b"),
        ("unpause 'pr-['", "pr-["),
        ("history --since yesterday", "yesterday"),
        ("pause --for 1h --deployment medic", "--deployment"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(account, arguments, named):
    deploy(account)
    result = account.cli(*shlex.split(arguments))
    assert result.returncode == 2 and named in result.stderr and not account.requests("PutItem")


def test_history_says_who_recovered_each_incident_and_how_fast(account):
    deploy(account)
    ours, theirs, left = (
        account.stack(name).block(fault) for name, fault in (("ours", EXPIRED), ("theirs", DENIED), ("left", DENIED))
    )
    began = account.invoke(SWEEP).log
    ours.enter("UPDATE_ROLLBACK_COMPLETE")
    theirs.enter("DELETE_COMPLETE")
    ended = account.invoke(SWEEP).log

    def page(log, minutes_ago, **more):
        at = int(time.time() - minutes_ago * 60) * 1000
        return {"events": [{"timestamp": at, "message": line} for line in ["START", *log.splitlines()]], **more}

    pages = {None: page(began, 30, nextToken="2"), "2": page(ended, 10)}
    account.canned["FilterLogEvents"] = lambda request: pages[request.get("nextToken")]
    history = json.loads(account.cli("history", "--json").stdout)
    fields = ("cause", "attempts", "recovered_by", "minutes_to_recover")
    assert {incident["stack"]: [incident[field] for field in fields] for incident in history["incidents"]} == {
        "ours": ["credentials-expired", 1, "cfn-medic", 20],
        "theirs": ["permission-denied", 0, "person", 20],
        left.name: ["permission-denied", 0, None, None],
    }
    assert history["causes"]["permission-denied"]["incidents"] == 2
    assert account.cli("history").stdout.startswith("3 incidents since")


@pytest.mark.parametrize(("ending", "rescuer"), [("UPDATE_COMPLETE", "cfn-medic"), ("DELETE_COMPLETE", "person")])
def test_history_credits_a_continue_whose_end_was_never_seen(account, ending, rescuer):
    deploy(account)
    shop = account.stack("shop").block(EXPIRED)
    log = account.invoke(SWEEP).log
    shop.enter(ending)
    log += account.invoke(SWEEP).log
    events = [{"timestamp": 1, "message": line} for line in log.splitlines()]
    account.canned["FilterLogEvents"] = lambda _: {"events": events}
    (incident,) = json.loads(account.cli("history", "--json").stdout)["incidents"]
    assert (incident["attempts"], incident["recovered_by"]) == (1, rescuer)


@pytest.mark.parametrize("attributes", [{"format": {"N": "1"}, "revision": {"S": "1"}}, {}])
def test_damaged_pauses_hold_every_rollback_until_they_are_all_lifted(account, attributes):
    deploy(account)
    item = {"id": {"S": "pauses"}, "body": {"S": "{"}} | attributes
    moto("dynamodb").put_item(TableName=account.name, Item=item)
    account.stack("shop").block(EXPIRED)
    assert "cfn-medic unpause" in account.invoke(SWEEP).error and not account.requests("ContinueUpdateRollback")
    for words in (["unpause", "shop"], ["pause", "shop", "--for", "1h"], ["pause"]):
        result = account.cli(*words)
        assert result.returncode == 2 and "cfn-medic unpause, with no name" in result.stderr
    assert account.cli("unpause").returncode == 0
    assert account.invoke(SWEEP).error is None and account.requests("ContinueUpdateRollback")
