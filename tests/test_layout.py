"""Tests that imports run one way between the layers, and that the layers below `ports` are pure.

Test code is exempt: it may use the simulation from anywhere.
"""

import re
from collections import Counter

import pytest
from harness.account import PROJECT

# The layers, top first. A module may import only from the rows below its own.
LAYERS = [
    ["function", "cli"],
    ["aws", "simulation"],
    ["settings", "source"],
    ["engine"],
    ["ports"],
    ["alerts"],
    ["report", "logs", "forecast"],
    ["advice"],
    ["assess"],
    ["services"],
    ["diagnosis"],
    ["catalogue", "template"],
    ["model"],
    ["text"],
    ["data"],
]
DEPTH = {module: depth for depth, row in enumerate(LAYERS) for module in row}
IMPURE = r"\b(tokio|tracing|fastrand|async|std::(env|fs|io|net|process))\b|(Utc|Instant|SystemTime)::now"
TEST_ONLY = re.compile(r"tests\.rs$|/tests/|/random/|script\.rs$|workloads\.rs$|pages\.rs$")


def violations(path, source):
    """Returns the names that the file at `path`, under src/, uses but is not allowed to."""
    parts = path.removesuffix(".rs").removesuffix("/mod").split("/")
    module = parts[0]
    code = re.sub(r"//.*", "", source.split("#[cfg(test)]\nmod tests {")[0])
    # A path can leave its module by crate::, or by one super:: for each level of its depth.
    leaving = rf"(?:\bcrate::|(?:super::){{{len(parts)}}})(\w+|\{{|\*)"
    found = {name for name in re.findall(leaving, code) if name != module and DEPTH.get(name, -1) <= DEPTH[module]}
    if DEPTH[module] > DEPTH["ports"]:
        found |= {match[0] for match in re.finditer(IMPURE, code)}
    if module != "aws":
        found |= set(re.findall(r"\baws_(?:sdk|smithy|config)\w*", code))
    if module in ("report", "function"):
        found |= set(re.findall(r"\bexpose\b", code))
    return found


def test_each_module_keeps_to_its_layer():
    paths = {str(path.relative_to(PROJECT / "src")): path for path in PROJECT.glob("src/**/*.rs")}
    checked = [name for name in paths if not name.startswith(("bin/", "lib.rs")) and not TEST_ONLY.search(name)]
    assert {name.removesuffix(".rs").split("/")[0] for name in checked} == set(DEPTH)
    assert {name: found for name in checked if (found := violations(name, paths[name].read_text()))} == {}


def test_no_two_types_have_the_same_name():
    source = "\n".join(path.read_text() for path in PROJECT.glob("src/**/*.rs"))
    names = re.findall(r"^\s*(?:pub\S* )?(?:struct|enum|trait) (\w+)|^(?:pub\S* )?type (\w+)", source, re.MULTILINE)
    counts = Counter("".join(name) for name in names)
    assert counts and [name for name, count in counts.items() if count > 1] == []


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("model/event.rs", "use crate::report::Report;"),
        ("aws/sns.rs", "let world = crate::simulation::World::new();"),
        ("model/mod.rs", "use super::report::Report;"),
        ("engine/sweep/select.rs", "use super::super::super::cli::Found;"),
        ("model/event.rs", "use crate::{report::Report};"),
        ("assess/mod.rs", "let now = chrono::Utc::now();"),
        ("engine/act.rs", "use aws_sdk_sns::Client;"),
        ("report/build.rs", "reason.expose()"),
    ],
)
def test_the_check_can_fail(path, source):
    assert violations(path, source)
