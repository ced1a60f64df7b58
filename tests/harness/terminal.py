"""Runs a command on a pseudo-terminal, so that a test can read its prompts and type answers."""

import os
import pty
import select
import subprocess
from pathlib import Path

from .account import TARGET, Account

CLI = str(TARGET / "debug/cfn-medic")


class Terminal:
    def __init__(self, account: Account, *arguments: str, program: str = CLI, folder: Path | None = None) -> None:
        self.keyboard, tty = pty.openpty()
        command, environment = [program, *arguments], account.environment | {"TERM": "xterm"}
        self.process = subprocess.Popen(command, env=environment, cwd=folder, stdin=tty, stdout=tty, stderr=tty)
        os.close(tty)
        self.screen = b""

    def until(self, text: str) -> None:
        while text.encode() not in self.screen:
            assert select.select([self.keyboard], [], [], 30)[0], self.screen
            self.screen += os.read(self.keyboard, 4096)

    def answer(self, prompt: str, keys: str) -> None:
        self.until(prompt)
        os.write(self.keyboard, keys.encode())
