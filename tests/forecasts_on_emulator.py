"""Checks change sets on an emulator, executes them, and compares each forecast with what happened.

`make test-emulator` runs these tests.
"""

import json
import subprocess
from http.client import HTTPConnection
from urllib.parse import parse_qsl
from xml.etree.ElementTree import Element, tostring

import pytest
from botocore.exceptions import WaiterError
from harness.account import TARGET, to_xml
from harness.change_sets import resource, schema_of
from harness.web import Web


@pytest.fixture(scope="module")
def environment(emulator):
    """Leads to the emulator through a proxy, which adds schemas and the search for a physical id."""

    def answer(path, headers, body):
        request = dict(parse_qsl(body.decode()))
        action = request["Action"]
        if action == "DescribeType":
            result = {f"{action}Result": {"Schema": json.dumps(schema_of(request["TypeName"]))}}
            return 200, {}, tostring(to_xml(Element(f"{action}Response"), result))
        if physical_id := request.get("PhysicalResourceId"):
            client = emulator.client("cloudformation")
            for stack in client.describe_stacks()["Stacks"]:
                listed = client.list_stack_resources(StackName=stack["StackName"])["StackResourceSummaries"]
                if any(it["PhysicalResourceId"] == physical_id for it in listed):
                    body = f"Action={action}&StackName={stack['StackName']}".encode()
        connection = HTTPConnection(emulator.url.removeprefix("http://"))
        connection.request("POST", path, body, {name: headers[name] for name in ("authorization", "content-type")})
        response = connection.getresponse()
        return response.status, {}, response.read()

    return emulator.environment | {"AWS_ENDPOINT_URL": Web(answer).url}


def bus(name):
    return resource("AWS::Events::EventBus", Name=name)


def table(name, indexes=()):
    def keys(attribute):
        return [{"AttributeName": attribute, "KeyType": "HASH"}]

    projection = {"ProjectionType": "ALL"}
    added = [{"IndexName": index, "KeySchema": keys(index), "Projection": projection} for index in indexes]
    attributes = [{"AttributeName": attribute, "AttributeType": "S"} for attribute in ("id", *indexes)]
    more = {"GlobalSecondaryIndexes": added} if added else {}
    properties = {"KeySchema": keys("id"), "AttributeDefinitions": attributes, "BillingMode": "PAY_PER_REQUEST"}
    return resource("AWS::DynamoDB::Table", TableName=name, **properties, **more)


def role(name, path):
    trust = {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}
    return resource("AWS::IAM::Role", RoleName=name, Path=path, AssumeRolePolicyDocument={"Statement": [trust]})


def stored(value):
    return resource("AWS::SSM::Parameter", Type="String", Value=value)


def exporting(name, value):
    return {"Resources": {"Main": stored(value)}, "Outputs": {"Out": {"Value": value, "Export": {"Name": name}}}}


def only(declared, logical_id="Main"):
    return {"Resources": {logical_id: declared}}


IAM = ["CAPABILITY_NAMED_IAM"]
# AWS documents these failures, but the emulator lets such an update through.
NOT_ENFORCED = ("index-changes", "export-in-use", "stack-policy")
IMPORTS_USED = only(stored({"Fn::ImportValue": "used"}))
NO_UPDATES = {"Statement": [{"Effect": "Deny", "Action": "Update:*", "Principal": "*", "Resource": "*"}]}
# The deployed template, the proposed one, the template of another stack, and the problem that should be foreseen.
CHANGES = {
    "plain": (only(stored("a")), only(stored("b")), None, None),
    "free-name": (only(stored("a")), only(bus("free"), "New"), only(bus("other")), None),
    "taken-name": (only(stored("a")), only(bus("taken"), "New"), only(bus("taken")), "name-taken"),
    "new-logical-id": (only(bus("moved")), only(bus("moved"), "New"), None, "name-taken"),
    "new-name": (only(role("first", "/a/")), only(role("second", "/b/")), None, None),
    "same-name": (only(role("fixed", "/a/")), only(role("fixed", "/b/")), None, "fixed-name"),
    "one-index": (only(table("one")), only(table("one", indexes=["aaa"])), None, None),
    "two-indexes": (only(table("two")), only(table("two", indexes=["aaa", "bbb"])), None, "index-changes"),
    "exported": (only(stored("a")), only(stored({"Fn::ImportValue": "there"})), exporting("there", "b"), None),
    "not-exported": (only(stored("a")), only(stored({"Fn::ImportValue": "gone"})), None, "export-missing"),
    "unused-export": (exporting("unused", "a"), exporting("unused", "b"), None, None),
    "used-export": (exporting("used", "a"), exporting("used", "b"), IMPORTS_USED, "export-in-use"),
    "policy": (only(stored("a")), only(stored("b")), None, "stack-policy"),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_forecast_agrees_with_what_the_change_set_then_does(emulator, environment, name):
    before, after, other, problem = CHANGES[name]
    client, often = emulator.client("cloudformation"), {"Delay": 1}
    for stack, template in ((name, before), (f"{name}-other", other)):
        if template:
            client.create_stack(StackName=stack, TemplateBody=json.dumps(template), Capabilities=IAM)
            client.get_waiter("stack_create_complete").wait(StackName=stack, WaiterConfig=often)
    if problem == "stack-policy":
        client.set_stack_policy(StackName=name, StackPolicyBody=json.dumps(NO_UPDATES))
    # The emulator does not find a change set by its name and its stack's ARN.
    arn = client.create_change_set(
        StackName=name, ChangeSetName="next", TemplateBody=json.dumps(after), Capabilities=IAM
    )["Id"]

    command = [TARGET / "debug/cfn-medic", "check", name, "--change-set", arn, "--allow", "data-loss", "--json"]
    result = json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE).stdout)
    foreseen = [it["code"] for it in result["findings"] if it["level"] == "problem" and not it["allowed"]]

    client.execute_change_set(StackName=name, ChangeSetName="next")
    try:
        client.get_waiter("stack_update_complete").wait(StackName=name, WaiterConfig=often)
        has_failed = False
    except WaiterError:
        has_failed = True
    assert foreseen == ([problem] if problem else [])
    assert has_failed == (problem is not None and problem not in NOT_ENFORCED)
