import json

import pytest
from kit import RIGHT, VARIANTS, fenced, jsonl

from reviser import Reviser

both = pytest.mark.parametrize("model", ["openai:test", "anthropic:test"])
STEPS = [
    ('order = tools.orders.fetch(id=inputs["id"])\n', "unknown tool orders.fetch"),
    ("order = tools.orders.get()\n", "needs the argument id"),
    ('order = tools.orders.get(id=inputs["id"])\n', "accepted"),
    ("tools.mail.send(to=client)\n", "`client` is not defined"),
    ('tools.mail.send(to="everyone")\n', "accepted"),
    (None, "accepted"),
    ("".join(line[4:] for line in RIGHT.splitlines(keepends=True)[2:]), None),
]
REPLIES = [fenced(step) if step else "That was wrong.\nUNDO" for step, _ in STEPS]


@pytest.fixture
def blank(shop):
    shop.plan("thank", "", [v | {"input": v["input"] | {"note": "CANARY"}} for v in VARIANTS])
    (shop.root / "plans/thank/plan.py").unlink()
    return shop


@both
def test_a_draft_takes_one_call_and_sees_no_variant(blank, server, model):
    server.script = lambda call: fenced(RIGHT)
    project = Reviser(blank.root)
    assert project.draft(model=model)["decision"].to_list() == ["accepted"]
    (call,) = server.calls
    assert "Thank customers" in call.prompt and "Fetch an order." in call.system
    assert "CANARY" not in json.dumps(call.body)
    assert not (blank.root / "plans/thank/plan.py").exists()
    project.promote()
    assert blank.read("plans/thank/plan.py") == RIGHT
    assert project.draft(model=model).is_empty() and len(server.calls) == 1


@both
def test_the_editor_accepts_or_rejects_each_step_and_runs_nothing(blank, server, model):
    replies = iter(REPLIES)
    server.script = lambda call: next(replies)
    project = Reviser(blank.root)
    project.draft(model=model, incremental=True)
    assert len(server.calls) == len(STEPS)
    for (_, verdict), call in zip(STEPS, server.calls[1:], strict=False):
        assert verdict in call.prompt
    assert blank.sql("FROM runs") == []
    project.promote()
    assert blank.read("plans/thank/plan.py") == RIGHT


def test_an_unfinished_draft_is_invalid(blank, server):
    server.script = lambda call: fenced("x = 1\n")
    drafted = Reviser(blank.root).draft(model="openai:test", incremental=True, max_steps=3)
    assert (drafted["decision"][0], len(server.calls)) == ("invalid", 3)


def test_drafting_by_files(blank):
    blank.cli("draft", "--export", "requests.jsonl")
    assert json.loads(blank.read("requests.jsonl"))["plan"] == "thank"
    drafted = blank.json("draft", "--replies", blank.replies(thank=RIGHT))
    assert drafted["plans"][0]["decision"] == "accepted"


@pytest.mark.parametrize("with_ids", [True, False])
def test_incremental_drafting_by_files(blank, with_ids):
    project, requests = Reviser(blank.root), blank.root / "requests.jsonl"
    project.draft(incremental=True, export=requests)
    for text in REPLIES:
        asked = json.loads(requests.read_text())
        reply = {"plan": "thank", "text": text} | (
            {"request_id": asked["request_id"]} if with_ids else {}
        )
        replies = blank.write("replies.jsonl", jsonl([reply]))
        drafted = project.draft(incremental=True, export=requests, replies=replies)
    assert (drafted["decision"][0], requests.read_text()) == ("accepted", "")
    project.promote()
    assert blank.read("plans/thank/plan.py") == RIGHT


def test_a_draft_of_an_existing_plan_must_pass_the_gate(shop):
    worse = "def run(inputs, tools):\n    return None\n"
    drafted = Reviser(shop.root).draft("thank", replies=shop.replies(thank=worse))
    assert drafted["decision"].to_list() == ["rejected"]


def test_the_editor_keeps_strings_and_a_last_step_but_refuses_a_whole_plan(blank, server):
    text = 'text = """a\nb"""\n'
    replies = iter(
        [fenced(RIGHT), fenced(text), fenced("tools.mail.send('x', text)\n") + "**DONE**"]
    )
    server.script = lambda call: next(replies)
    project = Reviser(blank.root)
    project.draft(model="openai:test", incremental=True)
    project.promote()
    assert "without `def run`" in server.calls[1].prompt
    assert blank.read("plans/thank/plan.py").endswith(
        f":\n    {text}    tools.mail.send('x', text)\n"
    )
