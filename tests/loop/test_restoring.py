"""A fix that no run since a tool changed can show is proved on the runs from before."""

import shutil

import pytest
from evidence.helpers import call, load, plan, traces
from kit import Folder

from reviser import Reviser

CHANGE = 20
TOTALS = 50, 50, 500, 500
TOOLS = """
def get_order(id):
    print("get_order", file=open("real.log", "a"))
    return {"cents": 100 * int(open(f"order{id}.txt").read())}

def refund(id):
    print("refund", file=open("real.log", "a"))
"""
SETTINGS = 'reads = ["get_*"]\nwrites = ["refund"]\nlive = '


def refunding(test):
    read = 'order = tools.get_order(id=inputs["id"])'
    return plan(read, f"if {test}:", '    tools.refund(id=inputs["id"])')


OLD, NEW = refunding('order.get("total", 999) < 100'), refunding('order["cents"] < 10000')


def trace(n):
    """Orders 1 and 2 are small. Since the change, only order 3 has come up."""
    id = 1 + n % 4 if n < CHANGE else 3
    total = 50 if id < 3 else 500
    calls = [call("get_order", {"total": total} if n < CHANGE else {"cents": 100 * total}, id=id)]
    return {"input": {"id": id, "n": n}, "calls": calls + [call("refund", id=id)] * (id < 3)}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("restoring"))
    folder.write("tools.py", TOOLS)
    folder.configure(tools="tools.py", sections=SETTINGS + '"reads"')
    folder.plan("p", OLD, [])
    load(folder, traces("p", 40, trace))
    folder.cli("variants")
    return folder.root


@pytest.fixture
def decide(prepared, folder):
    shutil.copytree(prepared, folder.root, dirs_exist_ok=True)

    def decided(source, totals=TOTALS):
        for id, total in enumerate(totals, 1):
            folder.write(f"order{id}.txt", str(total))
        return Reviser(folder.root).revise(replies=folder.replies(p=source)).row(0, named=True)

    return decided


def test_a_rewrite_that_does_today_what_the_plan_did_then_is_accepted(decide, folder):
    revision = decide(NEW)
    ((small,),) = (
        Reviser(folder.root)
        .sql("""SELECT count(*) FROM runs WHERE origin = 'ingest' AND split = 'seen'
            AND (input->>'id') < '3'""")
        .rows()
    )
    assert (revision["decision"], revision["fixed"]) == ("accepted", 0)
    assert revision["detail"].startswith(f"repeats {small} of the runs from before a tool changed")
    assert folder.read("real.log").split() == ["get_order"] * 3
    compared = folder.json("compare")
    assert (compared["regressions"], compared["seen"]["runs"]) == ([], 0)
    probes = folder.sql("SELECT DISTINCT tool, injected FROM probes")
    assert probes == [{"tool": None, "injected": None}]
    folder.cli("promote")
    assert folder.read("plans/p/plan.py") == NEW


@pytest.mark.parametrize(
    ("source", "totals"),
    [
        (refunding('order["cents"] < 100'), TOTALS),
        (
            refunding(
                'order["cents"] < 10000 and inputs["id"] == 1 or inputs["id"] == 2 and 1 / 0'
            ),
            TOTALS,
        ),
        (NEW, (50, 50, 500, 50)),
        (
            NEW.replace(
                "    order =",
                "    try:\n        1 / 0\n    except Exception:\n        pass\n    order =",
            ),
            TOTALS,
        ),
    ],
    ids=["no cure", "cures some and crashes others", "the data has moved", "swallows an error"],
)
def test_nothing_less_is(decide, source, totals):
    assert decide(source, totals)["decision"] == "rejected"


def test_without_live_reads_it_needs_a_run_since_the_change_that_made_the_read(decide, folder):
    folder.configure(tools="tools.py", sections=SETTINGS + "false")
    assert decide(NEW)["decision"] == "rejected"
    late = traces("other", 40, lambda n: [call("get_order", {"cents": 5000}, id=1)])
    load(folder, late[-1:])
    assert decide(NEW)["decision"] == "accepted"
    assert not (folder.root / "real.log").exists()


def test_a_rejection_says_when_no_run_has_reached_the_changed_tool(decide, folder):
    rare = plan('if inputs == "rare":', '    return tools.get_order(id=1)["total"]')
    folder.plan("q", rare, [{"input": "usual", "split": "seen", "recording": []}])
    load(folder, [{"plan": "q", "input": "usual", "calls": [], "started_at": "2026-01-01T00:00Z"}])
    replies = folder.replies(q=rare.replace('["total"]', '["cents"] / 100'))
    (detail,) = Reviser(folder.root).revise(["q"], replies=replies)["detail"]
    assert "no seen run is known to have met the change in get_order" in detail
    expect = {"input": "rare", "split": "seen", "expect": {"output": 50}}
    folder.plan("q", rare, [expect])
    folder.write("order1.txt", "50")
    assert Reviser(folder.root).revise(["q"], replies=replies)["decision"].to_list() == ["accepted"]
