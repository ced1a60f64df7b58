"""Shows that the simulation finds bugs: breaks one guard at a time in a copy, and expects a failure."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).parents[1]

# What is broken, in which file, and how.
MUTATIONS = [
    ("a lasting blocker holds", "src/assess/mod.rs", "waits.is_empty()", "false"),
    ("a person's attempt holds", "src/assess/mod.rs", "attempts.by_others > 0", "false"),
    ("an attempt is noted first", "src/engine/reconcile/act.rs", "case.attempts.insert(0, attempt.clone());", ""),
    ("lagging events are not believed", "src/diagnosis/mod.rs", "if tree.gaps.is_empty() {", "if false {"),
    (
        "a failed publish is tried again",
        "src/engine/reconcile/tell.rs",
        ".chain(retry)",
        ".chain(retry.filter(|_| false))",
    ),
    ("a crash leaves the case due", "src/engine/reconcile/act.rs", "case.lease.or(plan.due)", "plan.due"),
    ("what was told is remembered", "src/engine/reconcile/tell.rs", "case.mark_told(*kind, key, &told);", ""),
]


def simulate(copy: Path) -> str | None:
    """The first seed that fails."""
    command = ["cargo", "test", "--locked", "--lib", "simulation::random"]
    # In the usual target directory, Cargo would later take a broken build for a fresh one.
    environment = os.environ | {"CARGO_TARGET_DIR": str(PROJECT / "target/mutations"), "SIMULATION_SEEDS": "0..500"}
    result = subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True)
    if "test result" not in result.stdout:
        sys.exit(result.stderr)
    return min(re.findall(r"seed (\d+) failed", result.stdout), key=int, default=None)


def main() -> int:
    missed = 0
    with tempfile.TemporaryDirectory() as directory:
        copy = Path(directory, "cfn-medic")
        shutil.copytree(PROJECT, copy, ignore=shutil.ignore_patterns("target", ".*"))
        (copy / "src/lib.rs").touch()
        if seed := simulate(copy):
            sys.exit(f"seed {seed} fails with nothing broken")
        for guard, name, intact, broken in MUTATIONS:
            source = (copy / name).read_text()
            if source.count(intact) != 1:
                sys.exit(f"{name} no longer has exactly one `{intact}`")
            (copy / name).write_text(source.replace(intact, broken))
            seed = simulate(copy)
            (copy / name).write_text(source)
            print(f"{guard}: {f'caught by seed {seed}' if seed else 'NOT CAUGHT'}", flush=True)
            missed += seed is None
    return missed


if __name__ == "__main__":
    sys.exit(main())
