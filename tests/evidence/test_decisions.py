"""Flags, probes, and the choice of plans."""

from pathlib import Path

import pytest
from evidence.helpers import answer, call, load, only, plan, preview, reports, run, seen, traces
from kit import RIGHT, VARIANTS, WRONG

from reviser.errors import InputError
from reviser.records import Plan, Tool, Variant
from reviser.revision.flags import flags

OLD = plan('assert inputs["who"], "there is a customer"', 'return tools.crm.get(who=inputs["who"])')
CASES = [
    ("Ada Byron", 4711),
    ("Alan Turing", 815),
    ("Grace Hopper", "standard"),
    ("Li", "standard"),
]
STORED = Plan(
    "p",
    Path("plan.py"),
    OLD,
    "Look up a customer. The default is standard.",
    (
        *(Variant(who, {"who": who}, "seen", expect={"output": out}) for who, out in CASES),
        Variant("hidden", {"who": "Unseen Person"}, "unseen"),
    ),
)
CATALOGUE = {name: Tool(name) for name in ("crm.get", "crm.delete")}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (OLD + '    x = "Ada Byron"\n', ["copies seen inputs or answers: 'Ada Byron'"]),
        (OLD + "    x = 4711\n", ["copies seen inputs or answers: '4711'"]),
        (OLD.replace("assert", "x ="), ["drops an assumption: 'there is a customer'"]),
        (OLD + "    tools.crm.delete()\n", ["gains a tool: crm.delete"]),
        (OLD + "#" * 2000, [f"balloons from {len(OLD)} to {len(OLD) + 2000} characters"]),
        (OLD + '    x = ["standard"] * 3\n', []),
        (OLD + '    x = "Unseen Person"\n', []),
    ],
)
def test_flags(source, expected):
    assert flags(STORED, source, CATALOGUE, "") == expected


def test_a_flag_reaches_the_decision_and_the_diff(shop):
    copied = WRONG.replace('order["total"] >= 90', 'order["customer"] in ("c5", "c7", "c9")')
    revision = answer(shop, thank=copied)["thank"]
    assert revision.decision == "accepted"
    assert revision.flags == ["copies seen inputs or answers: 'c5', 'c7', 'c9'"]
    assert revision.flags[0] in shop.cli("diff").stdout


RETRIES = RIGHT.replace(
    '    order = tools.orders.get(id=inputs["id"])\n',
    "    try:\n"
    '        order = tools.orders.get(id=inputs["id"])\n'
    "    except RuntimeError:\n"
    '        order = tools.orders.get(id=inputs["id"])\n',
)
GIVES_UP = RETRIES.replace(
    'Error:\n        order = tools.orders.get(id=inputs["id"])', "Error:\n        return"
)


def expose(shop, error="429 Too Many Requests", source=RIGHT):
    shop.plan("thank", source)
    load(shop, traces("elsewhere", 2, lambda n: [call("orders.get", error=error, id=n)]))


def test_a_plan_that_passes_is_revised_for_an_error_that_another_met(shop):
    expose(shop)
    assert "with that error injected once" in preview(shop)["thank"].prompt
    report = reports(shop)["thank"]
    assert only(report.findings, "exposed").line == 2
    assert answer(shop, thank=GIVES_UP)["thank"].decision == "rejected"
    revision = answer(shop, thank=RETRIES)["thank"]
    assert (revision.decision, revision.fixed) == ("accepted", 0)
    assert "survives an injected error" in revision.detail


def test_probes_never_count_as_accuracy(shop):
    expose(shop)
    result = shop.json("improve", "--replies", shop.replies(thank=RETRIES))
    for side in (result["seen"], result["unseen"]):
        assert (side["runs"], side["before"], side["after"], side["gain"]) == (5, 5, 5, 0)
    probes = shop.sql("FROM probes")
    assert {probe["outcome"] for probe in probes} == {"pass", "fail"}
    assert {probe["variant"] for probe in probes} <= {v["id"] for v in VARIANTS[::2]}
    assert shop.sql("FROM runs SEMI JOIN probes USING (run_id)") == []
    assert shop.sql("FROM calls SEMI JOIN probes USING (run_id)") == []
    report = reports(shop)["thank"]
    assert (report.summary.runs, report.summary.pass_rate) == (5, 1)
    assert only(report.tool_facts, "error").calls == 2


@pytest.mark.parametrize(
    ("error", "source"), [("no such order", RIGHT), ("429 Too Many Requests", RETRIES)]
)
def test_no_revision_for_a_lasting_error_or_a_plan_that_copes(shop, error, source):
    expose(shop, error, source)
    assert preview(shop) == {}


def test_without_an_expectation_a_probe_must_keep_the_effects(shop):
    expose(shop)
    shop.plan("thank", RIGHT, [{"input": {"id": n}, "split": "seen"} for n in (5, 7)])
    assert answer(shop, thank=GIVES_UP)["thank"].decision == "rejected"
    assert answer(shop, thank=RETRIES)["thank"].decision == "accepted"


def test_where_and_worst(shop):
    shop.plan("fine", RIGHT)
    shop.plan("awful", plan("return 0"))
    shop.plan("small", plan("return 0"), [seen({"id": n}, output=1) for n in (1, 2)])
    run(shop)
    assert list(preview(shop)) == ["awful", "small", "thank"]
    assert list(preview(shop, worst=2)) == ["awful", "small"]
    assert list(preview(shop, where="pass_rate > 0")) == ["thank"]
    assert list(preview(shop, where="pass_rate > 0", all=True)) == ["thank", "fine"]
    assert list(preview(shop, where="FROM findings WHERE kind = 'missing_effect';", worst=1)) == [
        "awful"
    ]
    assert list(shop.requests("--where", "runs < 5 -- few", "--worst", "1")) == ["small"]


@pytest.mark.parametrize(
    "where", ["nonsense >", "no_column = 1", "SELECT 1", "FROM 'reviser.toml'", "plan::INT = 1"]
)
def test_a_bad_condition_is_refused_before_any_run(shop, where):
    with pytest.raises(InputError, match="--where: "):
        preview(shop, where=where)
    assert shop.sql("FROM runs") == []
