from datetime import datetime, timedelta

import pytest

from reviser.errors import InputError
from reviser.store import Store, insert
from reviser.store.queries import audits, find_audit, query


def audit(store, name, *columns):
    found = query(store, find_audit(name).sql).rows
    return [tuple(row[column] for column in columns or row) for row in found]


def add_run(con, run_id, plan, calls, **rest):
    run = {"run_id": run_id, "plan": plan, "split": "seen", "origin": "ingest", "mode": "stored"}
    insert(
        con, "_runs", [run | {"status": "completed", "outcome": "pass", "labelled": True} | rest]
    )
    insert(con, "_calls", [{"run_id": run_id, "seq": n} | call for n, call in enumerate(calls)])


def call(tool, key, ms, error=None):
    return {"tool": tool, "args": {"key": key}, "duration_ms": ms, "error": error}


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("traces"))
    stop = {"status": "assumption_failed", "error": "it is open", "line": 3}
    with store.write() as con:
        add_run(
            con, "r1", "a", [call("get", 1, 10, "429"), call("get", 1, 20), call("put", 1, 500)]
        )
        add_run(con, "r2", "b", [call("get", 1, 30, "429"), call("get", 2, 40, "404")])
        add_run(con, "r3", "b", [call("put", 1, 100), call("put", 1, 300), call("put", 2, None)])
        add_run(con, "r4", "a", [], outcome="fail", **stop)
        add_run(con, "r5", "a", [], outcome="pass", **stop)
        add_run(con, "old", "a", [call("get", 1, 9000, "500")], origin="run", superseded=True)
    return store


def test_failing_tools(traces):
    assert audit(traces, "failing-tools") == [("get", 4, 3, 0.75, 2, "429")]


def test_flaky_tools_leave_out_calls_that_always_fail(traces):
    assert audit(traces, "flaky-tools") == [("get", 2, 1, "429")]


def test_slow_calls(traces):
    assert audit(traces, "slow-calls") == [
        ("put", 3, 300, 500, 500, 900, "r1"),
        ("get", 4, 25, 40, 40, 100, "r2"),
    ]


def test_repeated_calls_leave_out_retries(traces):
    assert audit(traces, "repeated-calls") == [("b", "put", 1, 1, "r3")]


def test_failed_assumptions_leave_out_expected_stops(traces):
    assert audit(traces, "failed-assumptions") == [("a", 3, "it is open", 1, "r4")]


def test_drift_gives_the_day_it_began(tmp_path):
    store, start = Store(tmp_path), datetime(2026, 3, 1)
    with store.write() as con:
        for day in range(24):
            result = {"email": "a@b.example"} if day < 12 else {"address": "a@b.example"}
            calls = [{"tool": "moved", "result": result}, {"tool": "steady", "result": {"n": 1}}]
            add_run(con, f"r{day}", "a", calls, started_at=start + timedelta(days=day))
    found = audit(store, "drift", "tool", "since")
    assert {(tool, since[:10]) for tool, since in found} == {("moved", "2026-03-13")}


def test_failing_plans(story):
    assert audit(story.store, "failing-plans", "plan", "failed", "runs") == [
        ("unparsed", 5, 5), ("crash", 3, 5), ("overfit", 2, 5), ("stubborn", 2, 5), ("thank", 2, 5),
    ]  # fmt: skip
    crash = next(report for report in story.reports if report.plan == "crash")
    assert audit(story.store, "failing-plans", "finding")[1] == (crash.findings[0].message,)


def test_regressions(story):
    found = audit(story.store, "regressions", "plan", "variant", "split", "change")
    assert found == [("overfit", "04", "unseen", "broken")]


def test_needs_review(story):
    found = audit(story.store, "needs-review", "plan", "decision", "fixed", "broken")
    assert [row for row in found if row[1] != "accepted"] == [("stubborn", "rejected", 2, 1)]
    assert "thank" not in [row[0] for row in found]


def test_unmeasurable(story):
    ((plan, cause, runs),) = audit(story.store, "unmeasurable", "plan", "cause", "runs")
    assert (plan, runs) == ("thank", 1)
    assert "the shop is down" in cause


def test_cost_per_fix_never_takes_an_unknown_price_for_nothing(tmp_path):
    store = Store(tmp_path)
    prices = {"a1": 0.5, "a2": 0.1, "b1": 0.2, "c1": 0.3, "c2": None}
    with store.write() as con:
        for number, plan in enumerate("abc"):
            calls = [call_id for call_id in prices if call_id[0] == plan]
            decision = "rejected" if plan == "b" else "accepted"
            revision = {"id": number, "plan": plan, "base": "old", "version": "new"}
            insert(con, "_revisions", [revision | {"decision": decision, "call_ids": calls}])
            pair = {"plan": plan, "before_version": "old", "after_version": "new"}
            insert(con, "_comparisons", [pair | {"change": c} for c in ["fixed"] * 3 + ["same"]])
        tokens = {"input_tokens": 100, "output_tokens": 10}
        insert(con, "_model_calls", [tokens | {"call_id": k, "cost": v} for k, v in prices.items()])
    assert audit(store, "cost-per-fix") == [
        ("b", "rejected", 1, 110, 0.2, 0, None),
        ("c", "accepted", 2, 220, None, 3, None),
        ("a", "accepted", 2, 220, 0.6, 3, 0.2),
    ]


def test_audits_are_listed_and_their_sql_can_be_piped(story, folder):
    listed = folder.json("audit")  # needs no project
    assert listed == [{"name": one.name, "about": one.about} for one in audits()]
    assert all(row["about"][0].isupper() and row["about"].endswith(".") for row in listed)
    sql = folder.cli("audit", "regressions", "--sql").stdout
    piped = story.folder.cli("sql", "-", input=sql).stdout
    assert piped == story.folder.cli("audit", "regressions").stdout
    assert "overfit" in piped


def test_an_unknown_audit_gets_a_suggestion():
    with pytest.raises(InputError, match="did you mean flaky-tools"):
        find_audit("flakey-tools")
