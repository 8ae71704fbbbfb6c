"""`improve`, stopped while it talks to a model, continues and ends as an undisturbed one does.

REVISER_TEST_KILLS=40 tries that many seeds of each kind.
"""

import os
import random
import shutil
import signal
import threading
import time
from contextlib import suppress
from itertools import count

import pytest
from kit import Folder
from model_server import Failure, ModelServer
from models.command import REPLIES, Command, answer, plan_of

from reviser.store import Store

SEEDS = range(int(os.environ.get("REVISER_TEST_KILLS", "2")))
SIGNALS = pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])


def improve(folder, provider, *more):
    return Command(folder, "improve", "--model", f"{provider}:test", "--json", *more)


def figures(folder, result):
    """All but the cost, which a batch halves."""
    return (
        result["seen"],
        result["unseen"],
        [(plan["plan"], plan["decision"]) for plan in result["plans"]],
        result["spend"] | {"cost": None},
        folder.sql("SELECT plan, text FROM model_calls ORDER BY ALL"),
        folder.sql("SELECT run_id, outcome FROM runs ORDER BY ALL"),
    )


def answered(folder):
    """Read from a copy, so that any recovery is left to the next command."""
    copy = folder.root.with_name("copy")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(folder.root, copy)
    return {row["plan"] for row in Store(copy).query("SELECT plan FROM model_calls")}


def stop_at(server, start, how, point, delay=0):
    """Signal the command at its nth point: the start or the end of an HTTP request's work."""
    points, commands, done = count(), [], threading.Event()

    def hook(method, path):
        if next(points) == point:
            threading.Timer(delay, send).start() if delay else send()

    def send():
        with suppress(ProcessLookupError):
            os.killpg(commands[0].pid, how)
        done.set()

    server.before = server.after = hook
    commands.append(start())
    commands[0].wait(0, -how, 128 + how)
    assert done.wait(10), "the command never came to that point"
    server.before = server.after = lambda method, path: None


@pytest.fixture(scope="module")
def undisturbed(already_run, tmp_path_factory):
    folder = Folder(shutil.copytree(already_run, tmp_path_factory.mktemp("calm") / "plans"))
    with ModelServer(answer) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.env().items():
            patch.setenv(name, value)
        result = improve(folder, "openai").json()
    assert (result["unseen"]["before"], result["unseen"]["after"], len(server.calls)) == (12, 16, 4)
    return figures(folder, result)


@SIGNALS
@pytest.mark.parametrize("seed", SEEDS)
def test_live_calls(plans, server, undisturbed, how, seed):
    chance, provider = random.Random(f"{seed} {how}"), ("openai", "anthropic")[seed % 2]
    point, delay = chance.randrange(2 * len(REPLIES)), chance.uniform(0, 0.2)
    stop_at(server, lambda: improve(plans, provider), how, point, delay)
    stored, sent = answered(plans), len(server.calls)
    assert figures(plans, improve(plans, provider).json()) == undisturbed
    assert sorted(map(plan_of, server.calls[sent:])) == sorted(REPLIES.keys() - stored)
    assert sent - len(stored) <= (2 if how == signal.SIGKILL else 0)  # only calls in flight


@SIGNALS
@pytest.mark.parametrize("seed", SEEDS)
def test_batches(plans, server, undisturbed, how, seed):
    """The first two seeds stop it once the provider has the batch, before its id is recorded."""
    chance, provider = random.Random(f"{seed} {how}"), ("openai", "anthropic")[seed % 2]
    created, last = {"openai": (3, 7), "anthropic": (1, 7)}[provider]
    point, delay = (created, 0) if seed < 2 else (chance.randint(0, last), chance.uniform(0, 0.2))
    server.batch_polls, options = 1, ("--batch", "--wait")
    stop_at(server, lambda: improve(plans, provider, *options), how, point, delay)
    server.end_batches()
    assert figures(plans, improve(plans, provider, *options).json()) == undisturbed
    assert len(server.calls) == len(REPLIES)


def test_ctrl_c_waits_for_the_calls_that_are_paid_for(plans, server):
    together = threading.Barrier(2, lambda: os.killpg(command.pid, signal.SIGINT), timeout=60)

    def slow(call):
        together.wait()
        time.sleep(0.5)
        return answer(call)

    server.script = slow
    command = improve(plans, "anthropic")
    assert "the same command continues" in command.wait(130).stderr
    assert len(answered(plans)) == len(server.calls) == 2


def test_an_outage_midway(plans, server, undisturbed):
    down = Failure(529, "Overloaded", {"retry-after": "0"})
    server.script = lambda call: answer(call) if plan_of(call) == "beta" else down
    improve(plans, "anthropic").wait(3)
    server.script, sent = answer, len(server.calls)
    assert figures(plans, improve(plans, "anthropic").json()) == undisturbed
    assert sorted(map(plan_of, server.calls[sent:])) == ["alpha", "delta", "gamma"]
