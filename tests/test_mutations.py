"""Checks that scripts/mutations.toml still matches the code, because `make mutations` is too slow to run often."""

import tomllib

from harness.account import PROJECT


def test_each_guard_is_still_where_its_mutation_looks_for_it():
    mutations = tomllib.loads((PROJECT / "scripts/mutations.toml").read_text())
    for guard, mutation in mutations.items():
        within = mutation.get("within", mutation["intact"])
        source = (PROJECT / "src" / mutation["file"]).read_text()
        assert (source.count(within), within.count(mutation["intact"])) == (1, 1), guard
