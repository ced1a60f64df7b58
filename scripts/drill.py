"""Implements `make drill`.

It makes a nested update and its rollback fail in the user's account, and shows what cfn-medic does.
"""

import json
import secrets
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from account import Account, AwsError, Stack, Stop, is_yes, run, say, warn
from drill_findings import Report, confirmed, describe

TEMPLATE = "deploy/drill.yaml"
SECONDS_FOR_A_STACK = 600
# This covers cfn-medic's wait after a throttle, the sweep that ends the wait, and one more sweep.
SECONDS_FOR_A_REPORT = 420


def polling(seconds: int) -> Iterator[None]:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        yield
        time.sleep(2)


@dataclass
class Drill:
    account: Account
    deployment: Stack
    root: str = field(default_factory=lambda: f"cfn-medic-drill-{secrets.token_hex(3)}")
    # The outputs of the props stack, which holds the drill's function, roles, bucket and queue.
    props: dict[str, str] = field(default_factory=dict)
    reports: list[Report] = field(default_factory=list)
    # The root stack's events, newest first.
    events: list[dict[str, Any]] = field(default_factory=list)

    @property
    def props_name(self) -> str:
        return f"{self.root}-props"

    @property
    def boundary(self) -> str:
        """Returns the deployment's permissions boundary. An account that requires one refuses any role without it."""
        name = self.deployment.parameters.get("PermissionsBoundaryName")
        by_name = f"arn:{self.account.partition}:iam::{self.account.id}:policy/{name}" if name else ""
        return self.deployment.parameters.get("PermissionsBoundaryArn") or by_name

    def start(self, verb: str, name: str, values: dict[str, str], *words: str) -> None:
        parameters = json.dumps([{"ParameterKey": key, "ParameterValue": value} for key, value in values.items()])
        words += ("--template-body", f"file://{TEMPLATE}", "--parameters", parameters)
        self.account.aws("cloudformation", verb, "--stack-name", name, "--capabilities", "CAPABILITY_IAM", *words)

    def wait_until_at_rest(self, name: str) -> Stack | None:
        for _ in polling(SECONDS_FOR_A_STACK):
            stack = self.account.stack(name)
            if stack is None or not stack.status.endswith("_IN_PROGRESS"):
                return stack
        raise Stop(f"{name} is still in progress after {SECONDS_FOR_A_STACK // 60} minutes.")

    def read_events(self, name: str) -> list[dict[str, Any]]:
        return list(self.account.aws("cloudformation", "describe-stack-events", "--stack-name", name)["StackEvents"])

    def wait_until_created(self, name: str) -> Stack:
        stack = self.wait_until_at_rest(name)
        if stack and stack.status == "CREATE_COMPLETE":
            return stack
        failures = [event for event in self.read_events(name) if event.get("ResourceStatus") == "CREATE_FAILED"]
        raise Stop(f"{name} was not created: {failures[-1].get('ResourceStatusReason') if failures else 'no reason'}")

    def await_report(self, is_awaited: Callable[[Report], bool], otherwise: str) -> Report:
        for _ in polling(SECONDS_FOR_A_REPORT):
            if awaited := next(filter(is_awaited, self.reports), None):
                return awaited
            queue = ["--queue-url", self.props["Reports"], "--max-number-of-messages", "10"]
            received = self.account.aws("sqs", "receive-message", *queue, "--visibility-timeout", "3600")
            for message in received.get("Messages", []):
                notification = json.loads(message["Body"])
                report = json.loads(notification["Message"]) | {"sent": notification["Timestamp"]}
                if report.get("stack", {}).get("name") == self.root and report not in self.reports:
                    self.reports.append(report)
                    say(describe(report))
        raise Stop(f"{otherwise} Read the log group {self.deployment.outputs.get('LogGroup')}.")

    def fail_and_follow(self) -> None:
        say(f"Creating {self.props_name}: a function that fails when asked, two roles, a bucket and a queue.")
        values = {"Stack": self.root, "JsonTopic": self.deployment.outputs["JsonTopic"]}
        self.start("create-stack", self.props_name, values | {"Part": "props", "PermissionsBoundaryArn": self.boundary})
        self.props = self.wait_until_created(self.props_name).outputs
        self.account.aws(
            "s3api", "put-object", "--bucket", self.props["Bucket"], "--key", "drill.yaml", "--body", TEMPLATE
        )

        say(f"Creating {self.root}, with one nested stack.")
        values = {"Part": "root", "TemplateUrl": self.props["TemplateUrl"], "HandlerArn": self.props["HandlerArn"]}
        self.start("create-stack", self.root, values, "--role-arn", self.props["ServiceRole"])
        self.wait_until_created(self.root)

        say("Updating it. The update will fail, and so will its rollback, as if throttled.")
        self.start("update-stack", self.root, values | {"Step": "broken"})
        alert = self.await_report(bool, "No alert came. Do Ignore or Regions leave the drill out?")
        if alert["kind"] == "recovering":
            say("Waiting for cfn-medic to continue the rollback, which takes up to five minutes.")
        elif alert["stack"]["status"] != "UPDATE_ROLLBACK_FAILED":
            raise Stop(f"The rollback was to fail, but the stack is in {alert['stack']['status']}.")
        else:
            say("cfn-medic has left it to a person, so the drill continues the rollback.")
            self.account.aws("cloudformation", "continue-update-rollback", "--stack-name", self.root)
        try:
            self.await_report(
                lambda report: report["kind"] != alert["kind"], "No report came about how the rollback ended."
            )
        finally:
            with suppress(AwsError):
                self.events = self.read_events(self.root)

    def remove(self, name: str) -> None:
        stack = self.wait_until_at_rest(name)
        if stack is None:
            return
        if bucket := stack.outputs.get("Bucket"):
            self.account.aws("s3", "rm", f"s3://{bucket}", "--recursive")
        self.account.aws("cloudformation", "delete-stack", "--stack-name", name)
        for _ in polling(SECONDS_FOR_A_STACK):
            stack = self.account.stack(name)
            if stack is None or stack.status == "DELETE_FAILED":
                break
        if stack:
            raise Stop(f"{name} is in {stack.status}.")

    def clean_up(self) -> bool:
        say("Removing what the drill made.")
        # The root stack is deleted first, because its delete needs the role and the function in the props stack.
        left = [self.root, self.props_name]
        try:
            while left:
                self.remove(left[0])
                left.pop(0)
        except (Stop, KeyboardInterrupt) as error:
            warn(f"The drill was not removed. {error}\nEmpty its bucket, then run these in turn, waiting for each:")
            for name in left:
                warn(
                    "  "
                    + shlex.join(["aws", "cloudformation", "delete-stack", "--stack-name", name, *self.account.options])
                )
        return not left


def ask_first(account: Account, deployment: Stack) -> None:
    say(
        f"The drill makes a small stack fail on purpose in {account}, to test {account.stack_name}.\n"
        "It takes five to ten minutes, costs under a cent, and removes what it made. Your team will get its alerts."
    )
    if deployment.parameters.get("Mode") == "notify":
        say("Mode is notify, so the alert will be critical, and will page anyone whose pager is connected.")
    if is_yes("YES"):
        return
    if not sys.stdin.isatty():
        raise Stop("There is no terminal to ask in. To go ahead, add YES=yes.")
    if input("Go ahead? [y/N] ").strip().lower() not in ("y", "yes"):
        raise Stop("Nothing was made.")


def main() -> int:
    account = Account.connect()
    deployment = account.required_deployment()
    ask_first(account, deployment)
    drill, began, trouble = Drill(account, deployment), datetime.now(UTC), None
    try:
        drill.fail_and_follow()
    except Stop as stop:
        trouble = str(stop)
    except KeyboardInterrupt:
        trouble = "It was interrupted. Another Ctrl-C stops the clean-up, and leaves its stacks behind."
    finally:
        if trouble:
            warn(f"\nThe drill did not finish. {trouble}")
        is_removed = drill.clean_up()
    findings = confirmed(drill.reports, drill.events, is_to_continue=deployment.parameters.get("Mode") == "act")
    settings = ", ".join(f"{name}={deployment.parameters.get(name)}" for name in ("Mode", "Roleless", "Architecture"))
    say(f"\nFor a bug report:\n\ncfn-medic drill, {began:%Y-%m-%d %H:%M} UTC, {account.region}, {settings}")
    for finding in findings:
        say(str(finding))
    return 0 if is_removed and not trouble and all(finding.is_confirmed is not False for finding in findings) else 1


if __name__ == "__main__":
    run(main)
