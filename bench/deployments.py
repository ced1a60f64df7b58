"""Measures what following running deployments takes of CloudFormation's rate limits, which those deployments share."""

import signal
import sys
import time
from bisect import bisect_left

from harness.account import Account
from harness.services import Services
from harness.stacks import NESTED
from sweeps import sweep
from targets import target

RUNNING = 100
FOLLOWED = 30
AT_REST = 200
# The third task of a service is taken to have crashed this many seconds after the deployment began.
CRASHED_AFTER = 180
BETWEEN_SWEEPS = 120


def start_deployments(account: Account, count: int, minutes_ago: float) -> Services:
    """Each deployment waits for an ECS service that is slow to start. Every fifth service is in a nested stack."""
    services = Services(account)
    for n in range(count):
        stack = account.stack(f"shop{n}").begin(minutes_ago=minutes_ago)
        if n % 5 == 0:
            child = account.stack(f"shop{n}-Web", stack)
            stack.log("Web", NESTED, "UPDATE_IN_PROGRESS", PhysicalResourceId=child.arn)
            child.enter("UPDATE_IN_PROGRESS", "User Initiated")
            stack = child
        services.roll_out(stack, crashed=1)
    return services


def most_calls_within(seconds: float, times: list[float]) -> int:
    times = sorted(times)
    return max(bisect_left(times, start + seconds) - first for first, start in enumerate(times))


def sweep_over_running_deployments() -> None:
    print(f"Sweeps over {RUNNING} running deployments, against AWS's rate limits")
    account = Account()
    account.enforce_rate_limits()
    services = start_deployments(account, RUNNING, minutes_ago=2)
    sweep(account)
    services.crashed["shop50-Web"] = 3
    account.call_times.clear()
    began = time.monotonic()
    sweep(account)
    took = time.monotonic() - began
    if [(report["stack"]["name"], report["doomed"]) for report in account.reports()] != [("shop50", True)]:
        sys.exit("the sweeps did not report the doomed deployment, and no other")

    reads = {name for _, name in account.call_times if name.startswith("cloudformation")}
    busiest = max(sum(name == read for _, name in account.call_times) for read in reads)
    # AWS allows 10 of each read a second, after a burst of one second's worth.
    rate = (busiest - 5) / took
    target(f"{rate:.1f} of the busiest read a second after a burst of 5, against 5", rate <= 5)
    target(f"{account.throttled} calls throttled, against 0", account.throttled == 0)
    latest = CRASHED_AFTER + BETWEEN_SWEEPS + took
    target(f"a sweep takes {took:.0f} s, so the report comes by {latest / 60:.1f} minutes, against 6", latest <= 360)

    for stack in account.cloudformation.stacks:
        stack.enter("UPDATE_COMPLETE")
    for _ in range(3):
        account.call_times.clear()
        sweep(account)
    calls = [name for _, name in account.call_times if name.startswith("cloudformation")]
    target(f"the third sweep after they end calls {calls[:3]}", calls == ["cloudformation:ListStacks"])


def watchers() -> None:
    print(f"The command line, following {FOLLOWED} deployments until it has looked at each twice")
    for command in (["watch", "shop*"], ["run", "--", "cat"]):
        account = Account()
        # They begin in the future, so that `run` takes them for its own.
        start_deployments(account, FOLLOWED, minutes_ago=-0.1)
        process = account.start(*command)
        for looks in range(1, 2 * FOLLOWED + 1):
            account.wait_for("DescribeServices", looks)
        process.send_signal(signal.SIGINT)
        process.communicate()
        rate = most_calls_within(5, [moment for moment, _ in account.call_times]) / 5
        target(f"{command[0]}: {rate:.1f} calls a second in its busiest 5 seconds, against 2", rate <= 2)


def waiting_for_many_stacks() -> None:
    print(f"diagnose --wait over {AT_REST} stacks, against AWS's rate limits")
    names = [f"shop{n}" for n in range(AT_REST)]
    for form, arguments in (("a pattern", ["shop*"]), ("their names", names)):
        account = Account()
        account.enforce_rate_limits()
        for name in names:
            account.stack(name).enter("UPDATE_COMPLETE")
        began = time.monotonic()
        output = account.start("diagnose", *arguments, "--wait").communicate()[0]
        took = time.monotonic() - began
        if f"No failure was found in {AT_REST} stacks" not in output:
            sys.exit("diagnose did not read every stack")
        target(f"given {form}: {took:.1f} s, against 45", took < 45)
