"""However `improve` is cut short, the same command ends where an undisturbed one does.

REVISER_TEST_KILLS=40 tries that many seeded points of each kind.
"""

import json
import os
import random
import re
import shutil
import signal
import time
from contextlib import contextmanager, suppress
from unittest.mock import patch

import psutil
import pytest
from forks import COMMANDS
from kit import RIGHT, TOOLS, WRONG, Folder, fenced
from model_server import Failure, ModelServer

from reviser.store import Store

POINTS = int(os.environ.get("REVISER_TEST_KILLS", "2"))
IMPROVE = ("improve", "--model", "openai:test", "--json")
REPLIES = {"alpha": RIGHT, "beta": RIGHT, "gamma": WRONG.replace(">= 90", ">= 20"), "delta": "("}
STEPS = 16
"""An undisturbed command has more steps than this. Each commit is two: just before, just after."""
# Signals the command some seconds after one step, or else holds it at the next until then.
SIGNALLED = """
import contextlib, itertools, os, signal, sys, threading, time
from reviser.cli import main
from reviser.store import Store

at, number, delay = int(sys.argv.pop(1)), int(sys.argv.pop(1)), float(sys.argv.pop(1))
timer = threading.Timer(delay, os.killpg, [0, number])
steps, write = itertools.count(1), Store.write

def step():
    if (now := next(steps)) == at:
        timer.start()
    if now == at + bool(delay):
        timer.join()
        time.sleep(0.1)

@contextlib.contextmanager
def counted(self):
    with write(self) as con:
        yield con
        step()
    step()

Store.write = counted
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""
CRAMPED = """
import resource, sys
from reviser.cli import main

sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_FSIZE, [int(sys.argv.pop(1))] * 2)
main()
"""


def plan_of(call):
    return re.search(r"Task of (\w+)", call.prompt)[1]


def answer(call):
    time.sleep(0.03 * list(REPLIES).index(plan_of(call)))
    return fenced(REPLIES[plan_of(call)])


class Trial(Folder):
    def __init__(self, root, server):
        super().__init__(root)
        self.server, self.never_again = server, []
        self.env = server.env()
        self.write("shop.py", TOOLS)
        self.configure(sections="[provider]\nretries = 0")
        for name in REPLIES:
            self.plan(name, WRONG, task=f"Task of {name}: thank customers for orders from 50.")

    def start(self, *program, command=IMPROVE):
        env = os.environ | self.env | {"PYTHONDONTWRITEBYTECODE": "1"}  # a full disk cuts it
        return COMMANDS.start([*(program or ["-m", "reviser"]), "-C", self.root, *command], env)

    def signalled(self, step, how, delay=0):
        return self.watch(self.start("-c", SIGNALLED, step, int(how), delay))

    def watch(self, process, after=None, act=None):
        """From that long after the work began, act until it succeeds. See a clean end."""
        family, began = set(), None
        while process.poll() is None:
            with suppress(psutil.Error):
                family.update(psutil.Process(process.pid).children(recursive=True))
            began = began or ((self.root / ".reviser").exists() and time.monotonic())
            if act and began and time.monotonic() - began > after:
                with suppress(psutil.Error, ProcessLookupError):
                    act = None if act(psutil.Process(process.pid)) else act
            time.sleep(0.03)
        stderr = process.communicate(timeout=20)[1]
        assert "Traceback" not in stderr and not act, stderr
        deadline = time.monotonic() + 20
        while alive := list(filter(running, family)):
            assert time.monotonic() < deadline, alive
            time.sleep(0.02)
        self.never_again.append((len(self.server.calls), self.answered()))
        return process.returncode, stderr

    def answered(self):
        """Read from a copy, so that any recovery is left to the next command."""
        copy = self.root.with_name("copy")
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(self.root, copy)
        return {row["plan"] for row in Store(copy).query("SELECT plan FROM model_calls")}

    def finish(self):
        result = json.loads(self.cli(*IMPROVE).stdout)
        for since, plans in self.never_again:
            assert not plans & set(map(plan_of, self.server.calls[since:]))
        return (
            result["seen"],
            result["unseen"],
            [(plan["plan"], plan["decision"]) for plan in result["plans"]],
            self.sql("SELECT run_id, status, outcome, current FROM runs ORDER BY ALL"),
            self.sql("SELECT run_id, seq, tool, args::VARCHAR FROM calls ORDER BY ALL"),
            self.sql("SELECT plan FROM model_calls ORDER BY ALL"),
            self.sql(
                "SELECT plan, decision FROM revisions WHERE decision <> 'no_reply' ORDER BY 1"
            ),
        )


def running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture(scope="module")
def server():
    with ModelServer(answer) as started:
        yield started


@pytest.fixture(scope="module")
def commits():
    """Fills with copies of the undisturbed project, as a kill in each transaction leaves it."""
    return []


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, server, commits):
    calm, write = Trial(tmp_path_factory.mktemp("calm") / "project", server), Store.write

    @contextmanager
    def copying(store):
        with write(store) as con:
            yield con
            commits.append(shutil.copytree(calm.root, calm.root.with_name(str(len(commits)))))

    with patch.object(Store, "write", copying):
        figures = calm.finish()
    assert len(server.calls) == len(REPLIES) and 2 * len(commits) > STEPS
    assert (figures[1]["before"], figures[1]["after"]) == (12, 16)
    return figures


@pytest.fixture
def trial(tmp_path, server, undisturbed):
    made = Trial(tmp_path / "project", server)
    yield made
    server.script = answer
    assert made.finish() == undisturbed


def test_the_same_command_continues_from_every_commit(server, undisturbed, commits):
    for root in commits:
        trial = Trial(root, server)
        trial.never_again.append((len(server.calls), trial.answered()))
        assert trial.finish() == undisturbed, root.name


@pytest.mark.parametrize("seed", range(POINTS))
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_a_signal_at_a_random_moment(trial, how, seed):
    chance = random.Random(seed + 100 * how)
    code, stderr = trial.signalled(chance.randrange(1, STEPS), how, chance.uniform(0.001, 0.2))
    assert code == (130 if how == signal.SIGINT else -how), stderr
    assert code != 130 or "the same command continues" in stderr


def test_a_crash_loop(trial):
    """Each attempt is killed, just before or just after a commit, a little further on."""
    for step in (3, 4, 5):
        code, stderr = trial.signalled(step, signal.SIGKILL)
        assert code == -signal.SIGKILL, stderr


@pytest.mark.skipif(POINTS < 10, reason="slow")
@pytest.mark.parametrize("step", range(1, POINTS))
def test_a_kill_at_one_commit(trial, step):
    code, stderr = trial.signalled(step, signal.SIGKILL)
    assert code == -signal.SIGKILL or (code == 0 and step > STEPS), stderr


@pytest.mark.parametrize("seed", range(POINTS // 2))
def test_a_full_disk(trial, seed):
    chance = random.Random(seed)
    for room in (chance.randrange(30_000), chance.randrange(30_000, 3_000_000)):
        code, stderr = trial.watch(trial.start("-c", CRAMPED, room))
        assert code == 3 or (code == 0 and room > 30_000), stderr
        assert code == 0 or "incomplete: " in stderr


@pytest.mark.parametrize("seed", range(POINTS // 2))
def test_dead_workers(trial, seed):
    def kill_workers(process):
        children = process.children(recursive=bool(seed % 2))
        for child in children[::-1]:
            child.kill()
        return children

    code, stderr = trial.watch(trial.start(), random.Random(seed).random() ** 2, kill_workers)
    assert code == 0, stderr


def test_a_provider_outage(trial):
    trial.server.script = lambda call: answer(call) if plan_of(call) == "beta" else Failure(503)
    assert trial.watch(trial.start())[0] == 3
    assert trial.answered() == {"beta"}


def test_readers_work_and_a_writer_queues_while_the_model_thinks(trial):
    others = []

    def slow(call):
        if plan_of(call) == "alpha":
            others.append(trial.start(command=["run", "--json"]))
            others.append(others[0].stderr.readline())
            others.append(trial.json("sql", "SELECT count(*) AS n FROM runs WHERE split = 'seen'"))
            others.append(trial.cli("report").stdout)
        return answer(call)

    trial.server.script = slow
    assert trial.watch(trial.start())[0] == 0
    writer, note, counted, report = others
    assert "Waiting for another reviser command" in note
    assert json.loads(writer.communicate()[0])["executed"] == 0
    assert counted[0]["n"] >= 20
    assert "alpha" in report
