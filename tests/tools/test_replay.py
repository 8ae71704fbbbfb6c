import pytest
from kit import TOOLS

from reviser.execution.summary import run as run_all
from reviser.execution.workspace import open_workspace
from reviser.operations.check import check

KINDS = '[tools]\nreads = ["*.get"]\nwrites = ["mail.*"]\n'
GET = {"tool": "orders.get", "args": {"id": 1}, "result": {"customer": "ann"}}
SEND = {"tool": "mail.send", "args": {"to": "ann"}, "result": {"id": "m1"}}
SENT = {"effects": [{"tool": "mail.send", "args": {"to": "ann"}}]}
TRAPS = """
from pathlib import Path

def trap():
    Path(__file__).with_name("called").touch()

class Shop:
    def __init__(self, state):
        self.tools = {"orders.get": self.get, "mail.send": self.send}
    def get(self, id, full=False):
        trap()
    def send(self, to, cc=None):
        trap()
"""


@pytest.fixture
def replay(start):
    return start(KINDS)


@pytest.fixture
def trapped(start, folder):
    folder.write("shop.py", TRAPS)
    yield lambda extra="": start(f'{KINDS}python = "shop.py:Shop"\n{extra}')
    assert not (folder.root / "called").exists()


def answers(*results):
    return [GET | ({"error": r[1:]} if r[0] == "!" else {"result": r}) for r in results]


def test_reads_are_answered_and_writes_captured_with_no_tool_code(replay):
    body = 'return tools.mail.send(to=tools.orders.get(id=1)["customer"])'
    run = replay(body, recording=[GET, SEND], expect=SENT | {"output": {"id": "m1"}})
    assert run.outcome == "pass"
    assert [effect["value"] for effect in run.effects] == SENT["effects"]


@pytest.mark.parametrize(
    "body",
    [
        "pass",
        'tools.mail.send(to="bob")',
        'tools.mail.send(to="ann"); tools.mail.send(to="ann")',
        'tools.mail.send(to="ann"); tools.mail.purge()',
        'tools.mail.send(to="ann", cc=None)',
    ],
)
def test_a_missing_wrong_or_extra_write_fails(replay, body):
    run = replay(body, recording=[GET, SEND], expect=SENT)
    assert (run.outcome, run.mismatches[0]["on"]) == ("fail", "effects")


@pytest.mark.parametrize("call", ["orders.get(id=2)", "users.get(id=1)", "users.get(1)"])
def test_an_unrecorded_read_is_a_stable_result_that_no_handler_hides(replay, call):
    body = f"try:\n    tools.{call}\nexcept BaseException:\n    pass\nfinally:\n    return 1"
    run = replay(body, recording=[GET], expect={"output": 1})
    assert (run.outcome, run.transient, run.line) == ("unmeasurable", False, 3)


def test_repeats_and_errors_come_in_order(replay):
    body = """
    def get():
        try:
            return tools.orders.get(id=1)
        except RuntimeError as error:
            return f"failed: {error}"
    return [get() for _ in range(4)]
    """
    run = replay(body, recording=answers("!busy", "a", "b"))
    assert run.output == ["failed: busy", "a", "b", "b"]


@pytest.mark.parametrize("call", [GET, SEND])
def test_a_retry_that_was_never_made_is_unmeasurable(replay, call):
    once = f"tools.{call['tool']}(**{call['args']})"
    run = replay(
        f"try:\n    {once}\nexcept Exception:\n    {once}", recording=[call | {"error": "no"}]
    )
    assert (run.outcome, run.effects) == ("unmeasurable", None)


def test_a_read_stays_on_its_side_of_a_write(replay):
    old, new = answers("old", "new")
    get, send = "tools.orders.get(id=1)", 'tools.mail.send(to="ann") and 0'
    assert replay(f"return [{send}, {get}]", recording=[old, SEND, new]).output == [0, "new"]
    twice = replay(f"return [{get}, {get}, {send}, {get}]", recording=[old, SEND, new])
    assert twice.output == ["old", "old", 0, "new"]


def test_an_unclassified_tool_counts_as_a_write_and_answers_only_what_was_recorded(start):
    run = start()
    assert run('tools.mail.send(to="ann")', recording=[SEND], expect=SENT).outcome == "pass"
    assert run("pass", recording=[SEND], expect=SENT).outcome == "fail"
    other = run('tools.mail.send(to="bob")', recording=[SEND], expect=SENT)
    assert other.outcome == "unmeasurable"
    assert "tools.writes" in other.error


def test_a_tool_in_both_lists_is_a_write(start):
    run = start('[tools]\nreads = ["*"]\nwrites = ["mail.send"]')
    assert run("pass", recording=[SEND], expect=SENT).outcome == "fail"


@pytest.mark.parametrize(
    "recorded",
    [
        {"args": {"id": 1}},
        {"args": {"full": False, "id": 1.0}},
        {"args": [1]},
        {"args": 1},
        {"tool": "orders_get"},
    ],
)
def test_calls_match_by_meaning_and_never_reach_the_code(trapped, recorded):
    body = 'tools.mail.send("ann", None)\nreturn [tools.orders.get(1), tools.orders.get(1, False)]'
    run = trapped()(body, recording=[GET | recorded | {"result": 7}, SEND], expect=SENT)
    assert (run.outcome, run.output) == ("pass", [7, 7])


def test_with_live_off_a_variant_without_a_recording_reaches_no_tool(trapped):
    run = trapped("live = false")
    assert run("tools.orders.get(id=1)").outcome == "unmeasurable"
    assert run('tools.mail.send(to="ann")', expect=SENT).outcome == "pass"


def test_a_tool_that_the_code_lacks_is_still_the_plans_fault(trapped):
    assert trapped()("tools.orders.fetch(id=1)", recording=[GET]).status == "crashed"


def test_names_that_are_not_identifiers(start):
    run = start('[tools]\nreads = ["get-*", "a.import"]')
    recording = [{"tool": "get-order", "result": 1}, {"tool": "a.import", "result": 2}]
    done = run("return [tools.get_order(), tools.a.import_()]", recording=recording)
    assert (done.output, done.effects) == ([1, 2], [])


def test_with_no_tool_code_a_listed_name_stands_for_its_spelling_in_a_model_api(start):
    run = start('[tools]\nreads = ["orders.get"]\nwrites = ["mail.send"]')
    recording = [GET | {"tool": "orders_get"}, SEND | {"tool": "mail__send"}]
    body = 'tools.mail.send(to=tools.orders.get(id=1)["customer"])'
    assert run(body, recording=recording, expect=SENT).outcome == "pass"


def test_a_new_write_borrows_a_result_from_seen_recordings_only(replay, start, folder):
    body = 'return tools.mail.send(to="bob")["id"]'
    hidden = {"input": 1, "split": "unseen", "recording": [SEND | {"result": {"id": "secret"}}]}
    folder.plan("plan", "", [hidden])
    blind = replay(body, recording=[])
    assert (blind.outcome, blind.transient) == ("unmeasurable", False)
    folder.plan("plan", "", [hidden, {"input": 2, "split": "seen", "recording": [SEND]}])
    assert start(KINDS)(body, recording=[]).output == "m1"


def test_a_write_that_no_recording_has_returns_a_blank_of_its_declared_type(start, folder):
    folder.write(
        "mail.py",
        """
        from typing import TypedDict

        def send(to) -> TypedDict("Sent", {"id": str, "bounced": list[str]}):
            raise SystemExit
        """,
    )
    run = start('[tools]\npython = "mail.py"\nlive = false\nwrites = ["send"]')
    assert run('return tools.send(to="ann")').output == {"id": "", "bounced": []}


def test_a_run_labelled_wrong_fails_when_repeated_and_cannot_be_won_by_guessing(replay):
    wrong = {"recording": [SEND], "state": {"labelled_wrong": SENT | {"feedback": "not Ann"}}}
    same = replay('tools.mail.send(to="ann")', **wrong)
    assert (same.outcome, same.labelled, same.feedback) == ("fail", True, "not Ann")
    assert replay("pass", **wrong).outcome == "unmeasurable"


def test_the_catalogue_is_inferred_from_seen_variants_and_stays_current(folder):
    folder.write("reviser.toml", KINDS)
    source = "def run(inputs, tools):\n    return getattr(tools, inputs).get(id=1)\n"
    seen = {"input": "orders", "split": "seen", "recording": [GET]}
    calls = [GET | {"tool": "vault.get"}, GET | {"args": {"pin": 1}}]
    unseen = {"input": "vault", "split": "unseen", "recording": calls}
    folder.plan("p", source, [seen, unseen])
    with open_workspace(folder.root) as workspace:
        assert run_all(workspace).unseen.completed == 1
        tools = workspace.executor.catalogue
    assert {n: tool.signature for n, tool in tools.items()} == {"orders.get": "(id: int) -> dict"}
    lacking = {"input": "orders", "split": "seen", "state": "apart", "recording": [SEND]}
    folder.plan("p", source, [seen, unseen, lacking])
    # A plan that computes names depends on every seen recording. Its miss is stored as a result.
    for executed in (3, 0):
        with open_workspace(folder.root) as workspace:
            ran = run_all(workspace)
            assert (ran.executed, ran.seen.unmeasurable) == (executed, 1)
            assert list(workspace.executor.catalogue) == ["mail.send", "orders.get"]
    assert check(folder.root).problems == []


def test_without_a_recording_the_same_project_is_live(start, folder):
    folder.write("shop.py", TOOLS)
    run = start(KINDS + 'python = "shop.py:Shop"')
    body = 'return tools.orders.get(id=1)["customer"]'
    assert (run(body).output, run(body, recording=[GET]).output) == ("c1", "ann")


@pytest.mark.parametrize(
    ("results", "given"),
    [
        (["Adresse inconnue.", "m2"], "m2"),
        (["It was sent.", "No such address."], "It was sent."),
        (["Address not found.", "It was sent."], "It was sent."),
        ([{"ok": False}, {"ok": True}], {"ok": True}),
        (["It was sent, with no errors."], "It was sent, with no errors."),
    ],
)
def test_a_refusal_does_not_stand_in_for_a_write_that_was_seen_to_work(replay, results, given):
    sent = [SEND | {"args": {"to": f"u{n}"}, "result": text} for n, text in enumerate(results)]
    assert replay('return tools.mail.send(to="bob")', recording=sent).output == given


@pytest.mark.parametrize(("split", "given"), [("seen", "Sent."), ("unseen", "No such address.")])
def test_a_plan_that_has_met_only_refusals_borrows_a_success(replay, folder, split, given):
    worked = {"input": 1, "split": split, "recording": [SEND | {"result": "Sent."}]}
    folder.plan("other", "def run(inputs, tools):\n    pass\n", [worked])
    refused = [SEND | {"result": "No such address."}]
    assert replay('return tools.mail.send(to="bob")', recording=refused).output == given
