"""The template, the policies and the scripts around them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import parliament
import pytest
from harness.account import PROJECT, TOPICS, template
from harness.stacks import ACCOUNT, REGION

POLICIES = sorted(PROJECT.glob("policies/*.json"))
ARNS = {
    "Ledger": "dynamodb:{}:table/ledger",
    "Log": "logs:{}:log-group:medic:*",
    "FailedEvents": "sqs:{}:failed",
    "StackEvents": "events:{}:rule/events",
    "KmsKeyArn": "kms:{}:key/1",
    "AWS::StackId": "cloudformation:{}:stack/medic/1",
    **{f"{topic.title()}Topic": f"sns:{{}}:{topic}" for topic in (*TOPICS, "page")},
}


def with_policies_included():
    def include(node):
        location = node.get("Fn::Transform", {}).get("Parameters", {}).get("Location")
        return json.loads((PROJECT / location).read_text()) if location else node

    return json.loads(json.dumps(template()), object_hook=include)


def resolve(node):
    if "Fn::Sub" in node:
        known = {"Partition": "aws", "Region": REGION, "AccountId": ACCOUNT}
        return re.sub(r"\$\{AWS::(\w+)\}", lambda name: known[name[1]], node["Fn::Sub"])
    name = node.get("Ref") or node.get("Fn::GetAtt", [None])[0]
    return "arn:aws:" + ARNS[name].format(f"{REGION}:{ACCOUNT}") if name else node


def test_cfn_lint_passes_with_the_policies_in_place(tmp_path):
    (tmp_path / "whole.json").write_text(json.dumps(with_policies_included()))
    result = subprocess.run([Path(sys.executable).with_name("cfn-lint"), tmp_path / "whole.json"], capture_output=True)
    assert result.returncode == 0, result.stdout.decode()


@pytest.mark.parametrize("path", POLICIES, ids=lambda path: path.stem)
def test_the_policy_linter_finds_nothing(path):
    document = json.loads(path.read_text(), object_hook=resolve)
    findings = parliament.analyze_policy_string(json.dumps(document)).findings
    # DescribeEvents is newer than the linter's list of actions. ListTasks has no resource for a Fargate service.
    known = ["Unknown action cloudformation:DescribeEvents", ["ecs:ListTasks"]]
    assert [(finding.issue, finding.detail) for finding in findings if finding.detail not in known] == []


def test_each_policy_is_included_once():
    included = re.findall(r"Location: (policies/[\w.-]+)", (PROJECT / "template.yaml").read_text())
    assert sorted(PROJECT / name for name in included) == POLICIES


def test_the_rights_to_act_depend_on_their_parameters():
    resources, conditions = template()["Resources"], template()["Conditions"]
    assert conditions[resources["ContinueRollback"]["Condition"]] == {"Fn::Equals": [{"Ref": "Mode"}, "act"]}
    assert {"Condition": "ActsOnRoleless"} in conditions[resources["RolelessCalledVia"]["Condition"]]["Fn::And"]
    defaults = [template()["Parameters"][name]["Default"] for name in ("Roleless", "AfterFix", "ChatButtons")]
    assert defaults == ["notify", "notify", "off"]


def test_the_role_holds_no_more_than_nine_managed_policies():
    """IAM's default limit is ten, and an organization may attach one of its own."""
    assert len(template()["Resources"]["Role"]["Properties"]["ManagedPolicyArns"]) <= 9


def test_the_template_sets_every_setting_and_the_docs_name_every_parameter():
    read = set(re.findall(r'"(MEDIC_\w+)"', (PROJECT / "src/settings.rs").read_text()))
    assert read == set(template()["Globals"]["Function"]["Environment"]["Variables"])
    page = (PROJECT / "docs/deploying.md").read_text()
    assert [name for name in [*template()["Parameters"], *read] if f"`{name}`" not in page] == []


def test_test_alert_reaches_each_topic_and_says_who_is_not_listening(account):
    outputs = [
        {"OutputKey": f"{topic.title()}Topic", "OutputValue": account.environment[f"MEDIC_{topic.upper()}_TOPIC"]}
        for topic in TOPICS
    ]
    account.canned["DescribeStacks"] = lambda _: {"Stacks": [{"Outputs": outputs}]}
    pending = {"Subscriptions": [{"SubscriptionArn": "PendingConfirmation", "Endpoint": "ops@example.com"}]}
    account.canned["ListSubscriptionsByTopic"] = lambda _: pending
    environment = account.environment | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    result = subprocess.run(["make", "test-alert"], cwd=PROJECT, env=environment, capture_output=True, text=True)
    assert result.returncode != 0 and "ops@example.com has not confirmed" in result.stderr
    text, chat, report = (account.receive(topic)[0] for topic in TOPICS)
    assert "test" in text["Subject"] and json.loads(chat["Message"])["source"] == "custom"
    assert json.loads(report["Message"])["kind"] == "test"
