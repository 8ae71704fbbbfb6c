"""Step Functions and n8n."""

import json

ARN = "arn:aws:states:us-east-1:123456789012:execution:refund:job-1"
# Two parallel branches, whose events interleave; the first is retried.
HISTORY = [
    (0, "ExecutionStarted", {"input": '{"id": 1}'}),
    (0, "ParallelStateEntered", {"name": "Both"}),
    (2, "TaskStateEntered", {"name": "Pay"}),
    (2, "TaskStateEntered", {"name": "Mail"}),
    (3, "TaskScheduled", {"parameters": '{"sum": 5}'}),
    (4, "ActivityScheduled", {"input": '{"to": "a"}'}),
    (5, "TaskStarted", {}),
    (6, "ActivitySucceeded", {"output": '"sent"'}),
    (7, "TaskTimedOut", {"error": "States.Timeout"}),
    (9, "TaskScheduled", {"parameters": '{"sum": 5}'}),
    (10, "TaskSucceeded", {"output": "true"}),
    (11, "ExecutionSucceeded", {"output": "[]"}),
]
EVENTS = [
    {"id": n, "previousEventId": previous, "type": kind, "details": details}
    for n, (previous, kind, details) in enumerate(HISTORY, 1)
]
CALLS = [
    ("Pay", {"sum": 5}, None, "States.Timeout"),
    ("Mail", {"to": "a"}, "sent", None),
    ("Pay", {"sum": 5}, True, None),
]


def story(trace):
    return [(call.tool, call.args, call.result, call.error) for call in trace.calls]


def test_calls_follow_their_own_branch_in_either_order(read):
    for records in ([{"events": EVENTS}], [{"events": EVENTS[::-1]}], [EVENTS]):
        (trace,) = read(*records)
        assert (trace.input, trace.output, story(trace)) == ({"id": 1}, [], CALLS)


def test_cloudwatch_logs_name_the_plan_and_the_run(read):
    logged = [event | {"id": str(event["id"]), "execution_arn": ARN} for event in EVENTS]
    for records in (logged, [{"events": [{"message": json.dumps(e)} for e in logged]}]):
        (trace,) = read(*records)
        assert (trace.plan, trace.run_id, story(trace)) == ("refund", "job-1", CALLS)


def test_one_page_of_a_history_is_unmeasurable(load, folder):
    done = load([{"events": EVENTS[:6], "nextToken": "more"}], plan="refund")
    assert folder.sql("SELECT outcome FROM runs") == [{"outcome": "unmeasurable"}]
    assert "export all pages" in str(done.notes)


def test_n8n_tools_of_an_agent_count_and_its_model_does_not(read):
    def port(name, value):
        return {name: [[{"json": value}]]}

    nodes = {
        "Chat": [{"startTime": 1, "data": port("main", {"say": "hi"})}],
        "Model": [{"startTime": 2, "data": port("ai_languageModel", {})}],
        "Find": [
            {
                "startTime": 3,
                "inputOverride": port("ai_tool", {"q": 1}),
                "data": port("ai_tool", {"n": 2}),
            }
        ],
    }
    (trace,) = read({"id": 7, "data": {"resultData": {"runData": nodes}}})
    assert (trace.input, story(trace)) == ({"say": "hi"}, [("Find", {"q": 1}, {"n": 2}, None)])


def test_n8n_without_data_says_how_to_export(load):
    (problem,) = load([{"data": [{"id": 7, "workflowId": "w", "finished": True}]}]).rejects
    assert "includeData=true" in problem.cause
