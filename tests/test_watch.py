"""Tests `watch`, in a pipe and on a terminal."""

import json
from datetime import timedelta

import pytest
from harness.services import Services
from harness.stacks import INVALID, NESTED, Refusal
from harness.terminal import Terminal

DATABASE = ("Database", "AWS::RDS::DBInstance")


@pytest.fixture
def shop(account):
    """An update that waits for a database in a nested stack. The last update of that database took 250 seconds."""
    shop = account.stack("shop", minutes_ago=600)
    data = account.stack("shop-Data", root=shop)
    data.enter("UPDATE_IN_PROGRESS", "User Initiated")
    data.log(*DATABASE, "UPDATE_IN_PROGRESS")
    shop.clock += timedelta(seconds=250)
    data.log(*DATABASE, "UPDATE_COMPLETE")
    # These push the last update off the first page of events.
    for n in range(120):
        data.log(f"Queue{n}", "AWS::SQS::Queue", "UPDATE_COMPLETE")
    data.enter("UPDATE_COMPLETE")
    shop.begin(minutes_ago=2)
    shop.log("Done", "AWS::SQS::Queue", "UPDATE_COMPLETE")
    shop.log("Data", NESTED, "UPDATE_IN_PROGRESS", PhysicalResourceId=data.arn)
    data.enter("UPDATE_IN_PROGRESS", "User Initiated")
    data.log(*DATABASE, "UPDATE_IN_PROGRESS")
    return shop


def test_a_pipe_gets_one_line_for_each_change_and_then_the_diagnosis(account, shop):
    watch = account.start("watch", "shop")
    lines = [watch.stdout.readline() for _ in range(2)]
    shop.log(*INVALID[:2], "UPDATE_IN_PROGRESS")
    shop.log(*INVALID[:2], "UPDATE_IN_PROGRESS", "Resource creation Initiated")
    shop.fail([INVALID], "UPDATE_ROLLBACK_IN_PROGRESS")
    lines += [watch.stdout.readline() for _ in range(3)]
    shop.enter("UPDATE_ROLLBACK_COMPLETE")
    lines.append(watch.stdout.readline())
    assert [line.strip().partition(" UTC  ")[2] for line in lines] == [
        "shop  UPDATE_IN_PROGRESS",
        "shop > Data > Database (AWS::RDS::DBInstance)  UPDATE_IN_PROGRESS, last time 4m10s",
        "shop > Api (AWS::Lambda::Function)  UPDATE_IN_PROGRESS",
        f"shop > Api (AWS::Lambda::Function)  UPDATE_FAILED: {INVALID[2]}",
        "shop  UPDATE_ROLLBACK_IN_PROGRESS",
        "shop  UPDATE_ROLLBACK_COMPLETE",
    ]
    rest = watch.stdout.read()
    assert watch.wait() == 1 and "Why the update failed" in rest and "\x1b" not in rest


def test_a_pattern_takes_in_stacks_that_start_later_and_json_has_standard_output_to_itself(account):
    first, second = account.stack("Prod-A").begin(), account.stack("Prod-B")
    account.stack("Dev-C").begin()
    watch = account.start("watch", "Prod-*", "--json")
    assert "Prod-A  UPDATE_IN_PROGRESS" in watch.stderr.readline()
    second.begin()
    assert "Prod-B  UPDATE_IN_PROGRESS" in watch.stderr.readline()
    first.enter("UPDATE_COMPLETE")
    second.fail([INVALID], "UPDATE_ROLLBACK_IN_PROGRESS")
    second.enter("UPDATE_ROLLBACK_COMPLETE")
    reports = json.loads(watch.communicate()[0])
    assert (watch.returncode, [report["stack"]["name"] for report in reports]) == (1, ["Prod-B"])


def test_a_delete_that_succeeds_exits_0_although_the_name_is_gone(account):
    shop = account.stack("shop").begin("DELETE_IN_PROGRESS")
    watch = account.start("watch", "shop")
    watch.stdout.readline()
    shop.enter("DELETE_COMPLETE")
    assert "DELETE_COMPLETE" in watch.communicate()[0] and watch.returncode == 0


def test_with_nothing_running_it_only_diagnoses(account):
    account.stack("shop").block(INVALID)
    result = account.cli("watch", "shop")
    assert result.returncode == 1 and result.stdout.startswith("No operation is running.")
    assert account.cli("watch", "absent").returncode == 2


def test_events_that_cannot_be_read_are_noted_once_and_the_status_is_still_followed(account):
    shop = account.stack("shop").begin()

    def refuse(_):
        raise Refusal("AccessDenied", status=403)

    account.canned["DescribeStackEvents"] = refuse
    watch = account.start("watch", "shop")
    account.wait_for("DescribeStackEvents", 2)
    shop.enter("UPDATE_COMPLETE")
    output = watch.communicate()[0]
    assert (output.count("could not be read"), watch.returncode) == (1, 2) and "shop  UPDATE_COMPLETE" in output


def test_after_a_cancel_the_diagnosis_gives_the_doom_as_the_cause(account):
    Services(account).roll_out(account.stack("shop").begin(minutes_ago=2))
    result = account.cli("watch", "shop", "--cancel-doomed", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, len(account.requests("CancelUpdateStack"))) == (1, 1)
    assert (report["cause"], report["root"]["logical_id"]) == ("deployment-unhealthy", "Web")


@pytest.mark.parametrize("case", ["a create", "a rollback", "a StackSet's", "a new update"])
def test_nothing_but_the_doomed_update_of_ones_own_stack_is_cancelled(account, case):
    services, name = Services(account), "StackSet-shop" if case == "a StackSet's" else "shop"
    stack = account.stack(name).begin("CREATE_IN_PROGRESS" if case == "a create" else "UPDATE_IN_PROGRESS", 2)
    if case == "a rollback":
        stack.enter("UPDATE_ROLLBACK_IN_PROGRESS")
    services.roll_out(stack)
    watch = account.start("watch", name, "--cancel-doomed")
    if case == "a new update":
        account.wait_for("DescribeTasks")
        stack.enter("UPDATE_COMPLETE")
        stack.begin()
    assert any("has a doomed" in line for line in watch.stdout)
    account.wait_for("DescribeStackEvents", 2)
    stack.enter("UPDATE_COMPLETE")
    watch.communicate()
    assert not account.requests("CancelUpdateStack")


@pytest.mark.parametrize("width", [52, 160])
def test_a_terminal_shows_one_tree_that_fits_and_ctrl_c_changes_nothing(account, shop, width):
    terminal = Terminal(account, "watch", "shop", width=width)
    terminal.until("last time 4m10s", count=4)
    tree = terminal.lines()[-3:]
    assert [line.split()[:2] for line in tree[:2]] == [["shop", "UPDATE_IN_PROGRESS"], ["└─", "Data"]]
    assert "└─ Database" in tree[2] and "updating 2m" in tree[2] and ("DBInstance" in tree[2]) == (width > 80)
    shop.log(*INVALID[:2], "UPDATE_FAILED", INVALID[2])
    terminal.answer("UPDATE_FAILED", "\x03")
    terminal.until("stopped watching")
    assert terminal.process.wait() == 2 and not any("└─" in line for line in terminal.lines())
    assert {name for name, _ in account.calls} == {
        "cloudformation:DescribeStacks",
        "cloudformation:DescribeStackEvents",
    }


@pytest.mark.parametrize(("keys", "cancels"), [("y\n", 1), ("\n", 0)])
def test_a_terminal_shows_the_containers_log_and_offers_the_cancel_once(account, keys, cancels):
    stack = Services(account).roll_out(account.stack("shop").begin(minutes_ago=2))
    terminal = Terminal(account, "watch", "shop")
    terminal.answer("Cancel the update of shop? [y/N]", keys)
    assert b"DATABASE_URL" in terminal.screen
    if not cancels:
        account.wait_for("DescribeStackEvents", 4)
        stack.enter("UPDATE_COMPLETE")
    terminal.until("was rolled back" if cancels else "is healthy")
    assert (terminal.process.wait(), len(account.requests("CancelUpdateStack"))) == (cancels, cancels)
    assert not [line for line in terminal.lines() if "DOOMED after" in line or "[y/N]" in line]


def test_the_offer_is_withdrawn_when_the_deployment_recovers(account):
    services = Services(account)
    stack = services.roll_out(account.stack("shop").begin(minutes_ago=2))
    terminal = Terminal(account, "watch", "shop")
    terminal.until("[y/N]")
    services.running["shop"] = 1
    terminal.until("updating 2m", count=terminal.screen.count(b"updating 2m") + 2)
    terminal.answer("", "y\n")
    account.wait_for("DescribeStackEvents", len(account.requests("DescribeStackEvents")) + 2)
    stack.enter("UPDATE_COMPLETE")
    terminal.until("is healthy")
    assert not account.requests("CancelUpdateStack")


def test_a_refused_look_for_doom_is_announced_once(account):
    stack = Services(account).roll_out(account.stack("shop").begin(minutes_ago=2))
    del account.canned["DescribeServices"]
    watch = account.start("watch", "shop")
    assert any("cannot tell whether Web is doomed: DescribeServices failed" in line for line in watch.stdout)
    stack.enter("UPDATE_COMPLETE")
    assert "cannot tell" not in watch.stdout.read() and watch.wait() == 0


def test_an_operation_that_begins_between_two_looks_is_shown_and_not_cancelled(account):
    services, stack = Services(account), account.stack("shop").begin(minutes_ago=2)
    watch = account.start("watch", "shop", "--cancel-doomed")
    watch.stdout.readline()
    stack.enter("UPDATE_COMPLETE")
    services.roll_out(stack.begin())
    assert [watch.stdout.readline().split()[-1] for _ in range(2)] == ["UPDATE_COMPLETE", "UPDATE_IN_PROGRESS"]
    assert any("has a doomed" in line for line in watch.stdout)
    account.wait_for("DescribeStackEvents", len(account.requests("DescribeStackEvents")) + 1)
    stack.enter("UPDATE_COMPLETE")
    watch.communicate()
    assert not account.requests("CancelUpdateStack")


def test_a_cancel_is_not_blamed_on_a_doom_that_the_update_got_past(account):
    stack = Services(account).roll_out(account.stack("shop").begin(minutes_ago=2))
    watch = account.start("watch", "shop", "--json")
    assert any("has a doomed" in line for line in watch.stderr)
    stack.log("Web", "AWS::ECS::Service", "UPDATE_COMPLETE")
    assert any("UPDATE_COMPLETE" in line for line in watch.stderr)
    account.cloudformation.CancelUpdateStack({"StackName": "shop"})
    assert json.loads(watch.communicate()[0])["cause"] == "user-cancelled"


def test_what_was_typed_before_the_offer_does_not_answer_it(account):
    stack = Services(account).roll_out(account.stack("shop").begin(minutes_ago=2))
    terminal = Terminal(account, "watch", "shop")
    terminal.answer("", "y\n")
    terminal.until("[y/N]")
    account.wait_for("DescribeStackEvents", len(account.requests("DescribeStackEvents")) + 2)
    stack.enter("UPDATE_COMPLETE")
    terminal.until("is healthy")
    assert not account.requests("CancelUpdateStack")
