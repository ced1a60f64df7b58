"""Prints whether each benchmark met its target, and collects the misses."""

from harness.account import TARGET

MEDIC = [str(TARGET / "release/cfn-medic-lambda")]
MB = 2**20
misses: list[str] = []


def target(text: str, met: bool) -> None:
    print(f"  {text}: {'met' if met else 'MISSED'}")
    if not met:
        misses.append(text)
