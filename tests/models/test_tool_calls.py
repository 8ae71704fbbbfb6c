"""Native tool calling: what comes back, and what the next turn sends."""

import json
from dataclasses import replace

import pytest
from model_server import Answer
from models.rig import ONE_PROVIDER, in_turn, requests

SCHEMA = {"type": "object", "properties": {"id": {"type": "integer"}}}
TOOLS = ({"name": "get", "description": "Fetch an order.", "parameters": SCHEMA},)
CALLS = (("get", {"id": 1}), ("get", {"id": 2, "note": "é"}))
ROUTES = pytest.mark.parametrize(
    ("max_tokens", "options"),
    [(1000, {}), (30_000, {}), (1000, {"batch": True, "wait": True})],
    ids=["plain", "streamed", "batch"],
)


def two_turns(desk, server, answer, max_tokens=1000, **options):
    """The body of the second request, in which the second of the calls has failed."""
    server.script, server.batch_polls = in_turn(answer, "done"), 1
    [first] = requests(1, tools=TOOLS, max_tokens=max_tokens)
    reply = desk.ask([first], **options)["p0"]
    assert desk.ask([first], **options)["p0"] == reply
    assert [(c["name"], json.loads(c["arguments"])) for c in reply.tool_calls] == list(CALLS)
    results = [
        {"id": call["id"], "text": f"result {n}", "failed": bool(n)}
        for n, call in enumerate(reply.tool_calls)
    ]
    turn = {name: getattr(reply, name) for name in ("text", "tool_calls", "blocks")}
    last = desk.ask([replace(first, turns=(turn | {"results": results},))], **options)["p0"]
    assert (last.text, last.tool_calls, len(server.calls)) == ("done", None, 2)
    return server.calls[1].body


@ROUTES
@pytest.mark.parametrize("provider", ["anthropic"])
def test_anthropic_gets_its_blocks_back_unchanged(desk, server, max_tokens, options):
    answer = Answer("Looking.", calls=CALLS, thinking="Two orders.")
    body = two_turns(desk, server, answer, max_tokens, **options)
    assert body["tools"] == [
        {"name": "get", "description": "Fetch an order.", "input_schema": SCHEMA}
    ]
    _, said, heard = body["messages"]
    assert said["role"] == "assistant"
    assert said["content"] == [
        {"type": "thinking", "thinking": "Two orders.", "signature": "signed"},
        {"type": "text", "text": "Looking."},
        {"type": "tool_use", "id": "call_1_0", "name": "get", "input": CALLS[0][1]},
        {"type": "tool_use", "id": "call_1_1", "name": "get", "input": CALLS[1][1]},
    ]
    assert [(b["content"], b["is_error"]) for b in heard["content"]] == [
        ("result 0", False),
        ("result 1", True),
    ]


@pytest.mark.parametrize("provider", ["anthropic"])
def test_a_blank_text_block_is_not_sent_back(desk, server):
    body = two_turns(desk, server, Answer("\n\n", calls=CALLS))
    assert [block["type"] for block in body["messages"][1]["content"]] == ["tool_use"] * 2


@ROUTES
@pytest.mark.parametrize("provider", ["openai"])
def test_openai_gets_a_message_for_each_result(desk, server, max_tokens, options):
    body = two_turns(desk, server, Answer(calls=CALLS), max_tokens, **options)
    assert body["tools"] == [{"type": "function", "function": TOOLS[0]}]
    _, _, said, *heard = body["messages"]
    assert [json.loads(c["function"]["arguments"])["id"] for c in said["tool_calls"]] == [1, 2]
    assert heard == [
        {"role": "tool", "tool_call_id": f"call_2_{n}", "content": f"result {n}"} for n in (0, 1)
    ]


@ONE_PROVIDER
def test_runs_that_look_alike_do_not_share_a_reply(desk, server):
    asked = [request for run in "ab" for request in requests(1, tools=TOOLS, run=run)]
    assert len(desk.open().ask(asked)) == len(server.calls) == 2
