"""Shows that the tests find bugs. It breaks one guard at a time in a copy of the project, and expects a test to fail.

With arguments, it breaks only the guards whose names contain one of them.
"""

import os
import re
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path

PROJECT = Path(__file__).parents[1]
MUTATIONS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
# In the usual target directory, Cargo could later take a broken build for a fresh one.
TARGET = PROJECT / "target/mutations"
# The copy keeps its path, so that Cargo's incremental builds carry over from one run to the next.
COPY = TARGET / "source"
SCRIPTED = ["simulation::tests", "alerts::", "assess::", "diagnosis::", "ledger::"]


def run_tests(filters: list[str]) -> str:
    command = ["cargo", "test", "--locked", "--no-default-features", "--profile", "mutations", "--lib", "--", *filters]
    environment = os.environ | {"CARGO_TARGET_DIR": str(TARGET), "SIMULATION_SEEDS": "0..1000"}
    result = subprocess.run(command, cwd=COPY, env=environment, capture_output=True, text=True)
    if "test result" not in result.stdout:
        sys.exit(result.stderr)
    return result.stdout


def first_failure() -> str | None:
    """The scripted tests go first, because they take a third as long as the random simulation."""
    if failed := re.findall(r"(\w+) \.\.\. FAILED", run_tests(SCRIPTED)):
        return str(min(failed))
    if seeds := re.findall(r"seed (\d+) failed", run_tests(["simulation::random"])):
        return f"seed {min(seeds, key=int)}"
    return None


def main(wanted: list[str]) -> int:
    started = time.monotonic()
    shutil.rmtree(COPY, ignore_errors=True)
    # Plain copies get the current time, which makes Cargo replace whatever broken build the last run left.
    shutil.copytree(PROJECT, COPY, ignore=shutil.ignore_patterns("target", ".*"), copy_function=shutil.copy)
    if failure := first_failure():
        sys.exit(f"{failure} fails with nothing broken")
    guards = [guard for guard in MUTATIONS if not wanted or any(words in guard for words in wanted)]
    missed = 0
    for guard in guards:
        mutation = MUTATIONS[guard]
        file = COPY / "src" / mutation["file"]
        source = file.read_text()
        file.write_text(source.replace(mutation["intact"], mutation["broken"]))
        failure = first_failure()
        file.write_text(source)
        print(f"{guard}: {f'caught by {failure}' if failure else 'NOT CAUGHT'}", flush=True)
        missed += failure is None
    print(f"{len(guards) - missed} of {len(guards)} caught, in {(time.monotonic() - started) / 60:.0f} minutes")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
