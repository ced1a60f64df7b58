"""Fakes change sets, and the look-ups that `check` makes about them. The schemas are AWS's own, from cfn-lint."""

import json
from fnmatch import fnmatch

from cfnlint.schema import PROVIDER_SCHEMA_MANAGER

from .account import Account
from .stacks import PAGE, Fields, Refusal, Stack


def schema_of(resource_type: str) -> Fields:
    return dict(PROVIDER_SCHEMA_MANAGER.get_resource_schema("us-east-1", resource_type).schema)


def resource(resource_type: str, **properties: object) -> Fields:
    return {"Type": resource_type, "Properties": properties}


def change(action: str, logical_id: str, resource_type: str, **fields: object) -> Fields:
    return {"Action": action, "LogicalResourceId": logical_id, "ResourceType": resource_type} | fields


def modify(logical_id: str, resource_type: str, name: str, replaces: bool = False, **fields: object) -> Fields:
    target = {"Attribute": "Properties", "Name": name, "RequiresRecreation": "Always" if replaces else "Never"}
    details = [{"Target": target, "Evaluation": "Static"}]
    return change("Modify", logical_id, resource_type, Replacement=replaces, Details=details) | fields


class ChangeSets:
    def __init__(self, account: Account) -> None:
        self.account = account
        # The change set named `next`, the deployed template and the proposed template of each stack, by its ARN.
        self.change_sets: dict[str, Fields] = {}
        self.templates: dict[str, tuple[object, object]] = {}
        self.exports: list[Fields] = []
        self.importers: dict[str, list[str]] = {}
        # The role may call anything but the actions that match these patterns.
        self.role_lacks: list[str] = []
        account.canned |= {
            "DescribeChangeSet": self._describe,
            "DescribeEvents": lambda _: {},
            "DescribeStackResourceDrifts": lambda _: {},
            "DescribeStackResources": self._resources_of_owner,
            "DescribeType": lambda request: {"Schema": json.dumps(schema_of(request["TypeName"]))},
            "GetStackPolicy": lambda _: {},
            "GetTemplate": self._template,
            "ListExports": lambda _: {"Exports": self.exports},
            "ListImports": lambda request: {"Imports": self.importers.get(request["ExportName"], [])},
            "SimulatePrincipalPolicy": self._simulate,
        }

    def propose(self, stack: Stack, before: object, after: object, *changes: Fields, **fields: object) -> Fields:
        """A template is a dictionary, or its text."""
        self.templates[stack.arn] = before, after
        listed = [{"ResourceChange": it} for it in changes]
        self.change_sets[stack.arn] = stack.propose("CREATE_COMPLETE") | {"Changes": listed} | fields
        return self.change_sets[stack.arn]

    def export(self, stack: Stack, name: str, value: str, *importers: str) -> None:
        self.exports.append({"ExportingStackId": stack.arn, "Name": name, "Value": value})
        self.importers[name] = list(importers)

    def _find(self, request: Fields) -> Fields:
        for arn, change_set in self.change_sets.items():
            is_named = request["ChangeSetName"] == "next" and request["StackName"] == arn
            if is_named or request["ChangeSetName"] == change_set["ChangeSetId"]:
                return change_set
        raise Refusal("ChangeSetNotFound", status=404)

    def _describe(self, request: Fields) -> Fields:
        change_set, start = self._find(request), int(request.get("NextToken", 0))
        more = {"NextToken": start + PAGE} if start + PAGE < len(change_set["Changes"]) else {}
        return change_set | {"Changes": change_set["Changes"][start : start + PAGE]} | more

    def _template(self, request: Fields) -> Fields:
        both = self.templates.get(request["StackName"], ({"Resources": {}},) * 2)
        template = both["ChangeSetName" in request]
        return {"TemplateBody": template if isinstance(template, str) else json.dumps(template)}

    def _resources_of_owner(self, request: Fields) -> Fields:
        for stack in self.account.cloudformation.stacks:
            if any(event["PhysicalResourceId"] == request["PhysicalResourceId"] for event in stack.events):
                return {"StackResources": stack.events[:PAGE]}
        raise Refusal("ValidationError", f"Stack for {request['PhysicalResourceId']} does not exist")

    def _simulate(self, request: Fields) -> Fields:
        def result(action: str) -> Fields:
            lacks = any(fnmatch(action, pattern) for pattern in self.role_lacks)
            return {"EvalActionName": action, "EvalDecision": "implicitDeny" if lacks else "allowed"}

        return {"EvaluationResults": [result(it) for key, it in request.items() if key.startswith("ActionNames.")]}
