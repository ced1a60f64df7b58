"""Shows that the simulation finds bugs: breaks one guard at a time in a copy, and expects a failure.

With arguments, only the guards whose names hold one of them.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

PROJECT = Path(__file__).parents[1]
MUTATIONS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
# For the faults that are too rare to come up at random.
SCRIPTED = ["simulation::tests", "diagnosis::", "ledger::"]


def run_tests(copy: Path, filters: list[str]) -> str:
    command = ["cargo", "test", "--locked", "--no-default-features", "--profile", "mutations", "--lib", "--", *filters]
    # In the usual target directory, Cargo would later take a broken build for a fresh one.
    environment = os.environ | {"CARGO_TARGET_DIR": str(PROJECT / "target/mutations"), "SIMULATION_SEEDS": "0..1000"}
    result = subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True)
    if "test result" not in result.stdout:
        sys.exit(result.stderr)
    return result.stdout


def first_failure(copy: Path) -> str | None:
    if seeds := re.findall(r"seed (\d+) failed", run_tests(copy, ["simulation::random"])):
        return f"seed {min(seeds, key=int)}"
    return min(re.findall(r"(\w+) \.\.\. FAILED", run_tests(copy, SCRIPTED)), default=None)


def main(wanted: list[str]) -> int:
    missed = 0
    with tempfile.TemporaryDirectory() as directory:
        copy = Path(directory, "cfn-medic")
        shutil.copytree(PROJECT, copy, ignore=shutil.ignore_patterns("target", ".*"))
        (copy / "src/lib.rs").touch()
        if failure := first_failure(copy):
            sys.exit(f"{failure} fails with nothing broken")
        for guard, mutation in MUTATIONS.items():
            if wanted and not any(words in guard for words in wanted):
                continue
            file = copy / "src" / mutation["file"]
            source = file.read_text()
            file.write_text(source.replace(mutation["intact"], mutation["broken"]))
            failure = first_failure(copy)
            file.write_text(source)
            print(f"{guard}: {f'caught by {failure}' if failure else 'NOT CAUGHT'}", flush=True)
            missed += failure is None
    return missed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
