"""Run or validate a state machine on the moto server that serve.py started.

engine.py run PLAN        reads a variant on stdin, and prints a trace
engine.py validate PLAN   prints what is wrong, and exits with 1 if anything is
"""

import json
import os
import sys
import time
import uuid
from pathlib import Path

import botocore.session
from botocore.config import Config
from botocore.exceptions import ClientError, EndpointConnectionError

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
ENDPOINT = f"http://127.0.0.1:{os.environ.get('MOTO_PORT', '5055')}"
ROLE = "arn:aws:iam::123456789012:role/example"
SESSION = botocore.session.get_session()


def client(service):
    """Always moto, with dummy credentials: never an account of yours."""
    config = Config(retries={"total_max_attempts": 1}, proxies={})
    keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
    return SESSION.create_client(service, "us-east-1", endpoint_url=ENDPOINT, config=config, **keys)


def deploy(machines, definition):
    made = machines.create_state_machine(name=uuid.uuid4().hex, definition=definition, roleArn=ROLE)
    return made["stateMachineArn"]


def make_world(state):
    """A table and a queue for this run alone, by the names that plans know them by."""
    name, tables = uuid.uuid4().hex, client("dynamodb")
    tables.create_table(
        TableName=f"orders-{name}",
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )
    for order in state["orders"]:
        tables.put_item(TableName=f"orders-{name}", Item={k: {"S": v} for k, v in order.items()})
    queue = client("sqs").create_queue(QueueName=f"refunds-{name}")["QueueUrl"]
    return {"${Orders}": f"orders-{name}", "${Refunds}": queue}


def run(definition, variant):
    names, machines = make_world(variant["state"]), client("stepfunctions")
    for placeholder, name in names.items():
        definition = definition.replace(placeholder, name)
    execution = machines.start_execution(
        stateMachineArn=deploy(machines, definition), input=json.dumps(variant["input"])
    )["executionArn"]
    while machines.describe_execution(executionArn=execution)["status"] == "RUNNING":
        time.sleep(0.02)
    text = json.dumps(trace_of(machines.get_execution_history(executionArn=execution)["events"]))
    for placeholder, name in names.items():
        text = text.replace(name, placeholder)
    print(text)


def trace_of(events):
    """reviser reads histories as they are too, but then a tool is named after its state."""
    trace, tasks = {"calls": []}, {}
    for event in events:
        kind = event["type"]
        details = next((value for key, value in event.items() if key.endswith("Details")), {})
        error = ": ".join(details[key] for key in ("error", "cause") if key in details) or kind
        # Following each event back to its own task keeps parallel branches apart.
        call = tasks[event["id"]] = tasks.get(event.get("previousEventId"))
        if kind == "TaskScheduled":
            tool = f"{details['resourceType']}.{details['resource']}"
            tasks[event["id"]] = {"tool": tool, "args": json.loads(details["parameters"])}
            trace["calls"].append(tasks[event["id"]])
        elif kind == "TaskSucceeded":
            result = json.loads(details["output"])
            call["result"] = {k: v for k, v in result.items() if not k.startswith("Sdk")}
        elif kind in ("TaskFailed", "TaskTimedOut"):
            call["error"] = error
        elif kind == "ExecutionSucceeded":
            trace["output"] = json.loads(details["output"])
        elif kind in ("ExecutionFailed", "ExecutionTimedOut", "ExecutionAborted"):
            trace["error"] = error
    return trace


def validate(definition):
    try:
        json.loads(definition)
        deploy(client("stepfunctions"), definition)
    except json.JSONDecodeError as error:
        sys.exit(f"line {error.lineno}: not JSON: {error.msg}")
    except ClientError as error:
        sys.exit(error.response["Error"]["Message"].partition(" in definition")[0])


if __name__ == "__main__":
    action, plan = sys.argv[1], Path(sys.argv[2]).read_text(encoding="utf-8")
    try:
        run(plan, json.load(sys.stdin)) if action == "run" else validate(plan)
    except EndpointConnectionError:
        print(f"nothing answers at {ENDPOINT}; start serve.py", file=sys.stderr)
        sys.exit(126)  # "could not run", which says nothing of the plan
