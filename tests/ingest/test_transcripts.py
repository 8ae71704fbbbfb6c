"""OpenAI chat and Responses, and Anthropic Messages, partly as their SDKs' types write them."""

import pytest

ASKED = {"role": "user", "content": "Thank order 1"}


def story(trace):
    return [(call.tool, call.args, call.result, call.error) for call in trace.calls]


def asks(*calls):
    listed = [{"id": id, "function": {"name": "get", "arguments": args}} for id, args in calls]
    return {"role": "assistant", "tool_calls": listed}


def answers(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


def test_a_result_goes_to_the_earliest_open_call_with_its_id(read):
    messages = [ASKED, asks(("a", "1"), ("b", "2")), answers("b", "two"), answers("a", "one")]
    messages += [asks(("a", "3"), ("c", "4")), answers("a", "three")]
    (trace,) = read({"messages": messages})
    assert [(c.args, c.result) for c in trace.calls] == [
        (1, "one"),
        (2, "two"),
        (3, "three"),
        (4, None),
    ]


MESSAGES = [ASKED, asks(("a", '{"id": 1}')), answers("a", "ok")]


@pytest.mark.parametrize(
    "records",
    [
        [MESSAGES],
        MESSAGES,
        [{"traj": MESSAGES, "reward": 1, "calls": 1}],
        [{"info": {}, "tasks": [{"id": 1}], "simulations": [{"messages": MESSAGES}], "seed": 1}],
        [{"march": {"first": {"messages": MESSAGES}}, "count": 1}],
        [{"custom_id": "1", "method": "POST", "body": {"model": "m", "messages": MESSAGES}}],
        [{"request": {"messages": MESSAGES}, "response": {"choices": []}}],
        [
            ASKED,
            {"role": "assistant", "function_call": {"name": "get", "arguments": '{"id": 1}'}},
            {"role": "function", "name": "get", "content": "ok"},
        ],
        [
            {"type": "human", "content": "Thank order 1"},
            {"type": "ai", "content": "", "tool_calls": [{"name": "get", "args": {"id": 1}}]},
            {"type": "tool", "content": "ok"},
        ],
    ],
)
def test_a_conversation_in_any_container(read, records):
    (trace,) = read(*records)
    assert (trace.input, story(trace)) == ("Thank order 1", [("get", {"id": 1}, "ok", None)])


def test_responses_items(read):
    from openai.types import responses

    call = responses.ResponseFunctionToolCall(
        type="function_call", id="fc_1", call_id="a", name="get", arguments='{"id": 1}'
    )
    items = [
        call.model_dump(),
        {"type": "function_call_output", "call_id": "a", "output": [{"text": "ok"}]},
        {"type": "mcp_call", "id": "m", "name": "find", "arguments": "{}", "error": "down"},
        {"type": "web_search_call", "id": "w"},
        {"type": "apply_patch_call", "call_id": "p", "operation": {"path": "x"}},
        {"type": "apply_patch_call_output", "call_id": "p", "status": "failed", "output": "stale"},
    ]
    (trace,) = read({"id": "resp_1", "input": "Thank order 1", "output": items})
    assert (trace.run_id, trace.input) == ("resp_1", "Thank order 1")
    assert story(trace) == [
        ("get", {"id": 1}, "ok", None),
        ("find", {}, "down", "down"),
        ("apply_patch", {"path": "x"}, "stale", "stale"),
    ]


def test_anthropic_blocks_in_a_log_of_two_sessions(read):
    from anthropic.types import ToolUseBlock

    use = ToolUseBlock(type="tool_use", id="a", name="get", input={"id": 1}).model_dump()
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "a", "content": "gone", "is_error": True}

    def line(session, role, *content):
        return {"type": role, "sessionId": session, "message": {"role": role, "content": content}}

    first, second = read(
        {"type": "summary", "summary": "Thanks"},
        line("s1", "assistant", search, use),
        line("s2", "assistant", use),
        line("s1", "user", result),
    )
    assert (first.run_id, story(first)) == ("s1", [("get", {"id": 1}, "gone", "gone")])
    assert (second.run_id, story(second)) == ("s2", [("get", {"id": 1}, None, None)])


def test_only_a_reward_of_0_or_1_is_an_outcome(read):
    traces = read(*({"messages": MESSAGES, "reward": reward} for reward in (1.0, 0, -0.5)))
    assert [trace.outcome for trace in traces] == ["pass", "fail", None]
    assert traces[2].scores == {"reward": -0.5}


def test_conversations_that_share_an_id_are_all_kept(load):
    records = [{"id": 1, "messages": [ASKED | {"content": text}]} for text in "ab"]
    assert load(records, plan="thank").runs == 2
    assert load(records, plan="thank").duplicates == 2
