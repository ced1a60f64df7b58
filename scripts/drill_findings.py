"""Works out which of the first checks in docs/deploying.md a drill confirmed.

No finding names the account, so the output can be pasted into a bug report.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

# A report from the JSON topic, with an added field `sent` for the time at which it was published.
Report = dict[str, Any]
# An alert this quick probably came from the event, as a sweep would be this quick only one time in four.
PROMPT_SECONDS = 30


@dataclass
class Finding:
    number: int
    # This is None if the drill could not try the check.
    is_confirmed: bool | None
    text: str

    def __str__(self) -> str:
        verdict = {True: "confirmed", False: "FAILED", None: "not tried"}[self.is_confirmed]
        return f"- [{'x' if self.is_confirmed else ' '}] Check {self.number}, {verdict}: {self.text}"


def resource_path(failure: dict[str, Any]) -> str:
    return " > ".join([*failure["path"], failure["logical_id"]])


def describe(report: Report) -> str:
    lines = [f"[{report['severity']}] {report['stack']['name']} {report['title']}", report["summary"]]
    lines += [f"Blocked by {resource_path(blocker)}: {blocker['message']}" for blocker in report["blockers"]]
    return "\n" + "".join(f"  | {line}\n" for line in [*lines, report["decision"]["explanation"]] if line)


def confirmed(reports: list[Report], events: list[dict[str, Any]], is_to_continue: bool) -> list[Finding]:
    """Returns a finding for each check. `is_to_continue` is true if the deployment's Mode is act."""
    by_eye = Finding(1, None, "see whether email and Slack got the alert, and Slack shows <drill> & as they are here.")
    if not reports:
        return [by_eye, *(Finding(number, None, "no alert came.") for number in (2, 3, 4))]
    return [
        by_eye,
        check_alert_delay(reports[0]),
        check_nested_blocker(reports),
        check_who_continued(reports, events, is_to_continue),
    ]


def check_alert_delay(alert: Report) -> Finding:
    if not alert["since"]:
        return Finding(2, False, "the alert does not say when the rollback failed.")
    seconds = (datetime.fromisoformat(alert["sent"]) - datetime.fromisoformat(alert["since"])).total_seconds()
    return Finding(2, seconds <= PROMPT_SECONDS, f"the alert came {max(seconds, 0):.0f} seconds after the failure.")


def check_nested_blocker(reports: list[Report]) -> Finding:
    alerts = [report for report in reports if report["kind"] in ("recovering", "needs-human")]
    named = [resource_path(blocker) for alert in alerts for blocker in alert["blockers"]]
    text = f"{len(alerts)} alert(s) named {', '.join(named) or 'no resource'}, with the cause {reports[0]['cause']}."
    return Finding(3, named == ["Child > Drill"] and len(alerts) == 1, text)


def check_who_continued(reports: list[Report], events: list[dict[str, Any]], is_to_continue: bool) -> Finding:
    if reports[0]["kind"] != "recovering":
        text = f"cfn-medic did not continue it, because of the hold {reports[0]['decision']['hold']}."
        return Finding(4, False if is_to_continue else None, text)
    has_token = any(event.get("ClientRequestToken", "").startswith("cfn-medic-") for event in events)
    said = next((report["decision"]["explanation"] for report in reports if report["kind"] == "recovered"), "")
    text = f"the events show {'its' if has_token else 'no'} token. {said or 'No report said that it recovered.'}"
    return Finding(4, has_token and said.startswith("cfn-medic continued"), text)
