"""Shows that the tests find bugs. It breaks one guard at a time in a copy of the project, and expects a test to fail.

The copy is built once, with a switch at every guard, because a build for each guard would take far longer than its
tests. With arguments, it breaks only the guards whose names contain one of them.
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
# In the usual target directory, Cargo could later take the copy's build for the project's own.
TARGET = PROJECT / "target/mutations"
COPY = TARGET / "source"
SCRIPTED = ["simulation::tests", "alerts::", "assess::", "diagnosis::", "ledger::"]
SWITCH = """
fn is_broken(guard: usize) -> bool {
    static BROKEN: std::sync::LazyLock<Option<usize>> =
        std::sync::LazyLock::new(|| std::env::var("BROKEN_GUARD").ok()?.parse().ok());
    *BROKEN == Some(guard)
}
"""


def copy_with_switches() -> None:
    shutil.rmtree(COPY, ignore_errors=True)
    # Plain copies get the current time, so that Cargo does not reuse the build of an earlier run.
    shutil.copytree(PROJECT, COPY, ignore=shutil.ignore_patterns("target", ".*"), copy_function=shutil.copy)
    for file in {mutation["file"] for mutation in MUTATIONS.values()}:
        path = COPY / "src" / file
        source = path.read_text()
        switches = []
        for number, mutation in enumerate(MUTATIONS.values()):
            if mutation["file"] == file:
                intact, within = mutation["intact"], mutation.get("within", mutation["intact"])
                start = source.index(within) + within.index(intact)
                switch = f"(if crate::is_broken({number}) {{ {mutation['broken']} }} else {{ {intact} }})"
                switches.append((start, start + len(intact), switch))
        # Working from the end of the file keeps the earlier positions valid.
        for start, end, switch in sorted(switches, reverse=True):
            source = source[:start] + switch + source[end:]
        path.write_text(source)
    with (COPY / "src/lib.rs").open("a") as library:
        library.write(SWITCH)


def run_tests(filters: list[str], broken: int | None) -> str:
    command = ["cargo", "test", "--locked", "--no-default-features", "--profile", "mutations", "--lib", "--", *filters]
    variables = {"CARGO_TARGET_DIR": str(TARGET), "SIMULATION_SEEDS": "0..1000", "BROKEN_GUARD": str(broken)}
    result = subprocess.run(command, cwd=COPY, env=os.environ | variables, capture_output=True, text=True)
    if "test result" not in result.stdout:
        sys.exit(result.stderr)
    return result.stdout


def first_failure(broken: int | None) -> str | None:
    """The scripted tests go first, because they are quicker than the random simulation."""
    if failed := re.findall(r"(\w+) \.\.\. FAILED", run_tests(SCRIPTED, broken)):
        return str(min(failed))
    if seeds := re.findall(r"seed (\d+) failed", run_tests(["simulation::random"], broken)):
        return f"seed {min(seeds, key=int)}"
    return None


def main(wanted: list[str]) -> int:
    started = time.monotonic()
    copy_with_switches()
    if failure := first_failure(None):
        sys.exit(f"{failure} fails with nothing broken")
    tried, missed = 0, 0
    for number, guard in enumerate(MUTATIONS):
        if wanted and not any(words in guard for words in wanted):
            continue
        failure = first_failure(number)
        print(f"{guard}: {f'caught by {failure}' if failure else 'NOT CAUGHT'}", flush=True)
        tried += 1
        missed += failure is None
    print(f"{tried - missed} of {tried} caught, in {(time.monotonic() - started) / 60:.0f} minutes")
    return 1 if missed or not tried else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
