"""Measures the release build beside a boto3 function, and fails if it misses a target. Linux only."""

import ssl
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import trustme
from botocore.httpsession import get_cert_path
from deployments import sweep_over_running_deployments, waiting_for_many_stacks, watchers
from forecast_speed import large_change_sets
from harness.account import SWEEP, Account
from harness.function import Invocation, invoke
from harness.stacks import DENIED, INVALID, Stack
from long_logs import large_logs
from source_speed import finding_the_line
from sweeps import large_ledger, many_stuck_stacks
from targets import MB, MEDIC, misses, target

BOTO3 = [sys.executable, "-m", "awslambdaric", "baseline.handler"]
# A cold start is so short that the median of fewer runs is mostly noise.
RUNS = 45
# At 5 reads a second, the largest tree takes longer than the deployed function's timeout.
TIMEOUT_SECONDS = 180


def alert(command: list[str], account: Account, stack: Stack) -> Invocation:
    environment = account.environment | {"PYTHONPATH": str(Path(__file__).parent)}
    invocation = invoke(command, environment, stack.announcement(), TIMEOUT_SECONDS)
    account.web.stop()
    if invocation.error or len(account.receive("text")) != 1:
        sys.exit(f"{command[-1]} sent no alert: {invocation.error}\n{invocation.log}")
    return invocation


def summarize(name: str, runs: list[Invocation]) -> tuple[float, float]:
    times = [run.cpu_seconds * 1000 for run in runs]
    cpu, memory = median(times), median(run.peak_bytes for run in runs) / MB
    print(f"  {name}: {cpu:.1f} ms CPU ({min(times):.1f} to {max(times):.1f}), {memory:.1f} MB peak")
    return cpu, memory


def cold_start(new_account: Callable[[], Account]) -> None:
    print(f"Process start through the first alert, over TLS, median of {RUNS}")

    def run(command: list[str]) -> Invocation:
        account = new_account()
        return alert(command, account, account.stack("shop").block(DENIED))

    # The first pair only warms the disk cache and Python's bytecode.
    pairs = [(run(MEDIC), run(BOTO3)) for _ in range(RUNS + 1)][1:]
    our_cpu, our_memory = summarize("cfn-medic", [pair[0] for pair in pairs])
    their_cpu, their_memory = summarize("boto3", [pair[1] for pair in pairs])
    target(f"{their_cpu / our_cpu:.1f} times less CPU, against 15", their_cpu >= 15 * our_cpu)
    target(f"{their_memory / our_memory:.1f} times less memory, against 3", their_memory >= 3 * our_memory)


def cold_start_over_tls(directory: Path) -> None:
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    # Each function loads the root certificates that it would load for AWS, plus the loopback server's.
    system_roots = ssl.get_default_verify_paths().cafile
    bundles = {"SSL_CERT_FILE": Path(system_roots), "AWS_CA_BUNDLE": Path(get_cert_path(True))}
    for name, roots in bundles.items():
        (directory / name).write_bytes(roots.read_bytes() + authority.cert_pem.bytes())

    def new_account() -> Account:
        account = Account(context)
        account.environment |= {name: str(directory / name) for name in bundles}
        return account

    cold_start(new_account)


def large_tree(events: int, account: Account) -> Invocation:
    """Runs one incident in a root stack with ten nested stacks, all of which block the rollback."""
    root = account.stack("shop", minutes_ago=5)
    root.enter("UPDATE_IN_PROGRESS", "User Initiated")
    root.fail([INVALID], "UPDATE_ROLLBACK_IN_PROGRESS")
    children = [account.stack(f"shop-Part{n}", root) for n in range(10)]
    for child in children:
        child.enter("UPDATE_ROLLBACK_IN_PROGRESS")
        for n in range(events // len(children)):
            child.log(f"Queue{n // 20}", "AWS::SQS::Queue", "UPDATE_COMPLETE" if n % 2 else "UPDATE_IN_PROGRESS")
        child.fail([DENIED], "UPDATE_ROLLBACK_FAILED")
    root.fail([child.pointer() for child in children], "UPDATE_ROLLBACK_FAILED")
    invocation = alert(MEDIC, account, root)
    if account.reports()[0]["decision"]["hold"] != "not-transient":
        sys.exit("the tree was not read to its end")
    return invocation


def growth() -> None:
    print("One incident in a tree of 11 stacks, median of 3")

    def three_at_once(events: int) -> list[Invocation]:
        """The runs can share the CPU, because they mostly wait for the rate limiter."""
        with ThreadPoolExecutor(3) as pool:
            return list(pool.map(large_tree, [events] * 3, [Account() for _ in range(3)]))

    small, _ = summarize("5,000 events", three_at_once(5_000))
    large, memory = summarize("50,000 events", three_at_once(50_000))
    target(f"{large / small:.1f} times the CPU, against 12", large <= 12 * small)
    target(f"{memory:.1f} MB, against 64", memory < 64)


def calls() -> None:
    print("AWS calls")
    account = Account()
    event = account.stack("shop").block(INVALID).announcement()
    # An incident reads the stack, its events and the failed type's schema.
    for name, payload, reads in (("a flat stack's incident", event, 3), ("a quiet sweep", SWEEP, 1)):
        account.calls.clear()
        invoke(MEDIC, account.environment, payload)
        counts = Counter(action for action, _ in account.calls)
        made = sum(count for action, count in counts.items() if action.startswith("cloudformation"))
        target(f"{name}, {dict(counts)}", made == reads)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        cold_start_over_tls(Path(scratch))
    growth()
    calls()
    large_ledger()
    many_stuck_stacks()
    sweep_over_running_deployments()
    watchers()
    waiting_for_many_stacks()
    large_change_sets()
    large_logs()
    finding_the_line()
    sys.exit(bool(misses))
