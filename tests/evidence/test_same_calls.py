"""The one call that shows a change in a tool from both sides."""

import json
import shutil
from pathlib import Path

import pytest
from evidence.helpers import call, load, plan, preview, traces
from kit import TOOLS, Folder

from reviser import Reviser

CHANGE, SECOND_CHANGE = 30, 50
PASSWORD = "open-sesame-" + "42"


def event(n):
    """A new format hides a new time zone, and no summary of formats would show that."""
    day = f"2026-02-{10 + n % 6}"
    starts = f"{day} 10:00" if n < CHANGE else f"{day}T15:00Z"
    return call("events.get", {"starts": starts, "password": PASSWORD, "ssn": "078-05"}, id=n % 6)


def stock(n):
    """Its count moves on with each call, and its key is renamed twice."""
    key = ["qty", "count", "units"][(n >= CHANGE) + (n >= SECOND_CHANGE)]
    return call("stock.get", {key: n}, item="pen")


def make(n):
    once = call("orders.find", [n] if n < CHANGE else {"orders": [n]}, id=n)
    rows = [{"id": 1, "state": "open"}] * (n % 2)
    listed = call("tickets.list", rows if n < CHANGE else {"tickets": rows}, queue=n % 2)
    return [event(n), stock(n), once, listed]


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("same"))
    folder.write("shop.py", TOOLS)
    folder.configure(sections='reads = ["*.get", "*.find", "*.list"]\n[privacy]\nfields = ["ssn"]')
    folder.plan("p", plan("return tools.orders.get(id=1)"), [])
    # Only unseen runs repeat a call of orders.find.
    hidden = traces("p", 70, lambda n: [make(n)[2] | {"args": {"id": 0}}], "unseen")
    load(folder, traces("p", 70, make) + hidden)
    return folder


@pytest.fixture(scope="module")
def examples(loaded):
    found = {}
    for tool, *example in (
        Reviser(loaded.root)
        .sql(
            """SELECT tool, example_args::VARCHAR, example_before::VARCHAR, example_result::VARCHAR
        FROM tool_facts WHERE kind = 'drift' ORDER BY since"""
        )
        .rows()
    ):
        found.setdefault(tool, []).append([text and json.loads(text) for text in example])
    return found


def test_a_change_of_format_shows_what_else_changed_with_it(examples):
    ((args, before, after),) = examples["events.get"]
    day = f"2026-02-{10 + args['id']}"
    assert (before["starts"], after["starts"]) == (f"{day} 10:00", f"{day}T15:00Z")


def test_each_change_has_the_two_answers_nearest_to_it(examples):
    assert [example[1:] for example in examples["stock.get"]] == [
        [{"qty": CHANGE - 1}, {"count": CHANGE}],
        [{"count": SECOND_CHANGE - 1}, {"units": SECOND_CHANGE}],
    ]


def test_an_answer_with_something_in_it_is_preferred(examples):
    assert examples["tickets.list"][0][0] == {"queue": 1}


def test_there_is_none_if_no_seen_call_was_repeated(examples):
    assert examples["orders.find"] == [[None, None, None]]


def test_a_request_shows_it_without_what_is_private(loaded):
    prompt = preview(loaded, all=True)["p"].prompt
    assert prompt.count("The same call on each side") == 4
    assert '\n  before -> {"qty":29}\n  after -> {"count":30}\n' in prompt
    assert '  before -> {"starts":"2026-02-1' in prompt
    assert PASSWORD not in prompt and "078-05" not in prompt


def test_so_do_templates_copied_from_the_first_release(loaded, folder):
    shutil.copytree(loaded.root, folder.root, dirs_exist_ok=True)
    shutil.copytree(Path(__file__).with_name("released_prompts"), folder.root / "prompts")
    assert '  before -> {"qty":29}\n' in preview(folder, all=True)["p"].prompt


def test_and_so_does_a_request_to_a_reviewing_model(folder):
    folder.write("shop.py", TOOLS)
    folder.configure(sections='live = false\nreads = ["orders.*"]\nwrites = ["mail.*"]')

    def trace(n):
        total = {"total": 70} if n < 20 else {"cents": 7000}
        return [call("orders.get", total, id=1)]

    folder.plan("p", plan("tools.orders.get(id=1)"), [])
    load(folder, traces("p", 40, trace))
    folder.cli("variants")
    mailing = plan("tools.orders.get(id=1)", "tools.mail.send(to='ada')")
    folder.cli("revise", "--all", "--replies", folder.replies(p=mailing))
    folder.cli("review", "--export", "questions.jsonl")
    prompt = json.loads(folder.read("questions.jsonl"))["prompt"]
    assert '\n  before -> {"total":70}\n  after -> {"cents":7000}\n' in prompt
