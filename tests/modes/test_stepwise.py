"""Runs that a model steers, through the real SDKs."""

import json
import re
import time

import pytest
from kit import RIGHT, VARIANTS, WRONG, fenced
from model_server import Answer, Failure

from reviser import Incomplete, InputError, Reviser

both = pytest.mark.parametrize("model", ["openai:test", "anthropic:test"])
PRICE = '[prices."openai:test"]\ninput = 10\noutput = 20\n'
CRASHES_AFTER_SENDING = RIGHT.replace('return "thanked"', 'return order["missing"]')


def opening(call):
    return next(m["content"] for m in call.body["messages"] if m["role"] == "user")


def results(call):
    """The tool results so far, in either provider's format."""
    found = []
    for message in call.body["messages"]:
        if message["role"] == "tool":
            found.append(message["content"])
        elif message["role"] == "user" and isinstance(message["content"], list):
            found += [block["content"] for block in message["content"]]
    return [json.loads(text) for text in found]


def clerk(call):
    """Does the shop's task from the start, whatever has been done already."""
    if "tools" not in call.body:
        return fenced(WRONG.replace(">= 90", ">= 70"))
    seen = results(call)
    if not seen:
        number = int(re.search(r'"id":(\d+)', opening(call))[1])
        return Answer(calls=[("orders_get", {"id": number})])
    if seen[0]["total"] >= 50 and len(seen) == 1:
        return Answer(calls=[("mail_send", {"to": seen[0]["customer"], "text": "thanks"})])
    return Answer(calls=[("finish_task", {"output": "thanked" if len(seen) > 1 else "small"})])


def steer(shop, mode, model="openai:test", **options):
    return Reviser(shop.root, workers=2).run(mode=mode, model=model, **options)


@both
def test_stepwise_makes_one_call_a_step_and_never_again(shop, server, model):
    server.script = clerk
    ran = shop.json("run", "--mode", "stepwise", "--model", model, "--workers", 3)
    assert (ran["seen"]["passed"], ran["unseen"]["passed"]) == (5, 5)
    assert len(server.calls) == ran["spend"]["calls"] == 4 * 2 + 6 * 3
    assert steer(shop, "stepwise", model)["outcome"].to_list() == ["pass"] * 10
    assert len(server.calls) == 26
    offered = server.calls[0].body["tools"][0]
    offered = offered.get("function", offered)
    assert (offered["name"], offered["description"]) == ("orders_get", "Fetch an order.")
    assert "thanked" not in "".join(opening(call) for call in server.calls)


@both
def test_hybrid_calls_no_model_on_a_run_that_completes(shop, server, model):
    assert steer(shop, "hybrid", model)["outcome"].to_list().count("pass") == 6
    assert server.http == []


@both
def test_hybrid_hands_over_at_an_error_and_repeats_no_write(shop, server, model):
    server.script = clerk
    shop.plan("thank", CRASHES_AFTER_SENDING)
    runs = steer(shop, "hybrid", model)
    assert runs["outcome"].to_list() == ["pass"] * 10
    assert [len(ids) for ids in runs["call_ids"]] == [0] * 4 + [3] * 6
    assert len(server.calls) == 18
    assert "crashed at line 5: KeyError" in opening(server.calls[0])
    assert "mail_send" in opening(server.calls[0])
    made = shop.sql("SELECT tool, count(*) AS n FROM calls GROUP BY tool ORDER BY tool")
    assert [(row["tool"], row["n"]) for row in made] == [("mail.send", 6), ("orders.get", 16)]


def test_hybrid_hands_over_at_an_assumption_but_not_at_a_precondition(shop, server):
    server.script = clerk
    asserting = RIGHT.replace(
        "    if order", '    assert order["id"] != 7, "not seven"\n    if order'
    )
    shop.plan("thank", asserting)
    shop.write(
        "plans/thank/preconditions.py", "def check(inputs, tools):\n  assert inputs['id'] < 9"
    )
    runs = steer(shop, "hybrid")
    assert runs["outcome"].to_list() == ["pass"] * 8 + ["unmeasurable"] * 2
    assert len(server.calls) == 3
    assert "not seven" in opening(server.calls[0])


def test_the_step_cap_ends_a_run(shop, server):
    server.script = lambda call: Answer(calls=[("orders_get", {"id": 1})])
    shop.plan("thank", RIGHT, VARIANTS[:2])
    runs = steer(shop, "stepwise", max_steps=4)
    assert runs.select("status", "outcome").rows() == [("over_limit", "fail")] * 2
    assert len(server.calls) == 8


def test_a_bad_call_is_answered_with_its_reason(shop, server):
    calls = [("nope", {}), ("orders_get", "{broken"), ("orders_get", {"id": -1})]
    calls += [("orders_get", {"id": 1})]
    server.script = lambda call: "small" if results(call) else Answer(calls=calls)
    shop.plan("thank", RIGHT, VARIANTS[:1])
    assert steer(shop, "stepwise")["outcome"].to_list() == ["pass"]
    assert [result.get("error") for result in results(server.calls[1])] == [
        "there is no tool nope",
        "the arguments are not a JSON object",
        "order -1 not found",
        None,
    ]


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (Answer(calls=[("stop_task", {"reason": "closed"})]), "assumption_failed"),
        (Answer("sma", stop="length"), "crashed"),
    ],
)
def test_other_endings(shop, server, answer, status):
    server.script = lambda call: answer
    shop.plan("thank", RIGHT, VARIANTS[:1])
    assert steer(shop, "stepwise").select("status", "outcome").rows() == [(status, "fail")]


def test_an_outage_is_unmeasurable_and_the_same_command_continues(shop, server):
    shop.configure(sections="[provider]\nretries = 0")
    server.script = lambda call: Failure(500) if results(call) else clerk(call)
    command = ("run", "--mode", "stepwise", "--model", "openai:test", "--workers", 2)
    ran = shop.json(*command, code=3)
    assert (ran["seen"]["unmeasurable"], ran["seen"]["failed"]) == (5, 0)
    server.script, before = clerk, len(server.calls)
    assert shop.json(*command)["seen"]["passed"] == 5
    assert len(server.calls) - before == 26 - 10
    assert shop.sql("SELECT count(*) AS n FROM runs") == [{"n": 10}]


def test_the_cap_holds(shop, server):
    shop.configure(sections=f"[provider]\nmax_tokens = 100\n{PRICE}")
    server.script = clerk
    command = ("run", "--mode", "stepwise", "--model", "openai:test", "--workers", 2)
    assert "--max-cost" in shop.cli(*command, "--max-cost", 0.05, code=3).stderr
    assert 0 < len(server.calls) * 0.002 <= 0.05


def test_a_slow_model_does_not_use_up_the_runs_time(shop, server):
    shop.configure(sections="[limits]\nrun_seconds = 1")
    shop.plan("thank", RIGHT, VARIANTS[:1])
    server.script = lambda call: time.sleep(0 if results(call) else 1.2) or clerk(call)
    assert steer(shop, "stepwise")["outcome"].to_list() == ["pass"]


def test_private_values_reach_the_tools_but_not_the_model(shop, server):
    shop.configure(sections="[privacy]\nfields = ['customer']")
    shop.plan("thank", RIGHT, VARIANTS[6:7])
    server.script = clerk
    assert steer(shop, "stepwise")["outcome"].to_list() == ["pass"]
    assert results(server.calls[-1])[0]["customer"].startswith("REDACTED_")


def test_steered_runs_are_no_evidence_about_the_plan(shop, server):
    server.script = clerk
    steer(shop, "stepwise")
    assert shop.sql("SELECT runs FROM plan_reports") == [{"runs": 0}]


def test_one_table_sets_the_modes_side_by_side(shop, server):
    shop.configure('model = "openai:test"', PRICE)
    server.script = clerk
    project = Reviser(shop.root, workers=2)
    project.revise()
    assert shop.json("compare", "--modes")["missing"] == ["hybrid", "stepwise"]
    project.run(mode="hybrid")
    project.run(mode="stepwise")
    calls = len(server.calls)
    table = shop.json("compare", "--modes")
    assert [(m["mode"], m["unseen"]["after"], m["model_calls"]) for m in table["modes"]] == [
        ("stored", 3, 0),
        ("revised", 4, 0),
        ("hybrid", 3, 0),
        ("stepwise", 5, 2.6),
    ]
    assert table["modes"][3]["tokens"] == 2.6 * 150
    assert table["modes"][3]["cost"] == pytest.approx(2.6 * 0.002)
    assert (table["gap_closed"], table["break_even_runs"]) == (0.5, 1)
    assert "closed 50% of the unseen gap" in shop.cli("compare", "--modes").stdout
    assert project.modes()["unseen_after"].to_list() == [3, 4, 3, 5]
    assert len(server.calls) == calls == 27


def test_the_table_keeps_to_variants_that_every_mode_ran(shop, server):
    server.script = clerk
    steer(shop, "stepwise", split="unseen")
    table = shop.json("compare", "--modes")
    assert {(m["seen"]["runs"], m["unseen"]["runs"]) for m in table["modes"]} == {(0, 5)}
    assert table["left_out"] == 5


def test_a_mode_needs_a_model(shop):
    with pytest.raises(InputError, match="needs --model"):
        steer(shop, "stepwise", None)


def test_an_outage_of_one_mode_biases_no_column(shop, server):
    shop.configure(sections="[provider]\nretries = 0")
    server.script = lambda call: Failure(500) if '"id":6' in opening(call) else clerk(call)
    with pytest.raises(Incomplete):
        steer(shop, "stepwise", split="unseen")
    table = Reviser(shop.root).modes().select("unseen_after", "unseen_runs", "unseen_unmeasurable")
    assert table.rows() == [(3, 4, 0), (3, 4, 0), (4, 4, 1)]


def test_hybrid_takes_no_credit_for_a_promoted_revision(shop, server):
    project = Reviser(shop.root)
    steer(shop, "hybrid")
    project.revise(replies=shop.replies(thank=RIGHT))
    project.promote()
    steer(shop, "hybrid")
    assert dict(project.modes().select("mode", "unseen_after").rows()) == {
        "stored": 3,
        "revised": 5,
        "hybrid": 3,
        "revised hybrid": 5,
    }


BANK = """
class Bank:
    def __init__(self, state):
        self.paid, self.tools = [], {"look": self.look, "pay": self.pay}

    def look(self):
        return {"account": 123456, "address": {"street": "99 Oak Lane"}, "credentials": ["abc"]}

    def pay(self, account, late=False):
        self.paid.append(account)
        if late:
            raise TimeoutError("no answer")

    def snapshot(self):
        return self.paid
"""


@pytest.mark.parametrize("late", [False, True])
def test_a_write_is_not_repeated_under_a_placeholder_or_after_it_raised(folder, server, late):
    folder.write("bank.py", BANK)
    folder.configure(sections="[privacy]\nfields = ['account', 'address']", tools="bank.py:Bank")
    plan = (
        f"def run(inputs, tools):\n    tools.pay(tools.look()['account'], {late})\n    assert 0\n"
    )
    folder.plan("pay", plan, [{"input": 1, "split": "unseen"}])

    def script(call):
        account = re.search(r'"account":"(\w+)"', opening(call))[1]
        return (
            "done" if results(call) else Answer(calls=[("pay", {"account": account, "late": late})])
        )

    server.script = script
    assert steer(folder, "hybrid")["status"].to_list() == ["completed"]
    assert [row["tool"] for row in folder.sql("FROM calls ORDER BY seq")] == ["look", "pay"]
    assert not re.search("123456|Oak Lane|abc", json.dumps([call.body for call in server.calls]))


def test_a_recording_does_not_reveal_which_tools_its_variant_needs(folder, server):
    folder.write("reviser.toml", '[tools]\nwrites = ["*"]')
    recorded = [{"input": n, "split": "seen", "recording": [{"tool": f"t{n}"}]} for n in (1, 2)]
    folder.plan("thank", RIGHT, recorded)
    steer(folder, "stepwise")
    assert server.calls[0].body["tools"] == server.calls[1].body["tools"]
    assert len(server.calls[0].body["tools"]) == 4
