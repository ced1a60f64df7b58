"""The plain boto3 function that cfn-medic is measured against. It keeps no ledger and names no cause."""

import json
import os
from typing import Any

import boto3

cloudformation = boto3.client("cloudformation")
sns = boto3.client("sns")


def handler(event: dict[str, Any], _context: object) -> None:
    stack_id = event["detail"]["stack-id"]
    stack = cloudformation.describe_stacks(StackName=stack_id)["Stacks"][0]
    events = cloudformation.describe_stack_events(StackName=stack_id)["StackEvents"]
    reasons = [each.get("ResourceStatusReason") for each in events if each["ResourceStatus"].endswith("FAILED")]
    for topic in ("TEXT", "CHAT", "JSON"):
        message = json.dumps({"stack": stack["StackName"], "status": stack["StackStatus"], "reasons": reasons})
        sns.publish(TopicArn=os.environ[f"MEDIC_{topic}_TOPIC"], Subject=stack["StackName"], Message=message)
