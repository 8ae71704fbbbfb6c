"""Plans that go wrong with no error: how that is said, and what comes of it."""

import random
from datetime import datetime

import pytest
from evidence.helpers import call, inputs, load, of_kind, only, plan, reports, traces
from kit import RIGHT, WRONG, Folder

from reviser.evidence import causes_of
from reviser.revision.selection import has_fault, worst
from reviser.store import Store, scope
from reviser.store.searches import SEARCHES
from reviser.store.views import COMPOSED

CHANGE = 20
WHEN = datetime(2026, 3, 3)


def search(n):
    found = [{"id": n, "owner": "ada"}]
    return call("desk.search", found if n < CHANGE else {"tickets": found}, q=n)


def person(n):
    return call("hr.get", {"name": "Ada", ["phone", "mobile"][n >= CHANGE]: "x"}, id=n)


def write(tool="desk.cancel", **args):
    return call(tool, "ok", **args)


def asked_otherwise(n):
    """It stops writing, but only because it is no longer asked to."""
    value = inputs(40, dry_run=n >= CHANGE)[n]
    return {"input": value, "calls": [] if n >= CHANGE else [write()]}


def by_chance(n):
    dice = random.Random(n)
    calls = [write(queue=dice.choice("abc"), fee=dice.randint(1, 900))] * dice.randint(0, 2)
    return {"calls": calls, "output": dice.choice(["sent", "none", None])}


RUNS = {
    "stops": lambda n: [search(n), write(id=n)][: 2 if n < CHANGE else 1],
    "crashes": lambda n: {"calls": [search(n)], "error": "KeyError: 0" if n >= CHANGE else None},
    "carries_on": lambda n: [search(n), write(id=n)],
    "labelled": lambda n: {"calls": [search(n)], "outcome": "pass"},
    "reads_phone": lambda n: [person(n)],
    "reads_name": lambda n: [person(n)],
    "says": lambda n: {"output": {"verdict": "refund" if n < CHANGE and n % 8 else "decline"}},
    "pays": lambda n: [write("bank.pay", total=(20 + n % 7) * [1, 100][n >= CHANGE])],
    "routes": lambda n: [write("mail.send", queue=["billing", "general"][n >= CHANGE])],
    "floods": lambda n: [write("mail.send", to=k) for k in range([1, 12][n >= CHANGE])],
    "fades": lambda n: [write()] * (n < 15 and n % 2),
    "asked_otherwise": asked_otherwise,
    "by_chance": by_chance,
    "cut": lambda n: [call("db.rows", [0] * min(10, n), q=n)],
    "record": lambda n: [call("db.get", {"legs": [0] * min(5, n), "fares": [1]}, id=n)],
    "limited": lambda n: [call("web.get", error="HTTP 429" if n % 4 == 0 else None)],
}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("shifts"))
    folder.write("reviser.toml", "")
    for key in ("phone", "name"):
        folder.plan(f"reads_{key}", plan(f'return tools.hr.get(id=1).get("{key}")'), [])
    found = [trace for name, make in RUNS.items() for trace in traces(name, 40, make)]
    rare = traces("rare", 2, lambda n: [search(n)])
    load(folder, found + rare)
    return folder


@pytest.fixture(scope="module")
def built(loaded):
    return reports(loaded)


@pytest.fixture(scope="module")
def suspects(loaded):
    with Store(loaded.root).read() as con:
        scope.pool(con)
        return dict(con.execute("SELECT run_id, reason FROM _suspect_runs").fetchall())


@pytest.mark.parametrize("name", SEARCHES)
def test_a_skipped_search_has_the_columns_of_its_view(loaded, name):
    with Store(loaded.root).read() as con:
        con.execute(f"CREATE TEMP TABLE skipped ({SEARCHES[name].columns})")
        skipped, own = (con.sql(f"FROM {table}").description for table in ("skipped", name))
    assert [column for column in own if column not in skipped and column[0] != "strength"] == []


@pytest.mark.parametrize("source", [RIGHT, WRONG, RIGHT.replace('"total"', '"sum"')])
def test_a_skipped_search_would_have_found_nothing(shop, source):
    shop.plan("thank", source)
    shop.cli("run")
    with Store(shop.root).read() as con:
        scope.pool(con)
        scope.narrow(con, ["thank"])
        skipped = [name for name in SEARCHES if not scope.can_find(con, name)]
        assert len(skipped) > 10
        assert not [name for name in skipped if con.execute(f"FROM store.{name}").fetchall()]


def test_a_client_of_ones_own_gets_the_rows_that_reports_do(loaded):
    queries = [f"SELECT t::VARCHAR FROM {name} t ORDER BY 1" for name in COMPOSED]
    with Store(loaded.root).read() as con:
        own = [con.execute(sql).fetchall() for sql in queries]
        scope.prepare(con, "FROM findings")
        assert all(own) and own == [con.execute(sql).fetchall() for sql in queries]


def test_a_plan_that_stopped_writing_is_tied_to_the_change(built):
    finding = only(built["stops"].findings, "shifted")
    assert (finding.tool, finding.runs) == ("desk.search", 20)
    assert finding.message == (
        "since 2026-03-03 00:00 desk.search has changed (the list is now under `tickets`), and "
        "this plan has stopped calling desk.cancel: it did so in 0 of 20 completed runs, "
        "against 20 of 20 before"
    )
    assert not of_kind(built["stops"].findings, "tool_changed")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("says", '`verdict` in the output has been "decline" in 20 of 20 completed runs'),
        ("pays", "`total` for bank.pay is typically 2,300, against 23 before"),
        ("routes", '`queue` for mail.send has been "general" in 20 of 20 completed runs'),
        ("fades", "has stopped calling desk.cancel: it did so in 0 of 26 completed runs"),
        ("floods", "typically calls mail.send 12 time(s) in a run, against 1 before"),
    ],
)
def test_a_shift_is_found_where_no_tool_is_seen_to_change(built, name, words):
    assert words in only(built[name].findings, "shifted").message


def test_the_plans_that_may_be_wrong_are_chosen(built):
    spared = {name for name, report in built.items() if not has_fault(report)}
    assert spared == {"labelled", "reads_name", "asked_otherwise", "by_chance", "record", "limited"}
    assert "stops" in {report.plan for report in worst(list(built.values()), 7)}


@pytest.mark.parametrize(
    ("name", "reason"), [("stops", "shifted"), ("carries_on", "tool_changed"), ("labelled", None)]
)
def test_examples_say_what_is_doubtful_or_outdated(suspects, built, name, reason):
    for example in built[name].examples:
        later = int(example.run_id.rpartition("-")[2]) >= CHANGE
        assert (example.suspect, example.before_drift) == (reason if later else None, not later)
    found = [why for run_id, why in suspects.items() if run_id.startswith(f"{name}-")]
    assert found == [reason] * (20 if reason else 0)


def test_a_run_cut_at_a_page_limit_is_suspect(suspects):
    found = {run_id for run_id, reason in suspects.items() if reason == "page_limit"}
    assert found == {f"cut-seen-{n}" for n in range(10, 40)}


def test_one_change_is_one_cause(built):
    changed, renamed, limited = causes_of(built.values())
    assert (changed.tool, changed.kind, changed.since) == ("desk.search", "changed", WHEN)
    assert changed.plans == ["carries_on", "crashes", "labelled", "rare", "stops"]
    assert (changed.runs, changed.failing) == (80, 40)
    assert sum(period.runs for period in changed.timeline) == 162
    assert sum(period.failing for period in changed.timeline[15:]) == 40
    assert len(changed.timeline) == 24
    assert (limited.message, limited.since, limited.runs) == ('it fails with "HTTP 429"', None, 10)
    assert (renamed.message, renamed.plans) == ("`phone` is now `mobile`", ["reads_phone"])
    assert built["stops"].causes == [changed]
