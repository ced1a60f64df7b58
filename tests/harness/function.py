"""Runs one cold start and one invocation of a function, under a loopback Lambda Runtime API."""

import json
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from .web import Headers, Reply, Web

TIMEOUT_SECONDS = 90


@dataclass
class Invocation:
    error: str | None
    log: str
    cpu_seconds: float
    peak_bytes: int


def invoke(
    command: list[str], environment: dict[str, str], event: object, timeout: int = TIMEOUT_SECONDS
) -> Invocation:
    waiting = [json.dumps(event).encode()]
    answers: list[str | None] = []
    answered, over = threading.Event(), threading.Event()

    def runtime(path: str, _: Headers, body: bytes) -> Reply:
        if not path.endswith("/next"):
            answers.append(body.decode() if path.endswith("/error") else None)
            answered.set()
            return 202, {}, b""
        if not waiting:
            over.wait()
            raise ConnectionAbortedError
        context = {
            "content-type": "application/json",
            "lambda-runtime-aws-request-id": "request-1",
            "lambda-runtime-deadline-ms": str(int((time.time() + timeout) * 1000)),
            "lambda-runtime-invoked-function-arn": "arn:aws:lambda:eu-west-1:123456789012:function:medic",
        }
        return 200, context, waiting.pop()

    web = Web(runtime)
    lambda_variables = {
        "AWS_LAMBDA_RUNTIME_API": web.host,
        "AWS_LAMBDA_FUNCTION_NAME": "medic",
        "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "128",
        "AWS_LAMBDA_FUNCTION_VERSION": "1",
    }
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, env=environment | lambda_variables, stdout=log, stderr=log)
        give_up = time.monotonic() + timeout
        while not answered.wait(0.02) and process.poll() is None and time.monotonic() < give_up:
            pass
        cpu_seconds, peak_bytes = _measure_and_end(process) if process.poll() is None else (0.0, 0)
        over.set()
        web.stop()
        log.seek(0)
        return Invocation(answers[0] if answers else "no answer", log.read(), cpu_seconds, peak_bytes)


def _measure_and_end(process: subprocess.Popen[bytes]) -> tuple[float, int]:
    # The peak in rusage would include this Python process, from before the exec. Only Linux has /proc.
    status = Path(f"/proc/{process.pid}/status")
    peak = re.search(r"VmHWM:\s+(\d+)", status.read_text()) if status.exists() else None
    os.kill(process.pid, signal.SIGKILL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    return usage.ru_utime + usage.ru_stime, int(peak[1]) * 1024 if peak else 0
