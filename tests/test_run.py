"""Tests `run`: that the command is left as it is, and that only its own failure is explained."""

import os
import signal
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from harness.services import Services
from harness.stacks import ACCOUNT, DENIED, INVALID, REGION, Refusal
from harness.terminal import CLI, Terminal

NO_OPERATION = f"saw no CloudFormation operation in account {ACCOUNT}, region {REGION}"
FAILED_LOG = "Shop | 0/9 | 09:00:05 | CREATE_FAILED | AWS::SQS::Queue | Jobs jobs already exists"
# This prints the number of each signal that it gets, and ends when it reads a line.
PRINTS_SIGNALS = """
import os, select, signal
for number in (1, 2, 15):
    signal.signal(number, lambda number, _: os.write(1, b"got %d\\n" % number))
os.write(1, b"ready\\n")
while not select.select([0], [], [], 0.05)[0]:
    pass
exit(9)
"""


def deploy(account, happens, *flags, prints="deploying", status=7):
    """Runs a command that waits while `happens` is called, and returns its exit status and standard error."""
    run = account.start("run", *flags, "--", "sh", "-c", f"echo '{prints}'; read line; exit {status}")
    assert run.stdout.readline() == f"{prints}\n"
    happens()
    output, errors = run.communicate("\n")
    assert (run.returncode, output) == (status, "")
    return errors


def fail(stack):
    stack.begin().fail([INVALID], "UPDATE_ROLLBACK_IN_PROGRESS")
    stack.enter("UPDATE_ROLLBACK_COMPLETE")


@pytest.fixture(autouse=True)
def earlier(account):
    """This stack failed before the command started, and must never be blamed."""
    return account.stack("earlier").block(DENIED)


def test_this_runs_failure_is_explained_and_added_to_the_jobs_summary(account, tmp_path):
    (summary := tmp_path / "summary").write_text("Built.\n")
    account.environment["GITHUB_STEP_SUMMARY"] = str(summary)
    errors = deploy(account, lambda: fail(account.stack("shop")), "--markdown")
    assert INVALID[2] in errors and "earlier" not in errors
    assert summary.read_text().startswith("Built.\n") and "**Why the update failed**" in summary.read_text()


@pytest.mark.parametrize(("flags", "prints"), [(["--stacks", "sh*"], "deploying"), ([], "shop: deploying")])
def test_someone_elses_failure_is_left_out_if_the_pattern_or_the_output_names_ours(account, flags, prints):
    errors = deploy(account, lambda: [fail(account.stack(name)) for name in ("shop", "theirs")], *flags, prints=prints)
    assert "shop was rolled back" in errors and "theirs" not in errors


def test_an_operation_that_was_already_running_is_not_this_runs(account):
    theirs = Services(account).roll_out(account.stack("theirs").begin(minutes_ago=5))
    errors = deploy(account, lambda: account.wait_for("ListStacks", 2), "--stacks", "*", "--cancel-doomed")
    assert "saw no CloudFormation operation" in errors and theirs.status == "UPDATE_IN_PROGRESS"


def test_an_operation_is_noticed_although_this_machines_clock_is_ahead(account):
    def fail_in_the_past():
        account.wait_for("ListStacks")
        account.wait_for("ListStacks", 2)
        stack = account.stack("shop").begin(minutes_ago=5)
        account.wait_for("DescribeStackEvents")
        stack.fail([INVALID], "UPDATE_ROLLBACK_IN_PROGRESS")
        stack.enter("UPDATE_ROLLBACK_COMPLETE")

    assert "shop was rolled back" in deploy(account, fail_in_the_past)


def test_a_rollback_that_ends_soon_after_the_command_is_waited_for(account):
    shop = account.stack("shop")

    def describe(request):
        if len(account.requests("DescribeStacks")) == 3:
            shop.fail([DENIED], "UPDATE_ROLLBACK_FAILED")
        return account.cloudformation.DescribeStacks(request)

    account.canned["DescribeStacks"] = describe
    assert "shop cannot roll back" in deploy(
        account, lambda: shop.begin().fail([INVALID], "UPDATE_ROLLBACK_IN_PROGRESS")
    )


def test_only_a_change_set_that_failed_in_this_run_is_explained(account):
    shop, old = account.stack("shop", minutes_ago=60), account.stack("old", minutes_ago=60)
    old.propose("FAILED", "Transform Old failed")

    def propose():
        shop.propose("FAILED", "Transform Macro failed")["CreationTime"] = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"

    errors = deploy(account, propose)
    assert "Transform Macro failed" in errors and "Transform Old" not in errors


@pytest.mark.parametrize("status", [0, 1])
def test_it_says_where_it_looked_if_it_saw_no_operation(account, status):
    errors = deploy(account, lambda: None, status=status)
    assert NO_OPERATION in errors and "earlier" not in errors


def test_an_account_with_no_stacks_is_still_named(account):
    account.cloudformation.stacks.clear()
    account.canned["GetCallerIdentity"] = lambda _: {"Account": ACCOUNT}
    assert NO_OPERATION in deploy(account, lambda: None)


@pytest.mark.parametrize("trouble", ["denied", "no region", "a bad setting"])
def test_trouble_of_its_own_changes_nothing_and_the_output_is_still_diagnosed(account, trouble):
    def refuse(_):
        raise Refusal("AccessDenied", status=403)

    account.canned["ListStacks"] = refuse
    if trouble == "no region":
        del account.environment["AWS_REGION"], account.environment["AWS_DEFAULT_REGION"]
    if trouble == "a bad setting":
        account.environment["MEDIC_MODE"] = "sometimes"
    account.environment["GITHUB_STEP_SUMMARY"] = "/no/such/folder/summary"
    worked = account.cli("run", "--", "cat", stdin="y\n")
    failed = account.cli("run", "--markdown", "--", "sh", "-c", f"echo '{FAILED_LOG}' >&2; exit 3")
    assert (worked.returncode, worked.stdout, failed.returncode, failed.stdout) == (0, "y\n", 3, "")
    assert "already-exists" in failed.stderr and "saw no CloudFormation" not in failed.stderr


def test_a_doomed_update_is_announced_and_cancelled_only_with_a_pattern(account):
    assert account.cli("run", "--cancel-doomed", "--", "true").returncode == 2
    services = Services(account)

    def doom():
        for name in ("shop", "theirs"):
            services.roll_out(account.stack(name).begin())
        account.wait_for("CancelUpdateStack")

    errors = deploy(account, doom, "--stacks", "shop", "--cancel-doomed")
    assert [request["StackName"].split("/")[1] for request in account.requests("CancelUpdateStack")] == ["shop"]
    assert "shop has a doomed update" in errors and "shop was rolled back: Web is unhealthy" in errors


def test_any_bytes_pass_unchanged_and_two_streams_into_one_pipe_keep_their_order(account):
    script = "import os\nfor n in range(20000): os.write(1 + n % 2, b'%d\\xff\\r' % n)"
    command = [CLI, "run", "--", sys.executable, "-c", script]
    run = subprocess.run(command, env=account.environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert run.returncode == 0 and run.stdout.startswith(b"".join(b"%d\xff\r" % n for n in range(20000)))


def test_a_process_that_the_command_leaves_running_is_not_waited_for(account):
    result = account.cli("run", "--", "sh", "-c", "sleep 100 & echo $!")
    os.kill(int(result.stdout), signal.SIGKILL)
    assert result.returncode == 0


def test_a_reader_that_goes_away_stops_the_command_as_it_would_have(account):
    run = account.start("run", "--", "yes")
    run.stdout.close()
    assert run.wait(timeout=30) == 128 + signal.SIGPIPE


@pytest.mark.parametrize(("command", "status"), [("no-such-program", 127), ("/dev/null", 126)])
def test_a_command_that_cannot_start_gives_a_shells_status(account, command, status):
    result = account.cli("run", "--", command)
    assert result.returncode == status and f"cannot run {command}" in result.stderr


def test_each_signal_is_passed_on_and_a_stopped_command_is_not_diagnosed(account):
    run = account.start("run", "--", sys.executable, "-c", PRINTS_SIGNALS)
    assert run.stdout.readline() == "ready\n"
    for number in (1, 2, 15):
        run.send_signal(number)
        assert run.stdout.readline() == f"got {number}\n"
    assert (run.communicate("\n"), run.returncode) == (("", ""), 9)


def test_on_a_terminal_the_command_has_the_terminal_and_gets_ctrl_c_once(account):
    script = f"import os\nassert all(map(os.isatty, (0, 1, 2))){PRINTS_SIGNALS}"
    terminal = Terminal(account, "run", "--", sys.executable, "-c", script)
    terminal.answer("ready", "\x03")
    terminal.until("got 2")
    terminal.process.send_signal(15)
    terminal.answer("got 15", "\n")
    assert (terminal.process.wait(), terminal.screen.count(b"got 2")) == (9, 1)


def test_ctrl_c_that_ends_the_command_ends_cfn_medic_in_the_same_way(account):
    terminal = Terminal(account, "run", "--", "sh", "-c", "echo ready; exec sleep 100")
    terminal.answer("ready", "\x03")
    assert terminal.process.wait() == -signal.SIGINT


def test_a_failure_from_before_is_not_blamed_although_its_stack_changes(account):
    """The command deletes one failed stack, and updates the root of another. A third is someone else's create."""
    failed, root = account.stack("failed").begin("CREATE_IN_PROGRESS", 50), account.stack("root", minutes_ago=100)
    failed.fail([INVALID], "ROLLBACK_IN_PROGRESS")
    failed.enter("ROLLBACK_COMPLETE")
    account.stack("root-Data", root, minutes_ago=100).block(DENIED)
    theirs = account.stack("theirs").begin("CREATE_IN_PROGRESS", 5)

    def change_each():
        account.wait_for("ListStacks")
        failed.begin("DELETE_IN_PROGRESS")
        root.begin().enter("UPDATE_COMPLETE")
        theirs.began = theirs.clock = datetime.now(UTC)
        theirs.fail([INVALID], "ROLLBACK_IN_PROGRESS")
        account.wait_for("DescribeStackEvents")
        failed.enter("DELETE_COMPLETE")
        theirs.enter("ROLLBACK_COMPLETE")

    assert deploy(account, change_each).strip() == "The command failed, and cfn-medic found no failed deployment."


def test_a_failure_in_the_output_comes_before_that_of_a_stack_that_it_does_not_name(account):
    errors = deploy(account, lambda: fail(account.stack("theirs")), prints=FAILED_LOG)
    assert errors.index("already-exists") < errors.index("theirs was rolled back") < errors.index("--stacks")


def test_nothing_is_lost_in_a_non_blocking_pipe_whose_reader_is_slow(account):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    command = [CLI, "run", "--", sys.executable, "-c", f"print('x' * 1_000_000); print('{FAILED_LOG}'); exit(1)"]
    run = subprocess.Popen(command, env=account.environment, stdout=writer, stderr=writer)
    os.close(writer)
    account.wait_for("ListStacks")
    with open(reader) as output:
        assert (len(output.readline()), "already-exists" in output.read(), run.wait()) == (1_000_001, True, 1)


def test_the_status_is_kept_even_if_the_parent_ignores_its_children(account):
    def ignore_children():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    assert (
        subprocess.run([CLI, "run", "--", "true"], env=account.environment, preexec_fn=ignore_children).returncode == 0
    )
