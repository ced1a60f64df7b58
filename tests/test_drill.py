"""Tests what the drill concludes from the real function's reports.

They are about a nested failure, which the emulator cannot produce.
"""

from datetime import datetime, timedelta

import pytest
from drill_findings import confirmed
from harness.account import SWEEP
from harness.stacks import EXPIRED

RELAYED = "Received response status [FAILED] from custom resource. Message returned: "


@pytest.mark.parametrize(("seconds_to_alert", "shows_token"), [(3, True), (100, False)])
def test_each_check_is_confirmed_only_by_what_was_seen(account, seconds_to_alert, shows_token):
    root = account.stack("drill", minutes_ago=3)
    child = account.stack("drill-Child", root=root)
    for stack in (root, child):
        stack.enter("UPDATE_IN_PROGRESS", "User Initiated")
    for reason, ends in (("A drill", "UPDATE_ROLLBACK_IN_PROGRESS"), ("Rate exceeded", "UPDATE_ROLLBACK_FAILED")):
        child.fail([("Drill", "Custom::CfnMedicDrill", f"{RELAYED}{reason} (RequestId: 1a)")], ends)
        root.fail([child.pointer()], ends)
    account.invoke(root.announcement())
    root.enter("UPDATE_ROLLBACK_COMPLETE")
    account.invoke(SWEEP)
    reports = account.reports()
    for report in reports:
        report["sent"] = (datetime.fromisoformat(report["since"]) + timedelta(seconds=seconds_to_alert)).isoformat()
    findings = confirmed(reports, root.events if shows_token else [], is_to_continue=True)
    assert [finding.is_confirmed for finding in findings] == [None, seconds_to_alert == 3, True, shows_token]


@pytest.mark.parametrize(("is_to_continue", "is_confirmed"), [(True, False), (False, None)], ids=["act", "notify"])
def test_a_rollback_that_is_left_to_a_person_fails_the_drill_only_in_act_mode(account, is_to_continue, is_confirmed):
    account.environment["MEDIC_NOTIFY_ONLY"] = "*"
    account.invoke(account.stack("drill").block(EXPIRED).announcement())
    reports = [report | {"sent": report["since"]} for report in account.reports()]
    assert confirmed(reports, [], is_to_continue)[-1].is_confirmed is is_confirmed
