"""Checks that scripts/mutations.toml still matches the code, because `make mutations` is too slow to run often."""

import tomllib

from harness.account import PROJECT


def test_each_guard_is_still_where_its_mutation_looks_for_it():
    mutations = tomllib.loads((PROJECT / "scripts/mutations.toml").read_text())
    counts = {guard: (PROJECT / "src" / it["file"]).read_text().count(it["intact"]) for guard, it in mutations.items()}
    assert {guard: count for guard, count in counts.items() if count != 1} == {}
