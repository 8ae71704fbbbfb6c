"""`review`: its questions, and what becomes of the answers."""

import json
import os
import pty
import select
import shutil
import subprocess

import pytest
from kit import RIGHT, TOOLS, WRONG, Folder, jsonl

from reviser import InputError, Reply, Reviser

VARIANTS = "plans/thank/variants.jsonl"
THANKS = [{"tool": "mail.send", "args": {"to": "c7", "text": "thanks"}}]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """A rewrite that thanks for orders 5 to 8, with nothing to say whether it should."""
    folder = Folder(tmp_path_factory.mktemp("review"))
    folder.write("shop.py", TOOLS)
    folder.configure(sections='reads = ["orders.*"]')
    sides = ["unseen", "seen"]
    bare = [{"id": f"{n:02}", "input": {"id": n}, "split": sides[n % 2]} for n in range(1, 11)]
    folder.plan("thank", WRONG, bare)
    folder.cli("improve", "--all", "--replies", folder.replies(thank=RIGHT))
    return folder.root, folder.json("review")["questions"]


@pytest.fixture
def held(prepared, folder):
    shutil.copytree(prepared[0], folder.root, dirs_exist_ok=True)
    folder.question = prepared[1][0]["id"]
    return folder


def answer(held, right, **options):
    return Reviser(held.root).review(answers=[{"id": held.question, "right": right}], **options)


def variant(held, id="07"):
    return next(v for v in map(json.loads, held.read(VARIANTS).splitlines()) if v["id"] == id)


def test_one_question_stands_for_its_group(prepared):
    (question,) = prepared[1]
    assert (question["plan"], question["input"], question["stands_for"]) == ("thank", {"id": 7}, 2)
    assert (question["before"]["effects"], question["after"]["effects"]) == ([], THANKS)
    assert (question["after"]["error"], question["after"]["partial"]) == (None, False)
    assert question["summary"] == "In 2 runs, the plan now writes to sent[]."


def test_a_held_rewrite_is_shown_and_not_promoted(held):
    held.cli("promote")
    assert held.read("plans/thank/plan.py") == WRONG
    assert "Thank customers" in held.cli("review").stdout
    assert held.question in held.cli("compare", "--format", "markdown").stdout


def test_an_answer_labels_only_the_run_that_was_looked_at_and_outlives_the_store(held):
    found = answer(held, "after")
    assert (found.questions, found.revisions[0].decision) == ([], "accepted")
    assert variant(held)["expect"] == {"effects": THANKS}
    assert variant(held, "05").keys() == {"id", "input", "split"}
    shutil.rmtree(held.root / ".reviser")
    result = held.json("improve", "--replies", "replies.jsonl")
    assert (result["plans"][0]["decision"], result["questions"]) == ("accepted", [])
    assert (result["seen"]["runs"], result["completion"]["seen"]["changed"]) == (1, 1)
    assert result["regressions"] == []
    assert "Expected effects" in held.requests()["thank"]["prompt"]


@pytest.mark.parametrize(
    ("right", "why"),
    [("before", "found it wrong"), ("neither", "found it wrong"), ("both", "fixes no")],
)
def test_other_answers_reject_it_until_they_are_corrected(held, right, why):
    (revision,) = answer(held, right).revisions
    assert (revision.decision, why in revision.detail) == ("rejected", True)
    assert answer(held, "after").revisions[0].decision == "accepted"
    assert variant(held)["expect"] == {"effects": THANKS}


@pytest.mark.parametrize("right", ["before", "neither"])
def test_the_next_request_shows_a_refused_rewrite_and_then_stays_the_same(held, right):
    assert "An earlier rewrite" not in held.requests("--all")["thank"]["prompt"]
    answer(held, right)
    request = held.requests("--all")["thank"]
    told = request["prompt"].partition("An earlier rewrite")[2]
    assert RIGHT in told
    assert 'Input {"id":7}' in told.partition("got wrong (1 in all)")[2]
    held.cli("revise", "--all", "--replies", held.replies(thank=WRONG + "# idle\n"))
    assert held.requests("--all")["thank"] == request


@pytest.mark.parametrize(("right", "advised"), [("neither", True), ("after", False)])
def test_a_refusal_is_followed_by_the_advice_to_revise_that_plan_again(held, right, advised):
    held.write("answers.jsonl", jsonl([{"id": held.question, "right": right}]))
    said = held.cli("review", "--answers", "answers.jsonl").stdout
    assert ("reviser revise thank" in said) == advised


def test_a_refusal_that_was_corrected_is_not_shown(held):
    answer(held, "before")
    answer(held, "after")
    assert "An earlier rewrite" not in held.requests("--all")["thank"]["prompt"]


def test_a_faulty_file_changes_nothing(held):
    before, sound = held.read(VARIANTS), {"id": held.question, "right": "after"}
    lines = [
        sound,
        {"id": "q0", "right": "after"},
        sound | {"right": "new"},
        sound | {"right": "both"},
    ]
    held.write("answers.jsonl", jsonl(lines))
    said = held.cli("review", "--answers", "answers.jsonl", code=2).stderr.splitlines()
    causes = ["2: there is no question q0", "3: `right`", "4: line 1 answers"]
    assert all(f"answers.jsonl:{cause}" in line for cause, line in zip(causes, said, strict=True))
    assert held.read(VARIANTS) == before
    held.write("answers.jsonl", jsonl([{"ID": held.question, "Right": " After"}]))
    for kept in (1, 0):
        assert held.json("review", "--answers", "answers.jsonl")["answered"] == kept


def test_an_unseen_sample_measures_the_gain_and_reaches_no_gate(held):
    project = Reviser(held.root)
    decided = answer(held, "after").revisions
    request = held.requests()
    questions = project.review(split="unseen").questions
    assert sorted(question.input["id"] for question in questions) == [2, 4, 6, 8, 10]
    given = [
        {"id": q.id, "right": "both" if q.before.effects == q.after.effects else "before"}
        for q in questions
    ]
    assert project.review(split="unseen", answers=given).questions == []
    unseen = project.compare().unseen
    assert (unseen.runs, unseen.before, unseen.broken) == (5, 5, 2)
    assert (project.review().revisions, held.requests()) == (decided, request)


class Judge:
    name = "judge"

    def __init__(self, question):
        self.question, self.requests = question, []

    def complete(self, request):
        self.requests.append(request)
        said = json.dumps([{"id": self.question, "right": "before", "note": "Too small."}])
        return Reply(f"```json\n{said}\n```", input_tokens=1, output_tokens=1)


def test_a_model_answers_blind_and_a_person_outranks_it(held):
    project, judge = Reviser(held.root), Judge(held.question)
    assert project.review(model=judge).revisions[0].decision == "rejected"
    project.review(model=judge)
    (request,) = judge.requests
    assert "Thank customers" in request.prompt and '"total":70' in request.prompt
    assert "threshold was wrong" not in request.text and "def run" not in request.text
    assert variant(held)["label"]["by"] == "model"
    assert [question.id for question in project.review(recheck=True).questions] == [held.question]
    assert answer(held, "after").revisions[0].decision == "accepted"
    assert variant(held)["label"]["by"] == "person" and "feedback" not in variant(held)["label"]
    with pytest.raises(InputError, match="for a person"):
        answer(held, "after", model=judge)


def test_one_key_answers_in_a_terminal(held):
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(held.command("review"), **streams) as process:
        os.close(theirs)
        screen = b""
        while b"[q]uit" not in screen:
            screen += os.read(ours, 4096)
        # The terminal drops what was typed before it was set to take single keys.
        while process.poll() is None and "expect" not in variant(held):
            os.write(ours, b"a")
            if select.select([ours], [], [], 0.2)[0]:
                os.read(ours, 4096)
        process.wait(60)
    os.close(ours)
    assert variant(held)["expect"] == {"effects": THANKS}


def test_a_large_group_gets_two_questions_and_one_answer_moves_neither(held):
    inputs = [{"id": 7, "copy": n} for n in range(12)]
    held.plan("thank", WRONG, [{"input": one, "split": "seen"} for one in inputs])
    project = Reviser(held.root)
    first, second = project.review().questions
    assert first.stands_for == 12
    assert project.review(answers=[{"id": first.id, "right": "after"}]).questions == [second]
    found = project.review(answers=[{"id": second.id, "right": "after"}])
    assert found.revisions[0].decision == "accepted"


def test_an_approved_run_passes_though_it_holds_a_secret_or_the_time(held):
    rewrites = {
        "secret": '    return {"access_token": "k3v9x2m7q5w8z1c4b6n0" + "a7f3"}\n',
        "clock": "    import datetime\n    tools.mail.send(to=str(datetime.datetime.now()))\n",
    }
    head = "def run(inputs, tools):\n"
    for name in rewrites:
        held.plan(name, head + "    return 0\n", [{"input": 1, "split": "seen"}])
    project, names = Reviser(held.root), list(rewrites)
    replies = held.replies(**{name: head + body for name, body in rewrites.items()})
    project.revise(names, all=True, replies=replies)
    given = [{"id": one.id, "right": "after"} for one in project.review(names).questions]
    found = project.review(names, answers=given)
    assert [revision.decision for revision in found.revisions] == ["accepted", "accepted"]
    assert "k3v9x2m7" not in held.read("plans/secret/variants.jsonl")


def test_refusing_a_hidden_error_does_not_hold_back_a_real_fix(held):
    crashing = RIGHT.replace("    if order", '    order["contact"]\n    if order')
    hiding = RIGHT.replace(
        "    if order", '    if "contact" not in order:\n        return\n    if order'
    )
    held.plan("thank", crashing, [{"input": {"id": 7}, "split": "seen"}])
    project = Reviser(held.root)
    for source, right, decision in ((hiding, "before", "rejected"), (RIGHT, "after", "accepted")):
        project.revise(replies=held.replies(thank=source))
        (question,) = project.review().questions
        found = project.review(answers=[{"id": question.id, "right": right}])
        assert found.revisions[0].decision == decision


STOPS = {
    "raise": RIGHT.replace(
        "    if order", "    if order['id'] > 6:\n        raise ValueError\n    if order"
    ),
    "assert": RIGHT.replace("    if order", "    assert order['id'] <= 6\n    if order"),
}


def stopped(held, old, new, ids):
    held.plan("thank", old, [{"id": str(n), "input": {"id": n}, "split": "seen"} for n in ids])
    project = Reviser(held.root)
    return project, project.revise(all=True, replies=held.replies(thank=new)).row(0, named=True)


@pytest.mark.parametrize("how", STOPS)
@pytest.mark.parametrize(("right", "decision"), [("after", "accepted"), ("before", "rejected")])
def test_a_deliberate_stop_on_an_unjudged_run_is_asked_about(held, how, right, decision):
    project, revision = stopped(held, RIGHT, STOPS[how], [5, 7, 9])
    assert (revision["decision"], revision["broken"]) == ("needs_review", 2)
    (question,) = project.review().questions
    assert (question.concern, question.stands_for) == ("new_stop", 2)
    (revision,) = project.review(answers=[{"id": question.id, "right": right}]).revisions
    assert (revision.decision, revision.broken) == (decision, 0 if right == "after" else 2)


def test_that_one_stopped_run_was_wrong_anyway_excuses_no_other(held):
    project, _ = stopped(held, RIGHT, STOPS["raise"], [5, 7, 8, 9])
    for left in (1, 1, 0):
        (question,) = project.review().questions
        found = project.review(answers=[{"id": question.id, "right": "neither"}])
        assert len(found.questions) == left
    assert (found.revisions[0].decision, found.revisions[0].broken) == ("rejected", 0)


def test_no_longer_swallowing_an_error_is_asked_about_and_stopping_every_run_is_not(held):
    swallows = "def run(inputs, tools):\n    try:\n        tools.orders.get(id=inputs['id'])\n"
    swallows += "    except RuntimeError:\n        pass\n"
    honest = "def run(inputs, tools):\n    tools.orders.get(id=inputs['id'])\n"
    assert stopped(held, swallows, honest, [1, -1])[1]["decision"] == "needs_review"
    assert stopped(held, RIGHT, STOPS["raise"], [7, 9])[1]["decision"] == "rejected"
