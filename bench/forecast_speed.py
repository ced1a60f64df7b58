"""Measures how long `check` takes for the largest change set, against CloudFormation's rate limits."""

import json
import subprocess
import time
from collections import Counter

from cfnlint.schema import PROVIDER_SCHEMA_MANAGER
from harness.account import TARGET, Account
from harness.change_sets import ChangeSets, change, modify, resource, schema_of
from harness.stacks import Fields
from targets import target

RESOURCES, TYPES, EXPORTS = 500, 40, 20


def named_types() -> dict[str, str]:
    """Returns some types that are identified by one name and have tags, each with the property for that name."""
    found = {}
    for resource_type in sorted(PROVIDER_SCHEMA_MANAGER.get_resource_types("us-east-1")):
        schema = schema_of(resource_type)
        paths = schema.get("primaryIdentifier", [])
        is_named = len(paths) == 1 and paths[0] in schema.get("createOnlyProperties", [])
        if is_named and paths[0] not in schema.get("readOnlyProperties", []) and "Tags" in schema["properties"]:
            found[resource_type] = paths[0].removeprefix("/properties/")
        if len(found) == TYPES:
            break
    return found


def check_the_largest(other_stacks: int) -> None:
    """Half of the changes add a named resource, and half tag one. So every change needs a look-up."""
    account = Account()
    fake, shop, types = ChangeSets(account), account.stack("shop"), list(named_types().items())
    before: Fields = {}
    after: Fields = {}
    changes = []
    for n in range(RESOURCES):
        (resource_type, name_property), logical_id = types[n % TYPES], f"Item{n}"
        name = {name_property: f"item-{n:03}"}
        after[logical_id] = resource(resource_type, **name, Tags=[{"Key": "team", "Value": "shop"}])
        if n < RESOURCES // 2:
            changes.append(change("Add", logical_id, resource_type))
        else:
            before[logical_id] = resource(resource_type, **name)
            changes.append(modify(logical_id, resource_type, "Tags", PhysicalResourceId=f"item-{n:03}"))
    for n in range(other_stacks):
        account.stack(f"other-{n}").log(
            "Old", types[0][0], "CREATE_COMPLETE", PhysicalResourceId=f"item-{n:03}" if n == 0 else f"old-{n}"
        )
    for n in range(EXPORTS):
        fake.export(shop, f"export-{n}", "x", "other-0")
    fake.propose(shop, {"Resources": before}, {"Resources": after}, *changes)
    account.enforce_rate_limits()

    started = time.monotonic()
    command = [str(TARGET / "debug/cfn-medic"), "check", "shop", "--change-set", "next", "--json"]
    result = json.loads(subprocess.run(command, env=account.environment, capture_output=True).stdout)
    seconds = time.monotonic() - started

    problems = Counter(finding["code"] for finding in result["findings"] if finding["level"] == "problem")
    schemas = Counter(request["TypeName"] for request in account.requests("DescribeType"))
    print(f"  beside {other_stacks} other stacks: {len(account.calls)} calls, {account.throttled} throttled")
    target(f"{seconds:.0f} s, against 30", seconds < 30 and problems == {"name-taken": 1, "export-in-use": EXPORTS})
    target(f"{schemas.total()} reads of {len(schemas)} schemas", schemas.total() == len(schemas) == TYPES)


def large_change_sets() -> None:
    print(f"A change set of {RESOURCES} resources of {TYPES} types, which also removes {EXPORTS} exports")
    for other_stacks in (70, 1000):
        check_the_largest(other_stacks)
