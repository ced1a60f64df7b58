"""A fake of CloudFormation. It is needed because moto cannot make a rollback fail."""

from datetime import UTC, datetime, timedelta
from typing import Any

ACCOUNT = "123456789012"
REGION = "eu-west-1"
NESTED = "AWS::CloudFormation::Stack"
PAGE = 100

Fields = dict[str, Any]
# A logical id, a resource type and a reason.
Fault = tuple[str, str, str]

INVALID: Fault = ("Api", "AWS::Lambda::Function", "The handler name is not valid.")
EXPIRED: Fault = ("Cdn", "AWS::CloudFront::Distribution", "The security token included in the request is expired")
DENIED: Fault = (
    "Orders",
    "AWS::DynamoDB::Table",
    f'Resource handler returned message: "User: arn:aws:sts::{ACCOUNT}:assumed-role/deploy/AWSCloudFormation is not '
    f"authorized to perform: dynamodb:UpdateTable on resource: arn:aws:dynamodb:{REGION}:{ACCOUNT}:table/orders "
    '(Service: DynamoDb, Status Code: 400, Request ID: R1)" (RequestToken: 1a, HandlerErrorCode: AccessDenied)',
)


class Refusal(Exception):
    """An error that the fake AWS answers a call with."""

    def __init__(self, code: str, message: str = "refused", status: int = 400) -> None:
        self.code, self.message, self.status = code, message, status


class Stack:
    def __init__(self, name: str, root: "Stack | None" = None, minutes_ago: float = 1) -> None:
        self.name, self.root = name, root
        self.arn = f"arn:aws:cloudformation:{REGION}:{ACCOUNT}:stack/{name}/1a2b"
        self.began = self.clock = datetime.now(UTC) - timedelta(minutes=minutes_ago)
        self.status = "CREATE_COMPLETE"
        self.events: list[Fields] = []
        self.change_sets: list[Fields] = []
        # The fields that DescribeStacks returns and ListStacks does not.
        self.settings: Fields = {"RoleARN": f"arn:aws:iam::{ACCOUNT}:role/deploy"}

    def log(self, logical_id: str, kind: str, status: str, reason: str | None = None, **more: object) -> None:
        owner = self.root or self
        owner.clock += timedelta(milliseconds=1)
        self.events.append(
            {
                "StackId": self.arn,
                "StackName": self.name,
                "EventId": f"{self.name}-{len(self.events)}",
                "Timestamp": owner.clock.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
                "LogicalResourceId": logical_id,
                "PhysicalResourceId": f"{self.name}-{logical_id}".lower(),
                "ResourceType": kind,
                "ResourceStatus": status,
                "ResourceProperties": '{"Password": "from-the-properties"}',
                **({"ResourceStatusReason": reason} if reason else {}),
                **more,
            }
        )

    def enter(self, status: str, reason: str | None = None, **more: object) -> None:
        self.status = status
        self.log(self.name, NESTED, status, reason, PhysicalResourceId=self.arn, **more)

    def begin(self, status: str = "UPDATE_IN_PROGRESS", minutes_ago: float = 0) -> "Stack":
        self.began = self.clock = datetime.now(UTC) - timedelta(minutes=minutes_ago)
        self.enter(status, "User Initiated")
        return self

    def fail(self, faults: list[Fault], ends: str, **more: object) -> None:
        for logical_id, kind, reason in faults:
            self.log(logical_id, kind, "DELETE_FAILED" if ends == "DELETE_FAILED" else "UPDATE_FAILED", reason, **more)
        self.enter(ends)

    def block(self, *blockers: Fault, **more: object) -> "Stack":
        """Scripts an update that fails, and a rollback that then fails on `blockers`."""
        self.enter("UPDATE_IN_PROGRESS", "User Initiated")
        self.fail([INVALID], "UPDATE_ROLLBACK_IN_PROGRESS")
        self.fail(list(blockers), "UPDATE_ROLLBACK_FAILED", **more)
        return self

    def propose(self, status: str, reason: str = "", minutes_later: float = 0.5) -> Fields:
        """Adds a change set, and returns its summary."""
        made = (self.began + timedelta(minutes=minutes_later)).strftime("%Y-%m-%dT%H:%M:%SZ")
        arn = f"arn:aws:cloudformation:{REGION}:{ACCOUNT}:changeSet/{self.name}/{len(self.change_sets)}"
        self.change_sets.append(
            {"ChangeSetId": arn, "StackId": self.arn, "Status": status, "StatusReason": reason, "CreationTime": made}
        )
        return self.change_sets[-1]

    def pointer(self) -> Fault:
        """Returns the failure that this nested stack's parent logs for it."""
        return self.name.rpartition("-")[2], NESTED, f"Embedded stack {self.arn} was not successfully updated."

    def summary(self) -> Fields:
        return {
            "StackId": self.arn,
            "StackName": self.name,
            "StackStatus": self.status,
            "CreationTime": self.began.strftime("%Y-%m-%dT%H:%M:%SZ"),
            **({"RootId": self.root.arn} if self.root else {}),
        }

    def announcement(self, kind: str = "Stack Status Change") -> Fields:
        """Returns the event that EventBridge would send about the stack's current status."""
        detail = {"stack-id": self.arn, "status-details": {"status": self.status}}
        return {"source": "aws.cloudformation", "detail-type": f"CloudFormation {kind}", "detail": detail}


class CloudFormation:
    """Answers CloudFormation's calls. Each handler is named after its API action."""

    def __init__(self) -> None:
        self.stacks: list[Stack] = []

    def find(self, request: Fields) -> Stack:
        for stack in self.stacks:
            has_name = request["StackName"] == stack.name and stack.status != "DELETE_COMPLETE"
            if has_name or request["StackName"] == stack.arn:
                return stack
        raise Refusal("ValidationError", f"Stack with id {request['StackName']} does not exist")

    def DescribeStacks(self, request: Fields) -> Fields:
        stack = self.find(request)
        return {"Stacks": [stack.summary() | stack.settings]}

    def ListStacks(self, request: Fields) -> Fields:
        found = [stack for stack in self.stacks if stack.status in request.values()]
        start = int(request.get("NextToken", 0))
        more = {"NextToken": start + PAGE} if start + PAGE < len(found) else {}
        return {"StackSummaries": [stack.summary() for stack in found[start : start + PAGE]], **more}

    def DescribeStackEvents(self, request: Fields) -> Fields:
        events = self.find(request).events
        end = int(request.get("NextToken", len(events)))
        start = max(end - PAGE, 0)
        return {"StackEvents": events[start:end][::-1], **({"NextToken": start} if start else {})}

    def ListStackResources(self, request: Fields) -> Fields:
        stack = self.find(request)
        latest = {
            event["LogicalResourceId"]: event for event in stack.events if event["PhysicalResourceId"] != stack.arn
        }
        summaries = [event | {"LastUpdatedTimestamp": event["Timestamp"]} for event in latest.values()]
        return {"StackResourceSummaries": summaries}

    def ListChangeSets(self, request: Fields) -> Fields:
        return {"Summaries": self.find(request).change_sets}

    def CancelUpdateStack(self, request: Fields) -> Fields:
        """The rollback ends at once."""
        stack = self.find(request)
        stack.enter("UPDATE_ROLLBACK_IN_PROGRESS", "User Initiated")
        stack.enter("UPDATE_ROLLBACK_COMPLETE")
        return {}

    def ContinueUpdateRollback(self, request: Fields) -> Fields:
        stack = self.find(request)
        if stack.status != "UPDATE_ROLLBACK_FAILED":
            raise Refusal("ValidationError", "Words that AWS does not document")
        stack.enter("UPDATE_ROLLBACK_IN_PROGRESS", "User Initiated", ClientRequestToken=request["ClientRequestToken"])
        return {}
