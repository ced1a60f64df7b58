"""A fake of the ECS services that updates wait for. Each service is named after its stack."""

import time

from .account import Account
from .stacks import ACCOUNT, REGION, Fields, Stack

ECS = f"arn:aws:ecs:{REGION}:{ACCOUNT}"
SERVICE = "AWS::ECS::Service"


class Services:
    def __init__(self, account: Account) -> None:
        self.rollouts_began: dict[str, float] = {}
        # How many tasks of each service's new deployment have crashed, and how many run.
        self.crashed: dict[str, int] = {}
        self.running: dict[str, int] = {}
        options = {"awslogs-group": "/ecs/web", "awslogs-stream-prefix": "ecs"}
        container = {"name": "web", "logConfiguration": {"logDriver": "awslogs", "options": options}}
        account.canned |= {
            "DescribeServices": self.describe,
            "ListTasks": self.list_tasks,
            "DescribeTasks": lambda request: {"tasks": [self.task(arn) for arn in request["tasks"]]},
            "DescribeTaskDefinition": lambda _: {"taskDefinition": {"containerDefinitions": [container]}},
            "FilterLogEvents": lambda _: {"events": [{"message": "KeyError: 'DATABASE_URL'"}]},
        }

    def roll_out(self, stack: Stack, crashed: int = 3) -> Stack:
        stack.log("Web", SERVICE, "UPDATE_IN_PROGRESS", PhysicalResourceId=f"{ECS}:service/prod/{stack.name}")
        self.rollouts_began[stack.name], self.crashed[stack.name] = (stack.root or stack).clock.timestamp(), crashed
        return stack

    def describe(self, request: Fields) -> Fields:
        (name,) = request["services"]
        new = {"id": "new", "status": "PRIMARY", "createdAt": self.rollouts_began[name], "desiredCount": 2}
        old = {"id": "old", "status": "ACTIVE", "createdAt": 1, "desiredCount": 2, "runningCount": 2}
        deployments = [new | {"runningCount": self.running.get(name, 0)}, old]
        return {"services": [{"status": "ACTIVE", "desiredCount": 2, "runningCount": 2, "deployments": deployments}]}

    def list_tasks(self, request: Fields) -> Fields:
        return {"taskArns": [f"{ECS}:task/prod/t{n}" for n in range(self.crashed[request["serviceName"]])]}

    def task(self, arn: str) -> Fields:
        return {
            "taskArn": arn,
            "taskDefinitionArn": f"{ECS}:task-definition/web:2",
            "startedBy": "new",
            "stopCode": "EssentialContainerExited",
            "stoppedReason": "Essential container in task exited",
            "createdAt": time.time() - 1 + int(arn[-1]) / 4,
            "stoppedAt": time.time() - 0.9 + int(arn[-1]) / 4,
            "containers": [{"name": "sidecar", "exitCode": 0}, {"name": "web", "exitCode": 1}],
        }
