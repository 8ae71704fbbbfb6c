"""What is redone and what is not, and what a failing worker costs."""

import os
import signal
import subprocess
import time
from dataclasses import replace

import psutil
import pytest
from kit import RIGHT, TOOLS, VARIANTS, WRONG

from reviser.execution import summary as running
from reviser.execution.workspace import RunOptions, open_workspace

pytestmark = pytest.mark.usefixtures("new_workers")

READING = (
    TOOLS.replace('"total": id * 10', '"total": id * rates.factor() + extras()')
    + """
import pathlib, rates

def extras():
    return len(list(pathlib.Path("extras").glob("*.txt")))
"""
)
RATES = """
import pathlib

def factor():
    with open("calls.log", "a") as log:
        log.write("called\\n")
    return int(pathlib.Path("factor.txt").read_text())
"""


def run(folder, **options):
    with open_workspace(folder.root, RunOptions(workers=1, **options)) as workspace:
        return running.run(workspace)


def misbehaving(folder, action):
    """Order 3 does this, on its own line."""
    first = "        if id < 0:\n"
    hook = f"        import os, pathlib, time\n        if id == 3:\n            {action}\n"
    folder.write("shop.py", TOOLS.replace(first, hook + first))


def test_a_change_is_noticed_and_nothing_else_is_redone(shop):
    shop.write("shop.py", READING)
    shop.write("rates.py", RATES)
    shop.write("factor.txt", "10")
    shop.write("extras/.keep", "")
    shop.plan("other", RIGHT)
    assert run(shop).executed == 20
    changed = [VARIANTS[0] | {"input": {"id": 99}}, *VARIANTS[1:]]
    for change, redone in [
        (lambda: None, 0),
        (lambda: shop.write("notes.py", "unrelated = 1"), 0),
        (lambda: shop.write("shop.py", READING), 0),
        (lambda: shop.write("plans/thank/task.md", "Reworded."), 0),
        (lambda: shop.configure('model = "openai:test"'), 0),
        (lambda: shop.plan("thank", RIGHT), 10),
        (lambda: shop.plan("thank", WRONG), 0),
        (lambda: shop.plan("thank", WRONG, changed), 1),
        (lambda: shop.write("shop.py", READING + "# more"), 20),
        (lambda: shop.write("rates.py", RATES + "# more"), 20),
        (lambda: shop.write("factor.txt", "11"), 20),
        (lambda: shop.write("extras/new.txt", ""), 20),
        (lambda: shop.configure("now = 2020-01-01T00:00:00"), 20),
    ]:
        change()
        assert run(shop).executed == redone
    assert run(shop, fresh=True).executed == 20
    assert shop.sql("SELECT count(*) AS n FROM runs WHERE current") == [{"n": 20}]


ONCE = "pathlib.Path('tried').exists() or [pathlib.Path('tried').touch(), {}]"


@pytest.mark.parametrize(
    "death",
    [
        "os._exit(1)",
        "os.kill(os.getpid(), 9)",
        "[sandbox.kill() for sandbox in __import__('psutil').Process().children()]",
    ],
)
def test_a_process_that_dies_once_costs_nothing(shop, death):
    misbehaving(shop, ONCE.format(death))
    ran = run(shop)
    assert (shop.root / "tried").exists()
    assert (ran.seen.passed, ran.seen.unmeasurable, ran.unseen.passed) == (3, 0, 3)


@pytest.mark.parametrize(
    ("failure", "outcome"),
    [
        ("os._exit(1)", "unmeasurable"),
        ("raise __import__('reviser').Unmeasurable('down')", "unmeasurable"),
        ("time.sleep(60)", "fail"),
    ],
)
def test_a_transient_failure_harms_one_run_and_is_not_remembered(shop, failure, outcome):
    misbehaving(shop, f"if pathlib.Path('outage').exists(): {failure}")
    shop.configure(sections="[limits]\ntool_seconds = 1")
    outage = shop.write("outage", "")
    first = run(shop)
    assert shop.sql("SELECT outcome FROM runs WHERE variant = '03'") == [{"outcome": outcome}]
    outage.unlink()
    second = run(shop)
    assert (first.seen.passed, second.seen.passed, second.executed) == (2, 3, 1)
    assert shop.sql("SELECT outcome FROM runs WHERE variant = '03'") == [{"outcome": "pass"}]
    assert replace(second, executed=0) == run(shop)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_busy_worker_and_its_children_end_with_the_command(shop, how):
    sleeper = "__import__('subprocess').Popen(['sleep', '60'])"
    misbehaving(shop, f"{sleeper}; pathlib.Path('busy').touch(); time.sleep(60)")
    command = psutil.Popen(shop.command("run"), stderr=subprocess.PIPE, text=True)
    while not (shop.root / "busy").exists():
        assert command.poll() is None
        time.sleep(0.02)
    family = command.children(recursive=True)
    assert "sleep" in [process.name() for process in family]
    os.kill(command.pid, how)
    # They all share its stderr, which closes only when the last of them has gone.
    assert "Traceback" not in command.communicate(timeout=12)[1]
