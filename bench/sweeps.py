"""Measures the sweep in a large account."""

import json
import sys
import time

from harness.account import SWEEP, Account, moto
from harness.function import Invocation, invoke
from harness.stacks import DENIED, EXPIRED, Fields
from targets import MB, MEDIC, target

STUCK = 500
ITEMS = 30_000
# CloudFormation's default quota of stacks in a region.
STILL_BROKEN = 2_000


def sweep(account: Account) -> Invocation:
    invocation = invoke(MEDIC, account.environment, SWEEP)
    if invocation.error:
        sys.exit(f"the sweep failed: {invocation.error}")
    return invocation


def many_stuck_stacks() -> None:
    print(f"{STUCK} stuck stacks, found by sweeps against AWS's rate limits")
    account = Account()
    account.enforce_rate_limits()
    for n in range(STUCK):
        account.stack(f"shop{n}").block(EXPIRED)
    times: list[float] = []

    def note_the_time(request: Fields) -> Fields:
        times.append(time.monotonic())
        return account.cloudformation.ContinueUpdateRollback(request)

    account.canned["ContinueUpdateRollback"] = note_the_time
    rates = []
    while (before := len(times)) < STUCK:
        sweep(account)
        made = times[before:]
        if not made:
            sys.exit(f"a sweep continued nothing, with {STUCK - before} stacks left")
        if len(made) > 1:
            rates.append((len(made) - 1) / (made[-1] - made[0]))
    calls = sum(name.startswith("cloudformation") for name, _ in account.calls)
    target(f"{min(rates):.2f} continues a second in the slowest of {len(rates)} sweeps, against 1.6", min(rates) >= 1.6)
    target(f"{account.throttled} of {calls} calls throttled, against 1%", account.throttled < calls / 100)


def large_ledger() -> None:
    """Measures a sweep's memory over a large ledger.

    Each item is a copy of one that the function wrote. Most are open cases of stacks that were just deleted.
    """
    print(f"One sweep over {ITEMS:,} ledger items, {STILL_BROKEN:,} of them for stacks that are still broken")
    account = Account()
    model = account.stack("model").block(DENIED)
    invoke(MEDIC, account.environment, model.announcement())
    item = json.dumps(
        moto("dynamodb").get_item(TableName=account.name, Key={"id": {"S": f"stack#{model.arn}"}})["Item"]
    )
    names = [f"a-service-with-a-name-of-ordinary-length-{n}" for n in range(ITEMS)]
    items = [json.loads(item.replace("stack/model/", f"stack/{name}/")) for name in names]
    positions = {each["id"]["S"]: position for position, each in enumerate(items)}
    account.cloudformation.stacks.clear()
    for name in names[:STILL_BROKEN]:
        account.stack(name).block(DENIED).began = model.began
    per_page = MB // len(item)

    # The ledger is faked here, because moto takes minutes to scan this many items.
    def scan(request: Fields) -> Fields:
        start = positions[request["ExclusiveStartKey"]["id"]["S"]] + 1 if "ExclusiveStartKey" in request else 0
        page = items[start : start + per_page]
        return {"Items": page} | ({"LastEvaluatedKey": {"id": page[-1]["id"]}} if start + per_page < ITEMS else {})

    def get_item(request: Fields) -> Fields:
        position = positions.get(request["Key"]["id"]["S"])
        return {} if position is None else {"Item": items[position]}

    account.canned = {"Scan": scan, "GetItem": get_item, "PutItem": lambda _: {}}
    memory = sweep(account).peak_bytes / MB
    if len(account.requests("Scan")) * per_page < ITEMS:
        sys.exit("the ledger was not read to its end")
    target(f"{memory:.1f} MB, against 64", memory < 64)
