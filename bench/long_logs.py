"""Measures how the command line's time and memory grow with the length of a log."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable

from harness.account import TARGET
from targets import MB, target

CLI = str(TARGET / "simulation/cfn-medic")
FAILURE = "Shop | 0/9 | 09:00:05 | CREATE_FAILED | AWS::SQS::Queue | Jobs jobs already exists\n"
# The larger log of each shape is near the limit of 64 MB or of 1,000,000 lines.
SHAPES: dict[str, tuple[int, Callable[[int], str]]] = {
    "a build's chatter": (990_000, lambda n: f"#{n} [build 4/9] RUN npm ci --omit=dev && npm run bundle\n"),
    "events": (750_000, lambda n: f"Shop | 0/9 | 09:00:01 | CREATE_COMPLETE | AWS::SQS::Queue | Queue{n}\n"),
    "failures": (750_000, lambda n: FAILURE.replace("Jobs", f"Q{n}")),
}


def read(lines: int, line: Callable[[int], str]) -> tuple[float, float]:
    """Diagnoses a log of this many lines, and returns the CPU seconds and the peak memory in MB."""
    with tempfile.NamedTemporaryFile("w") as log:
        log.writelines(map(line, range(lines)))
        log.write(FAILURE)
        log.flush()
        process = subprocess.Popen([CLI, "diagnose", "--from", log.name], stdout=subprocess.DEVNULL, env={})
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != 1:
        sys.exit("the log's failure was not found")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / MB


def large_logs() -> None:
    print("A log near the limit, against one a tenth as long")
    for name, (lines, line) in SHAPES.items():
        (small, _), (large, memory) = read(lines // 10, line), read(lines, line)
        target(f"{name}: {large:.1f} s, {large / small:.1f} times the CPU, against 15", large <= 15 * small)
        target(f"{name}: {memory:.0f} MB, against 1024", memory < 1024)
