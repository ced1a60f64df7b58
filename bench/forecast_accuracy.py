"""Runs `check` on change sets that AWS executed with success, as LocalStack's tests recorded them.

It takes the folder of LocalStack's CloudFormation tests. docs/figures.md says how to run it.
"""

import ast
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.account import Account
from harness.change_sets import ChangeSets
from harness.stacks import ACCOUNT, REGION, Fields

FORECASTS = {"name-taken", "fixed-name", "export-missing", "export-in-use", "index-changes", "stack-policy", "refused"}
EMPTY: Fields = {"Resources": {}}


def literal(node: ast.expr, known: dict[str, Any]) -> Any:
    """Evaluates the literals that a test builds its templates from. It runs none of the test's code."""
    match node:
        case ast.Name(id=name):
            return known[name]
        case ast.Dict(keys=keys, values=values):
            return {literal(k, known): literal(v, known) for k, v in zip(keys, values, strict=True) if k}
        case ast.List(elts=parts):
            return [literal(part, known) for part in parts]
        case ast.JoinedStr(values=parts):
            return "".join(str(literal(part, known)) for part in parts)
        case ast.FormattedValue(value=value):
            return literal(value, known)
        case ast.Call(func=ast.Name(id="short_uid" | "long_uid")):
            return f"uid{node.lineno}x"
    return ast.literal_eval(node)


def templates_of(test: ast.FunctionDef) -> list[Fields]:
    """Returns the two templates that the test deploys, with the names that its snapshot has in place of random ones."""
    known: dict[str, Any] = {}
    for statement in test.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                with suppress(KeyError, ValueError):
                    known[name] = literal(value, known)
    calls = [node for node in ast.walk(test) if isinstance(node, ast.Call)]
    (deploys,) = (call for call in calls if ast.unparse(call.func) == "capture_update_process")
    text = json.dumps([literal(argument, known) for argument in deploys.args[1:3]])
    for call in calls:
        if ast.unparse(call.func).lower().endswith(("regextransformer", "transform.regex")):
            with suppress(KeyError, ValueError):
                text = text.replace(*(literal(argument, known) for argument in call.args))
    first, second = json.loads(text)
    return [EMPTY, dict(first), dict(second)]


def recorded(folder: Path) -> Iterator[tuple[str, list[Fields], Fields]]:
    """Yields the name, the templates and the recording of each test whose create and update both succeeded."""
    for path in sorted(folder.rglob("*.snapshot.json")):
        module = ast.parse(path.with_name(path.name.replace(".snapshot.json", ".py")).read_text())
        tests = {node.name: node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)}
        text = path.read_text().replace("<partition>", "aws").replace("<region>", REGION).replace("1" * 12, ACCOUNT)
        for name, snapshot in json.loads(text.replace("<stack-name:1>", "shop")).items():
            recording = snapshot["recorded-content"]
            if recording.get("post-create-2-describe", {}).get("StackStatus") == "UPDATE_COMPLETE":
                try:
                    yield name, templates_of(tests[name.split("::")[-1]]), recording
                except (KeyError, ValueError):
                    print(f"left out, as its templates are not literals: {name}")


def check(before: Fields, after: Fields, change_set: Fields, stack_before: Fields) -> list[Fields]:
    account = Account()
    fake, shop = ChangeSets(account), account.stack("shop")
    shop.settings["Parameters"] = stack_before.get("Parameters", [])
    for output in stack_before.get("Outputs", []):
        if "ExportName" in output:
            fake.export(shop, output["ExportName"], output["OutputValue"])
    changes = [it["ResourceChange"] for it in change_set["Changes"]]
    for change in changes:
        if physical_id := change.get("PhysicalResourceId"):
            shop.log(
                change["LogicalResourceId"], change["ResourceType"], "CREATE_COMPLETE", PhysicalResourceId=physical_id
            )
    fake.propose(shop, before, after, *changes, Parameters=change_set.get("Parameters", []))
    findings: list[Fields] = json.loads(account.cli("check", "shop", "--change-set", "next", "--json").stdout)[
        "findings"
    ]
    return findings


def compare_values(template: Fields, change_set: Fields, counts: Counter[str]) -> None:
    """Compares what `check` works out for each function with the value that AWS recorded.

    Each function is made the name of an import, so that the finding about that import shows its value.
    """
    outputs: Fields = {}
    expected: dict[str, str] = {}
    for change in (it["ResourceChange"] for it in change_set["Changes"]):
        written = template["Resources"].get(change["LogicalResourceId"], {}).get("Properties", {})
        for name, value in change.get("AfterContext", {}).get("Properties", {}).items():
            if isinstance(written.get(name), dict) and isinstance(value, str):
                key = f"Value{len(outputs)}"
                outputs[key] = {"Value": {"Fn::ImportValue": {"Fn::Join": ["", [f"{key}(", written[name], ")"]]}}}
                expected[key] = value
    findings = check(EMPTY, template | {"Outputs": outputs}, change_set | {"Changes": []}, {}) if outputs else []
    found = dict(re.findall(r"imports (Value\d+)\((.*?)\), which", "\n".join(it["text"] for it in findings)))
    for key, value in expected.items():
        verdict = "unknown" if key not in found else "right" if found[key] == value else "wrong"
        counts[f"{verdict} values"] += 1
        if verdict == "wrong":
            print(f"  {found[key]!r}, against {value!r}")


def main() -> None:
    counts: Counter[str] = Counter()
    for name, templates, recording in recorded(Path(sys.argv[1])):
        for step, stack_before in ((1, {}), (2, recording["post-create-1-describe"])):
            before, after = templates[step - 1 : step + 1]
            counts["change sets"] += 1
            for finding in check(before, after, recording[f"describe-change-set-{step}"], stack_before):
                if finding["code"] in FORECASTS:
                    counts["false problems"] += 1
                    print(f"{name}: {finding['text']}")
            compare_values(after, recording[f"describe-change-set-{step}-prop-values"], counts)
    print(dict(counts))
    sys.exit(1 if counts["false problems"] or counts["wrong values"] else 0)


if __name__ == "__main__":
    main()
