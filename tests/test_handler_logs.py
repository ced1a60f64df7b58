"""Tests how much of a custom resource's log reaches an alert, a pipe and a terminal."""

import pytest
from harness.stacks import REGION
from harness.terminal import Terminal

FAILED = ("Seed", "Custom::Seed", "Received response status [FAILED] from custom resource. Logs: /aws/lambda/seed at x")
LINK = f"/cloudwatch/home?region={REGION}#logsV2:log-groups/log-group/$252Faws$252Flambda$252Fseed"


@pytest.fixture
def shop(account):
    account.canned["FilterLogEvents"] = lambda _: {"events": [{"message": "[ERROR] KeyError: 'swordfish'"}]}
    return account.stack("shop").block(FAILED)


@pytest.mark.parametrize(("setting", "is_quoted"), [("", False), ("off", False), ("on", True)])
def test_every_alert_names_the_error_and_links_to_the_log_and_quotes_it_on_request(account, shop, setting, is_quoted):
    account.environment["MEDIC_LOG_LINES"] = setting
    assert "swordfish" not in account.invoke(shop.announcement()).log
    for topic in ("text", "chat", "json", "page"):
        (sent,) = (notification["Message"] for notification in account.receive(topic))
        assert "KeyError" in sent and LINK in sent and ("swordfish" in sent) == is_quoted, topic


def test_the_command_line_quotes_the_log_in_a_pipe_only_when_asked(account, shop):
    plain, asked = (account.cli("diagnose", "shop", *flag).stdout for flag in ([], ["--log-lines"]))
    assert "KeyError" in plain and "swordfish" not in plain and "swordfish" in asked


@pytest.mark.parametrize(("variables", "is_quoted"), [({}, True), ({"CI": "true"}, False)])
def test_a_terminal_gets_the_log_lines_except_in_ci(account, shop, variables, is_quoted):
    account.environment |= variables
    terminal = Terminal(account, "diagnose", "shop")
    terminal.until("Events in the console:")
    assert (b"swordfish" in terminal.screen) == is_quoted
