"""Revising through a provider, as a user does."""

import pytest
from kit import RIGHT, fenced
from model_server import KEY, Answer, Failure
from models.command import REPLIES, Command, answer, plan_of
from models.rig import CALL, ONE_PROVIDER


def decisions(document):
    return {plan["plan"]: plan["decision"] for plan in document["plans"]}


@ONE_PROVIDER
def test_cut_off_and_refused_replies_are_invalid_and_still_paid_for(plans, server, provider):
    outcomes = {
        "alpha": fenced(RIGHT),
        "beta": Answer(fenced(RIGHT), "length"),
        "gamma": Answer(stop="refusal"),
        "delta": Failure(400, "the prompt is too long"),
    }
    server.script = lambda call: outcomes[plan_of(call)]
    command = Command(plans, "improve", "--model", f"{provider}:test", "--json")
    result = command.json(3)
    assert "delta: 127.0.0.1" in command.stderr
    assert "the prompt is too long" in command.stderr
    assert result["spend"]["cost"] == pytest.approx(3 * CALL)
    found = plans.sql("SELECT decision, detail FROM revisions ORDER BY plan")
    assert [row["decision"] for row in found] == ["accepted", "invalid", "no_reply", "invalid"]
    assert ("cut off" in found[1]["detail"], "refused" in found[3]["detail"]) == (True, True)
    assert len(server.calls) == 4
    assert KEY.encode() not in (plans.root / ".reviser/store.duckdb").read_bytes()


def test_a_dry_run_needs_no_key_and_decides_nothing(plans, server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    dry = ("revise", "--dry-run", "--model", "openai:test")
    result = Command(plans, *dry, "--json").json()
    assert {plan["plan"] for plan in result["plans"]} == REPLIES.keys()
    cost = (result["input_tokens"] * 2 + result["output_tokens"] * 10) / 1e6
    assert result["cost"] == pytest.approx(cost)
    assert f"${result['max_cost']:.4f}" in Command(plans, *dry).wait().stdout
    assert (server.http, plans.sql("FROM revisions"), plans.sql("FROM requests")) == ([], [], [])


def test_a_cap_with_no_price_and_a_bad_key_are_bad_usage(plans, server, monkeypatch):
    capped = Command(plans, "revise", "--model", "openai:other", "--max-cost", 1).wait(2)
    assert ('[prices."openai:other"]' in capped.stderr, server.http) == (True, [])
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong")
    refused = Command(plans, "revise", "--model", "openai:test").wait(2)
    assert "check OPENAI_API_KEY" in refused.stderr
    assert plans.sql("FROM revisions") == []


def test_a_batch_is_collected_by_another_process_and_readers_work_meanwhile(
    plans, server, provider
):
    batch = ("revise", "--model", f"{provider}:test", "--batch", "--json")
    assert set(decisions(Command(plans, *batch).json(3)).values()) == {"no_reply"}
    [sent], seen = server.batches.values(), []

    def read_while_it_waits(method, path):
        if sent.polls == 2 and not sent.status:
            seen.append(Command(plans, "sql", "FROM batches", "--format", "json").json())
            seen.append(Command(plans, "report", "alpha").wait().stdout)
            server.end_batches()

    server.script, server.before = answer, read_while_it_waits
    result = Command(plans, *batch, "--wait").json()
    assert [(row["status"], row["requests"]) for row in seen[0]] == [("open", 4)]
    assert "alpha" in seen[1]
    assert sorted(decisions(result).values()) == ["accepted", "accepted", "invalid", "rejected"]
    assert len(server.calls) == 4
