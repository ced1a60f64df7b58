"""Tests `check`'s forecasts from outside: their look-ups, their output, and several stacks together.

Each forecast's own rules are tested beside it, in src/forecast/.
"""

import json
import tomllib
from collections import Counter

import pytest
from cfnlint.data import AdditionalSpecs
from cfnlint.helpers import load_resource
from harness.account import PROJECT
from harness.change_sets import ChangeSets, change, modify, resource, schema_of
from harness.stacks import NESTED, Refusal

BUS, QUEUE, TABLE = "AWS::Events::EventBus", "AWS::SQS::Queue", "AWS::DynamoDB::Table"
EMPTY = {"Resources": {}}
TEMPLATE = """\
Parameters:
  Stage: {Type: String}
Resources:
  Orders:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${Stage}-orders
      KeySchema: [{AttributeName: pk, KeyType: HASH}]
Outputs:
  Version:
    Value: two
    Export: {Name: version}
"""
OLD = {"Value": "x", "Export": {"Name": "old"}}
PROD = [{"ParameterKey": "Stage", "ParameterValue": "prod"}]


@pytest.fixture
def fake(account):
    return ChangeSets(account)


@pytest.fixture
def shop(account):
    stack = account.stack("shop")
    stack.settings["EnableTerminationProtection"] = "true"
    return stack


def check(account, *arguments, cwd=None):
    result = account.cli("check", *(arguments or ["shop"]), "--change-set", "next", "--json", cwd=cwd)
    return json.loads(result.stdout)


def found(result, level="problem"):
    return [(it["code"], it["logical_id"]) for it in result["findings"] if it["level"] == level]


def exporting(name):
    return EMPTY | {"Outputs": {"Out": {"Value": "x", "Export": {"Name": name}}}}


def importing(name):
    return {"Resources": {"Jobs": resource(QUEUE, KmsMasterKeyId={"Fn::ImportValue": name})}}


def replaces_orders(fake, shop):
    shop.settings["Parameters"] = PROD
    before = TEMPLATE.replace("pk", "id").replace("two", "one")
    fake.propose(shop, before, TEMPLATE, modify("Orders", TABLE, "KeySchema", replaces=True), Parameters=PROD)
    fake.export(shop, "version", "one", "web")


def test_a_forecast_has_its_line_and_its_fix_in_every_form(account, fake, shop, tmp_path):
    replaces_orders(fake, shop)
    (tmp_path / "template.yaml").write_text(TEMPLATE)
    problems = check(account, cwd=tmp_path)["findings"][:2]
    assert [(it["code"], it["source"]["line"]) for it in problems] == [("fixed-name", 10), ("export-in-use", 12)]
    shown = account.cli("check", "shop", "--change-set", "next", "--annotate", cwd=tmp_path)
    assert shown.returncode == 1 and "--> template.yaml:10:7" in shown.stdout
    assert "::error file=template.yaml,line=12" in shown.stderr
    for output in (shown.stdout, shown.stderr):
        assert "give Orders a new name" in output and "First deploy web without the import of version" in output
    assert check(account, "shop", "--allow", "fixed-name:Orders,export-in-use:Version")["passed"]


def test_a_forecast_has_the_steps_that_diagnose_gives_afterwards(account, fake, shop):
    replaces_orders(fake, shop)
    foreseen = check(account)["findings"][0]["steps"]
    reason = "CloudFormation cannot update a stack when a custom-named resource requires replacing. Rename prod-orders."
    shop.begin().fail([("Orders", TABLE, reason)], "UPDATE_ROLLBACK_IN_PROGRESS")
    shop.enter("UPDATE_ROLLBACK_COMPLETE")
    afterwards = json.loads(account.cli("diagnose", "shop", "--json").stdout)["steps"]
    assert len(foreseen) == 2 and foreseen == afterwards[:2]


@pytest.mark.parametrize(("names", "call"), [(1, "DescribeStackResources"), (200, "ListStacks")])
def test_a_taken_name_is_found_among_many_names_and_late_in_a_large_stack(account, fake, shop, names, call):
    billing = account.stack("billing")
    for n in range(150):
        billing.log(f"Old{n}", BUS, "CREATE_COMPLETE", PhysicalResourceId=f"old-{n}")
    billing.log("Main", BUS, "CREATE_COMPLETE", PhysicalResourceId="z")
    added = {f"Bus{n}": resource(BUS, Name="z" if n == 0 else f"new-{n}") for n in range(names)}
    fake.propose(shop, EMPTY, {"Resources": added}, *(change("Add", it, BUS) for it in added))
    del shop.settings["RoleARN"]
    assert found(check(account)) == [("name-taken", "Bus0")]
    assert account.requests(call) and len(account.requests("DescribeStackResources")) <= 1
    assert len(account.requests("DescribeType")) == 1


def test_a_nested_stack_is_forecast_only_from_parameters_that_its_parent_confirms(account, fake, shop):
    template = importing({"Fn::Sub": "${Stage}-key"}) | {"Parameters": {"Stage": {"Type": "String"}}}
    child = account.stack("shop-Api", root=shop)
    child_id = fake.propose(child, EMPTY, template, change("Add", "Jobs", QUEUE), Parameters=PROD)["ChangeSetId"]
    for passed, expected in (("prod", [("export-missing", "Jobs")]), ({"Fn::GetAtt": ["Net", "Outputs.Stage"]}, [])):
        parent = {"Resources": {"Api": resource(NESTED, Parameters={"Stage": passed})}}
        fake.propose(shop, EMPTY, parent, change("Add", "Api", NESTED, ChangeSetId=child_id))
        assert found(check(account)) == expected
    del fake.change_sets[child.arn]
    result = check(account)
    assert result["passed"] and "Could not check a new nested stack" in result["notes"][0]


def test_only_a_static_change_to_a_property_is_held_against_the_stack_policy(account, fake, shop):
    policy = {"Statement": [{"Effect": "Deny", "Action": "Update:*", "Principal": "*", "Resource": "*"}]}
    account.canned["GetStackPolicy"] = lambda _: {"StackPolicyBody": json.dumps(policy)}

    def with_detail(logical_id, attribute, evaluation):
        return modify(logical_id, QUEUE, "", Details=[{"Target": {"Attribute": attribute}, "Evaluation": evaluation}])

    details = [("A", "Properties", "Static"), ("B", "Properties", "Dynamic"), ("C", "DeletionPolicy", "Static")]
    fake.propose(shop, EMPTY, EMPTY, *(with_detail(*it) for it in details), change("Import", "D", QUEUE))
    assert found(check(account)) == [("stack-policy", "A")]


def test_a_template_that_was_only_partly_deployed_is_not_compared(account, fake, shop):
    indexes = ([{"IndexName": "a"}, {"IndexName": "b"}], [])
    templates = [{"Resources": {"Orders": resource(TABLE, GlobalSecondaryIndexes=it)}} for it in indexes]
    change_set = fake.propose(shop, *templates, modify("Orders", TABLE, "GlobalSecondaryIndexes"))
    assert found(check(account)) == [("index-changes", "Orders")]
    change_set["DeploymentMode"] = "REVERT_DRIFT"
    assert found(check(account)) == []
    del change_set["DeploymentMode"]
    shop.begin().fail([("Orders", TABLE, "No")], "UPDATE_FAILED")
    assert found(check(account)) == [("refuses-deployment", None)]


@pytest.mark.parametrize(
    ("resource_type", "action"),
    [
        ("AWS::CloudWatch::Alarm", "cloudwatch:DeleteAlarms"),
        ("AWS::DynamoDB::Table", "dynamodb:DeleteTable"),
        ("AWS::EC2::Instance", "ec2:TerminateInstances"),
        ("AWS::IAM::ManagedPolicy", "iam:DeletePolicy"),
        ("AWS::IAM::Role", "iam:DeleteRole"),
        ("AWS::Lambda::Function", "lambda:DeleteFunction"),
        ("AWS::Lambda::Permission", "lambda:RemovePermission"),
        ("AWS::S3::Bucket", "s3:DeleteBucket"),
        ("AWS::SSM::Parameter", "ssm:DeleteParameter"),
    ],
)
def test_the_action_that_deletes_a_new_resource_is_found_in_its_real_schema(account, fake, shop, resource_type, action):
    after = {"Resources": {"New": resource(resource_type)}}
    fake.propose(shop, EMPTY, after, change("Add", "New", resource_type), change("Add", "Seed", "Custom::Seed"))
    fake.role_lacks = [action]
    (warning,) = check(account)["findings"]
    assert action in warning["text"] and "behind, in no stack" in warning["text"]
    assert f'"Action":"{action}"' in warning["steps"][0]["text"]
    assert len(account.requests("SimulatePrincipalPolicy")) == 1
    shop.status = "REVIEW_IN_PROGRESS"
    assert "will stick here" in check(account)["findings"][0]["text"]


def test_skips_deletions_and_cloudformations_warnings_fail_only_a_strict_check(account, fake, shop):
    shop.log("Jobs", QUEUE, "UPDATE_COMPLETE", "Resource skipped during UpdateRollback")
    account.canned["DescribeStackEvents"] = lambda _: {}
    drift = {"LogicalResourceId": "Bus", "ResourceType": BUS, "StackResourceDriftStatus": "DELETED"}
    account.canned["DescribeStackResourceDrifts"] = lambda _: {"StackResourceDrifts": [drift]}
    event = {"LogicalResourceId": "Net", "ValidationFailureMode": "WARN", "ValidationStatusReason": "Too many VPCs"}
    events = [event | {"ValidationStatus": status} for status in ("FAILED", "SKIPPED")]
    account.canned["DescribeEvents"] = lambda _: {"OperationEvents": events}
    fake.propose(shop, EMPTY, EMPTY, modify("Jobs", QUEUE, "DelaySeconds"), modify("Bus", BUS, "Description"))
    result = check(account)
    expected = [("skipped-resource", "Bus"), ("skipped-resource", "Jobs"), ("aws-warning", "Net"), ("drift", "Bus")]
    assert result["passed"] and found(result, "warning") == expected
    assert not check(account, "shop", "--strict")["passed"]


def test_a_failed_change_set_is_diagnosed_and_an_empty_one_passes(account, fake, shop):
    change_set = fake.propose(shop, EMPTY, importing("key"), Status="FAILED", StatusReason="No export named key found")
    result = check(account)
    assert (found(result), result["report"]["cause"]) == ([("refused", None)], "resource-missing")
    change_set["StatusReason"] = "No updates are to be performed."
    assert check(account)["passed"]
    change_set["Status"] = "CREATE_IN_PROGRESS"
    assert account.cli("check", "shop", "--change-set", "next").returncode == 2


@pytest.mark.parametrize(
    "action", ["DescribeEvents", "DescribeStackResources", "DescribeType", "GetStackPolicy", "SimulatePrincipalPolicy"]
)
def test_a_denied_look_up_is_one_note_and_is_not_repeated_for_every_resource(account, fake, shop, action):
    def deny(_):
        raise Refusal("AccessDenied", status=403)

    added = {f"Bus{n}": resource(BUS, Name=f"bus-{n}") for n in range(10)}
    adds = [change("Add", it, BUS) for it in added]
    fake.propose(shop, EMPTY, {"Resources": added}, modify("Jobs", QUEUE, "DelaySeconds"), *adds)
    account.canned[action] = deny
    result = check(account, "shop", "--strict")
    assert result["passed"] and sum(action in note for note in result["notes"]) == 1
    assert len(account.requests(action)) <= 4


def test_stacks_that_are_checked_together_get_a_note_on_their_order(account, fake, shop):
    net = account.stack("shop-net")
    fake.export(net, "old", "x", "shop")
    fake.propose(net, exporting("old"), exporting("new"))
    fake.propose(shop, importing("old"), importing("new"), modify("Jobs", QUEUE, "KmsMasterKeyId"))
    assert found(check(account, "shop")) == [("export-missing", "Jobs")]
    assert found(check(account, "shop-net")) == [("export-in-use", "Out")]

    fake.propose(net, exporting("old"), {"Resources": {}, "Outputs": exporting("new")["Outputs"] | {"Old": OLD}})
    together = check(account, "shop*")
    assert [(it["stack"]["name"], it["passed"]) for it in together] == [("shop-net", True), ("shop", True)]
    assert together[1]["notes"][0] == "Deploy shop-net before shop, which imports its new export new."

    fake.propose(net, exporting("old"), EMPTY)
    fake.propose(shop, importing("old"), EMPTY, change("Remove", "Jobs", QUEUE, PolicyAction="Retain"))
    assert check(account, "shop", "shop-net")[1]["notes"][0].startswith("Deploy shop before shop-net")


def test_an_export_that_is_renamed_under_its_only_importer_has_no_order_that_works(account, fake, shop):
    net = account.stack("shop-net")
    fake.export(net, "old", "x", "shop")
    fake.propose(net, exporting("old"), exporting("new"))
    fake.propose(shop, importing("old"), importing("new"), modify("Jobs", QUEUE, "KmsMasterKeyId"))
    assert [found(it) for it in check(account, "shop*")] == [[("export-in-use", "Out")], []]


def test_a_pattern_may_match_a_stack_with_no_change_set_but_a_name_may_not(account, fake, shop):
    def run(*names):
        return account.cli("check", *names, "--change-set", "next", "--json")

    account.stack("shop-idle")
    assert run("shop*").returncode == 2 and "none of these stacks" in run("shop*").stderr
    fake.propose(shop, EMPTY, EMPTY)
    assert run("shop*").returncode == 0 and ("not-checked", None) in found(check(account, "shop*")[0], "warning")
    for names in (["shop", "shop-idle"], ["shop", "other-*"]):
        partial = run(*names)
        assert partial.returncode == 2 and [it["stack"]["name"] for it in json.loads(partial.stdout)] == ["shop"]


def test_standing_warnings_that_the_change_set_leaves_alone_are_one_line_unless_they_fail_it(account, fake, shop):
    template = {"Resources": {name: resource(TABLE) for name in ("Changed", "Idle", "Other")}}
    fake.propose(shop, template, template, modify("Changed", TABLE, "BillingMode"))
    folded = account.cli("check", "shop", "--change-set", "next").stdout
    assert "shop > Changed" in folded and "Idle" not in folded and "2 warnings (2 unprotected-data)" in folded
    assert max(Counter(f"{name} {request}" for name, request in account.calls).values()) == 1
    assert len(check(account)["findings"]) == 3
    for flags in (["--strict"], ["--deny", "unprotected-data"]):
        assert "shop > Idle" in account.cli("check", "shop", "--change-set", "next", *flags).stdout


def test_the_dates_of_retired_runtimes_are_those_that_cfn_lint_has():
    entries = tomllib.loads((PROJECT / "src/catalogue/one-way.toml").read_text())["change"]
    (since,) = (entry["retired"]["since"] for entry in entries if "retired" in entry)
    theirs = {
        name: it["update-block"] for name, it in load_resource(AdditionalSpecs, "LmbdRuntimeLifecycle.json").items()
    }
    ours = {name: date for date, names in since.items() for name in names}
    assert ours == {name: date for name, date in theirs.items() if date and date <= max(since)}


def test_each_property_and_action_that_the_forecasts_name_is_in_its_types_schema():
    entries = tomllib.loads((PROJECT / "src/catalogue/one-way.toml").read_text())["change"]
    for entry in entries:
        for resource_type, name in (entry.get("grows", {}) | entry.get("gains", {})).items():
            assert resource_type.startswith("Custom::") or name in schema_of(resource_type)["properties"]
    for paired in tomllib.loads((PROJECT / "src/forecast/inverses.toml").read_text())["properties"]:
        schema = schema_of(paired["type"])
        assert paired["name"] in schema["properties"]
        assert {paired["adds"], paired["removes"]} <= set(schema["handlers"]["update"]["permissions"])
