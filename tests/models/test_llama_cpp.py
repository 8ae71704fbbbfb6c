"""Both SDKs against a real llama.cpp server. Opt-in: docs/models.md says how to run it."""

import json
import os
import socket
import subprocess
import time
from contextlib import suppress
from dataclasses import replace
from http.client import HTTPConnection
from pathlib import Path

import pytest
from model_server import KEY
from models.rig import Desk

from reviser.errors import InputError
from reviser.models import Request

WEIGHTS = os.environ.get("REVISER_TEST_GGUF")
pytestmark = pytest.mark.skipif(not WEIGHTS, reason="set REVISER_TEST_GGUF to a model file")
HELLO = Request("hello", "v1", "revise", "Be brief.", "What is the capital of France?")


def healthy(port):
    with suppress(OSError):
        connection = HTTPConnection("127.0.0.1", port, timeout=5)
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    program = os.environ.get("REVISER_TEST_LLAMA_SERVER", "llama-server")
    options = f"--host 127.0.0.1 --port {port} --api-key {KEY} --offline -c 8192 -np 1 -t 1"
    template = Path(__file__).with_name("chat_with_tools.jinja")
    command = [program, "-m", WEIGHTS, "--chat-template-file", template, *options.split()]
    log = tmp_path_factory.mktemp("llama") / "log"
    with log.open("w") as out:
        process = subprocess.Popen(command, stdout=out, stderr=out)
    try:
        deadline = time.monotonic() + 120
        while not healthy(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


@pytest.fixture
def desk(shop, url, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", KEY)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    made = Desk(shop, f"{provider}:local")
    made.settings |= {"temperature": 0, "max_tokens": 40}
    return made


def test_a_plan_is_revised_by_one_call(desk, shop):
    """A tiny model writes no good plan, so any decision on a real reply will do."""
    shop.configure(sections="[provider]\nmax_tokens = 40\ntemperature = 0")
    [first], [again] = (shop.json("revise", "--model", desk.model)["plans"] for _ in range(2))
    [call] = shop.sql("FROM model_calls")
    assert first == again
    assert first["decision"] in ("accepted", "rejected", "invalid", "unchanged")
    assert call["text"].strip()
    assert call["input_tokens"] > 200
    assert 0 < call["output_tokens"] <= 40


def test_a_reply_ends_or_is_cut_off_at_the_limit(desk):
    assert "Paris" in desk.ask([HELLO])["hello"].text
    short = desk.ask([replace(HELLO, max_tokens=2)])["hello"]
    assert ("cut off" in short.problem, short.output_tokens) == (True, 2)


def test_a_bad_key_and_the_lack_of_batches_are_named(desk, provider, monkeypatch):
    with pytest.raises(InputError, match="has no batch API"):
        desk.ask([HELLO], batch=True)
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "wrong")
    with pytest.raises(InputError, match="rejected the key"):
        desk.ask([HELLO])


def turn(calls, blocks, wanted):
    told = {"text": f"now call get_order with id {wanted}", "failed": False}
    results = [{"id": call["id"], **told} for call in calls]
    return {"text": "", "tool_calls": calls, "blocks": blocks, "results": results}


def test_a_tool_call_comes_back_and_its_result_is_read(desk):
    """A tiny model calls a tool only after it has seen some calls."""
    schema = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
    tools = ({"name": "get_order", "description": "Fetch an order.", "parameters": schema},)
    turns = []
    for n in (1, 2, 3):
        call = {"id": f"c{n}", "name": "get_order"}
        block = call | {"type": "tool_use", "input": {"id": n}}
        turns.append(turn([call | {"arguments": json.dumps({"id": n})}], [block], n + 1))
    request = Request("p", "v1", "stepwise", "", "Call get_order with id 1.", tools=tools)
    for n in (4, 5):
        reply = desk.ask([replace(request, turns=tuple(turns))])["p"]
        [call] = reply.tool_calls
        assert (call["name"], json.loads(call["arguments"])) == ("get_order", {"id": n})
        turns.append(turn(reply.tool_calls, reply.blocks, n + 1))


@pytest.mark.parametrize("provider", ["anthropic"])
def test_a_streamed_reply(desk):
    desk.settings["max_tokens"] = 30_000
    reply = desk.ask([HELLO])["hello"]
    assert ("Paris" in reply.text, reply.problem, reply.output_tokens > 0) == (True, None, True)
