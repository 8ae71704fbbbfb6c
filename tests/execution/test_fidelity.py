"""The sandbox against CPython. Only this repository's own plans are ever run outside it."""

import copy
import re
import textwrap
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest

CASES = Path(__file__).with_name("ordinary")
INPUTS = {
    "n": 2,
    "name": "Zoë",
    "rows": [
        {"id": 1, "name": "b", "total": 5},
        {"id": 2, "name": "a", "total": 20},
        {"id": 3, "name": "c", "total": 20},
    ],
}
HEAD = """\
from __future__ import annotations
import base64, bisect, copy, csv, decimal, fnmatch, functools, hashlib, itertools, json, math, re
import statistics, unicodedata
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

def run(inputs, tools):
    return repr(case(inputs, tools, inputs["rows"]))

def case(inputs, tools, rows):
"""


def plan(body):
    return HEAD + textwrap.indent(body, "    ") + "\n"


def expressions():
    lines = (CASES / "expressions.txt").read_text(encoding="utf-8").splitlines()
    return [
        pytest.param(plan(f"return {line}"), id=f"line {number}")
        for number, line in enumerate(lines, 1)
        if line and not line.startswith("#")
    ]


def statements():
    parts = re.split(r"(?m)^--- (.*)\n", (CASES / "statements.txt").read_text(encoding="utf-8"))
    return [
        pytest.param(plan(body), id=name)
        for name, body in zip(parts[1::2], parts[2::2], strict=True)
    ]


def in_cpython(source):
    """The output or the kind of error, and the calls."""
    calls = []

    def echo(value=None):
        calls.append(("echo", {"value": copy.deepcopy(value)}))
        return copy.deepcopy(value)

    def fail():
        calls.append(("fail", {}))
        raise RuntimeError("429 Too Many Requests")

    scope = {"__name__": "builtins"}  # dataclasses look their module up
    with warnings.catch_warnings(action="ignore"):
        exec(source, scope)
        try:
            tools = SimpleNamespace(echo=echo, fail=fail)
            return scope["run"](copy.deepcopy(INPUTS), tools), calls
        except Exception as error:
            return type(error).__name__.replace("PatternError", "error"), calls


def in_sandbox(run):
    kind = run.error and run.error.partition(":")[0].rpartition(".")[2]
    ending = kind.replace("PatternError", "error") if kind else run.output
    return ending, [(call.tool, call.args) for call in run.calls]


@pytest.mark.parametrize("source", [*expressions(), *statements()])
def test_ordinary_python_runs_as_in_cpython(boxed, source):
    run = boxed(source, INPUTS)
    assert in_sandbox(run) == in_cpython(source), run.error
