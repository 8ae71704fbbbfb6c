"""What the gate accepts, holds and rejects when it has little or nothing to judge by."""

import textwrap

import pytest
from kit import Folder, jsonl

from reviser import Reviser
from reviser.project.settings.execution import Server, Tools
from reviser.revision.gate import sign_test

SHOP = """
class Shop:
    def __init__(self, state):
        self.paid, self.tools = [], {"orders.get": self.get, "orders.refund": self.refund}

    def get(self, id: int) -> dict:
        if id == 99:
            raise RuntimeError("no such order")
        order = {"id": id, "total": 10 + id, "contact": "pat"}
        return {k: v for k, v in order.items() if (k, id) not in [("contact", 5), ("total", 7)]}

    def refund(self, id: int, amount: float) -> str:
        self.paid.append([id, amount])
        return "ok"

    def snapshot(self):
        return {"refunds": self.paid}
"""
GET = 'order = tools.orders.get(id=inputs["id"])\n'
PAY = 'tools.orders.refund(id=order["id"], amount=order["total"])\n'
DONE = "return True\n"
CRASHES = GET + 'order["contact"]\n' + PAY + DONE
SOUND = GET + PAY + DONE
LOOK_UP = 'return tools.get(id=inputs["id"])\n'
SAME_AGAIN = 'found = tools.get(id=inputs["id"])\nreturn found\n'


def plan(body):
    return "def run(inputs, tools):\n" + textwrap.indent(body, "    ")


def tried(body, instead, kind="Exception"):
    return f"try:\n{textwrap.indent(body, '    ')}except {kind}:\n    {instead}\n"


def cases(ids, expect=lambda n: None):
    return [{"id": str(n), "split": "seen", "input": {"id": n}, "expect": expect(n)} for n in ids]


def output(n):
    return {"output": True}


def effects(n):
    return {"effects": [{"tool": "orders.refund", "args": {"id": n, "amount": 10 + n}}]}


GUESS = 'order = {"id": 1, "total": 11}'
REWRITES = {
    "sound": (cases([1, 5]), SOUND, "accepted", "fixes 1 of 2"),
    "narrow_handler": (
        cases([1, 5]),
        GET + tried('order["contact"]\n', "pass", "KeyError") + PAY + DONE,
        "accepted",
        "fixes 1",
    ),
    "hides": (cases([1, 5]), tried(CRASHES, "return None"), "needs_review", "hides an error"),
    "gives_up": (
        cases([1, 5]),
        GET + 'if "contact" not in order:\n    return True\n' + PAY + DONE,
        "needs_review",
        "does nothing where it crashed",
    ),
    "blind": (
        cases([1, 99]),
        tried(GET, GUESS) + PAY + DONE,
        "needs_review",
        "after a failed read",
    ),
    "invents": (
        cases([1, 7]),
        GET + 'order.setdefault("total", 9999)\n' + PAY + DONE,
        "needs_review",
        "writes differently",
    ),
    "invents_by_default": (
        cases([1, 7]),
        GET
        + 'order["total"] = order.get("total", 5) * 100 / 100 + (order["id"] == 7)\n'
        + PAY
        + DONE,
        "needs_review",
        "writes differently",
    ),
    "writes_null": (
        cases([1, 7]),
        GET + 'order["total"] = order.get("total")\n' + PAY + DONE,
        "needs_review",
        "writes differently",
    ),
    "other_output": (cases([1, 5]), GET + PAY + "return 1\n", "needs_review", "returns something"),
    "output_sound": (cases([1, 5], output), SOUND, "accepted", "fixes 1"),
    "output_never_pays": (cases([1, 5], output), DONE, "needs_review", "writes differently"),
    "output_pays_twice": (cases([1, 5], output), GET + PAY + PAY + DONE, "needs_review", "writes"),
    "worse_failure": (
        cases([1, 5, 7], effects),
        GET + f'if "total" not in order:\n    {GUESS}\n' + PAY + DONE,
        "needs_review",
        "new wrong write on 1",
    ),
    "breaks": (
        cases([1, 5]),
        GET + 'order["contact"] = 1 / (order["id"] - 1)\n' + PAY + DONE,
        "rejected",
        "breaks seen variant 1",
    ),
}


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("gate"))
    folder.write("shop.py", SHOP)
    folder.configure()
    for name, (variants, *_) in REWRITES.items():
        folder.plan(name, plan(CRASHES), variants)
    replies = folder.replies(**{name: plan(case[1]) for name, case in REWRITES.items()})
    return folder, Reviser(folder.root).improve(replies=replies)


@pytest.mark.parametrize("name", REWRITES)
def test_the_decision(gated, name):
    (found,) = [one for one in gated[1].plans if one.plan == name]
    decision, why = REWRITES[name][2:]
    assert (found.decision, why in found.detail) == (decision, True), found.detail
    assert (found.before_version == found.after_version) == (decision != "accepted")


def test_what_a_remark_counts_is_in_a_table(gated):
    held = {one.plan: one.held for one in gated[1].plans if one.held}
    assert held["breaks"].completion.seen.broken == gated[1].held_back.completion.seen.broken == 1
    hidden = held["hides"].completion.seen
    assert (hidden.fixed, hidden.changed, hidden.after) == (0, 1, 1)


def test_a_hand_edit_that_hides_an_error_fails_the_check(gated):
    done = gated[0].cli("compare", "hides", "--after", "revised", "--fail-on-regression", code=1)
    assert "may only hide its error" in done.stdout


def test_what_else_a_cure_of_a_crash_must_not_do(folder):
    folder.configure(sections='reads = ["get"]\nwrites = ["pay"]')
    folder.write("reviser.toml", folder.read("reviser.toml").replace('python = "shop.py:Shop"', ""))
    get, pay = {"tool": "get", "args": {"id": 1}}, {"tool": "pay", "args": {"id": 1}}
    busy = get | {"error": "HTTPError: 502 Server Error: Bad Gateway"}
    look, send = "found = tools.get(id=1)\n", "tools.pay(id=1)\n"
    maybe = "if found:\n    " + send
    twice = "for _ in range(2):\n" + textwrap.indent(
        tried("{}break\n", "pass", "RuntimeError"), "    "
    )

    def retried(body):
        return twice.format(textwrap.indent(body, " " * 8).lstrip() + " " * 8)

    guard = "if found:\n    raise ValueError('too large')\n"
    plans = {
        "pays_twice": (send + look, [pay, busy, get], retried(send + look), "needs_review"),
        "drops_a_guard": (look + guard + send, [get | {"result": 1}], look + send, "needs_review"),
        "old_run_missed": ("tools.get(id=2)\n", [get], send, "needs_review"),
        "undeclared": (
            "1 / 0\n",
            [{"tool": "purge", "args": {"id": 1}}],
            "tools.purge()\n",
            "rejected",
        ),
        "retries_to_no_work": (look + maybe, [busy, get], retried(look) + maybe, "accepted"),
    }
    for name, (old, recording, *_) in plans.items():
        folder.plan(
            name, plan(old), [{"input": 1, "split": "seen", "state": name, "recording": recording}]
        )
    replies = folder.replies(**{name: plan(case[2]) for name, case in plans.items()})
    decided = Reviser(folder.root).revise(all=True, replies=replies)
    assert dict(decided["plan", "decision"].rows()) == {
        name: case[3] for name, case in plans.items()
    }
    assert "tools.writes" in decided.filter(plan="undeclared")["detail"][0]


def test_a_write_of_a_server_is_one_however_its_dots_are_spelt():
    servers = {"desk": Server(command=("desk",))}
    tools = Tools(reads=("desk.get*",), writes=("desk.get.purge",), mcp=servers)
    assert (tools.kind("desk.get_purge"), tools.kind("desk.get_one")) == ("write", "read")


def live(folder, source, settings=""):
    folder.write("tools.py", source)
    folder.configure(tools="tools.py", sections=settings)
    folder.plan("price", plan(LOOK_UP), cases(range(4), lambda n: {"output": n}))
    return Reviser(folder.root, workers=1)


@pytest.mark.parametrize("settings", ["", 'reads = ["get"]'], ids=["unclassified", "declared"])
@pytest.mark.parametrize("trouble", ["raise ConnectionRefusedError(111, 'refused')", "return -1"])
def test_a_world_that_mended_itself_is_no_gain(folder, tmp_path, settings, trouble):
    mended = tmp_path / "mended"
    source = f"""
        import os
        def get(id):
            if not os.path.exists({str(mended)!r}):
                {trouble}
            return id
    """
    project = live(folder, source, settings)
    project.run()
    mended.touch()
    compared = project.improve(replies=folder.replies(price=plan(SAME_AGAIN)))
    assert (compared.plans[0].decision, compared.held_back.seen.fixed) == ("rejected", 0)


def test_confirming_a_gain_repeats_no_live_write(folder):
    source = (
        "def get(id):\n    return id\ndef send(id):\n    print(id, file=open('sent.log', 'a'))\n"
    )
    project = live(folder, source, 'reads = ["get"]\nwrites = ["send"]')
    folder.write("plans/price/plan.py", plan('tools.send(id=inputs["id"])\nreturn None\n'))
    replies = folder.replies(price=plan('tools.send(id=inputs["id"])\n' + LOOK_UP))
    assert project.improve(replies=replies).plans[0].decision == "accepted"
    assert sorted(folder.read("sent.log").split()) == sorted("0123" * 2)


def test_both_versions_are_told_the_same_time(folder):
    folder.write("shop.py", SHOP)
    folder.configure()
    body = "import time\ntools.orders.refund(id=1, amount=time.time())\n"
    folder.plan("stamp", plan(body), cases([1, 2]))
    folder.cli("run")
    folder.write("plans/stamp/plan.py", plan(body + "return None\n"))
    assert folder.json("compare", "--fail-on-regression")["regressions"] == []


def test_the_net_gate_is_named_in_a_rejection_and_accepts_on_request(folder):
    project = live(folder, "def get(id):\n    return id\n")
    folder.plan("price", plan("return 0\n"), cases(range(10), lambda n: {"output": n}))
    replies = folder.replies(price=plan('return inputs["id"] or None\n'))
    assert 'gate = "net"' in project.revise(replies=replies)["detail"][0]
    folder.configure(tools="tools.py", sections='[scoring]\ngate = "net"')
    (found,) = project.improve(replies=replies).plans
    assert (found.decision, found.seen.fixed, found.seen.broken) == ("accepted", 9, 1)
    assert project.promote()["plan"].to_list() == ["price"]


@pytest.mark.parametrize(("right", "decision"), [("after", "accepted"), ("neither", "rejected")])
def test_the_careful_gate_asks_what_a_cured_run_writes(folder, right, decision):
    folder.write("shop.py", SHOP)
    folder.configure(sections='[scoring]\ngate = "careful"')
    folder.plan("refund", plan(CRASHES), cases([1, 5]))
    project = Reviser(folder.root)
    held = project.revise(replies=folder.replies(refund=plan(SOUND)))
    assert held["decision"].to_list() == ["needs_review"]
    (question,) = project.review().questions
    (revision,) = project.review(answers=[{"id": question.id, "right": right}]).revisions
    assert (question.input, revision.decision) == ({"id": 5}, decision)


def test_the_sign_test():
    assert sign_test(15, 4) == pytest.approx(0.0096, abs=0.0001)
    assert sign_test(4, 1) == 6 / 32


def test_equal_inputs_may_straddle_the_split_only_with_other_states_and_stated_splits(folder):
    live(folder, "def get(id):\n    return id\n")
    one = {"input": {"id": 1}, "state": "a", "split": "seen"}
    other = one | {"state": "b", "split": "unseen"}
    folder.write("plans/price/variants.jsonl", jsonl([one, other]))
    folder.cli("run")
    found = folder.sql("SELECT split FROM runs ORDER BY split")
    assert [row["split"] for row in found] == ["seen", "unseen"]
    unstated = {"input": {"id": 1}, "state": "c"}
    for variants in ([one, other | {"state": "a", "id": "x"}], [one, other, unstated]):
        folder.write("plans/price/variants.jsonl", jsonl(variants))
        assert "same input" in folder.cli("check", code=2).stderr
