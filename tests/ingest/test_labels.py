import pytest
from kit import jsonl

from reviser.errors import InputError
from reviser.ingest.labels import label
from reviser.store import Store

RUNS = [{"run_id": id, "plan": "thank", "calls": []} for id in ("a", "007")]
LABELLED = {"a": ("pass", None), "007": ("fail", "Late; wrong")}


@pytest.fixture
def give(load, folder):
    load(RUNS)
    return lambda text, **options: label(Store(folder.root), [folder.write("l", text)], **options)


def labels(folder):
    found = folder.sql("FROM runs WHERE labelled OR feedback IS NOT NULL")
    return {row["run_id"]: (row["outcome"], row["feedback"]) for row in found}


@pytest.mark.parametrize(
    "text",
    [
        "run_id,outcome,feedback\na,pass,\n007,fail,Late; wrong\n",
        '\ufeffReview\r\nRun ID;Correct;Comment\r\na;YES\r\n;;\r\n007;no;"Late; wrong"\r\n',
        jsonl([{"run_id": "a", "outcome": True}, {"id": "007", "score": 0, "note": "Late; wrong"}]),
    ],
)
def test_labels_in_any_form(give, load, folder, text):
    assert give(text).labelled == 2
    assert give(text).unchanged == 2
    assert load(RUNS).duplicates == 2
    assert labels(folder) == LABELLED


def test_the_command_maps_columns_and_sets_bad_rows_aside(give, folder):
    folder.write("l.csv", "Job,Stars\na,5\n007,2\nb,1\n")
    options = ("--column", "run_id=Job", "--column", "outcome=Stars", "--pass-at", 4)
    assert folder.json("label", "l.csv", *options, code=3)["labelled"] == 2
    assert labels(folder) == {"a": ("pass", None), "007": ("fail", None)}
    (reject,) = folder.sql("FROM rejects")
    assert (reject["line"], "no run 'b'" in reject["reason"]) == (4, True)


def test_a_later_label_replaces_or_withdraws_but_one_file_must_agree(give, folder):
    (problem,) = give("run_id,outcome\na,pass\na,fail\n007,pass\n").rejects
    assert (problem.line, problem.cause) == (3, "line 2 labels this run pass; keep one")
    give("run_id,outcome\na,fail\n007,unknown\n")
    assert labels(folder) == {"a": ("fail", None)}


def test_an_id_of_two_plans_needs_the_plan(give, load, folder):
    load([RUNS[0] | {"plan": "other"}])
    assert "add its `plan`" in give("run_id,outcome\na,pass\n").rejects[0].cause
    give("run_id,plan,outcome\na,other,pass\n")
    assert folder.sql("SELECT plan FROM runs WHERE labelled") == [{"plan": "other"}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("run_id,outcome\na,pass\n007,maybe\n", "nothing was labelled"),
        ("run_id,outcome\n", "holds no labels"),
        ("job,stars\na,1\n", "--column run_id=NAME"),
    ],
)
def test_refusals_change_nothing(give, folder, text, cause):
    with pytest.raises(InputError, match=cause):
        give(text, strict=True)
    assert labels(folder) == {}
