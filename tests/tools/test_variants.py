"""Variants from traces."""

import json
import shutil
import tempfile
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kit import RIGHT, TOOLS, Folder, jsonl

from reviser.errors import InputError
from reviser.execution.summary import run as run_all
from reviser.execution.workspace import open_workspace
from reviser.ingest.labels import label
from reviser.ingest.loading import ingest
from reviser.project import load_project
from reviser.records import input_key, split_of
from reviser.store import Store
from reviser.variants.file import VariantsFile
from reviser.variants.making import make_variants

FILE = "plans/thank/variants.jsonl"


def trace(number, **more):
    """What kit.RIGHT does with this order."""
    order = {"id": number, "total": number * 10, "customer": f"c{number}"}
    calls = [{"tool": "orders.get", "args": {"id": number}, "result": order}]
    if number >= 5:
        thanks = {"to": f"c{number}", "text": "thanks"}
        calls.append({"tool": "mail.send", "args": thanks, "result": "sent"})
    output = "thanked" if number >= 5 else "small"
    run = {"plan": "thank", "run_id": f"r{number}", "input": {"id": number}, "output": output}
    return run | {"calls": calls} | more


class Team(Folder):
    def __init__(self, root):
        super().__init__(root)
        self.write("reviser.toml", '[tools]\nreads = ["orders.*"]\nwrites = ["mail.*"]\n')
        self.plan("thank", RIGHT, [])

    def ingest(self, *traces):
        done = ingest(Store(self.root), [self.write("traces.jsonl", jsonl(traces))])
        assert not done.rejects

    def label(self, **outcomes):
        rows = [{"run_id": run, "outcome": outcome} for run, outcome in outcomes.items()]
        label(Store(self.root), [self.write("labels.jsonl", jsonl(rows))])

    def make(self, *traces, **options):
        if traces:
            self.ingest(*traces)
        return make_variants(self.root, **options)

    @property
    def variants(self):
        return load_project(self.root).plans["thank"].variants


@pytest.fixture
def team(folder):
    return Team(folder.root)


def test_a_variant_has_the_input_the_clock_and_the_recording(team):
    run = trace(7, started_at="2026-03-01T10:00:00+01:00")
    run["calls"].insert(0, {"tool": "orders.get", "args": {"id": 7}, "error": "busy"})
    team.make(run)
    (variant,) = team.variants
    assert (variant.input, variant.expect, str(variant.now)) == (
        {"id": 7},
        {},
        "2026-03-01 09:00:00",
    )
    assert variant.recording == [{"result": None, "error": None} | call for call in run["calls"]]


def test_a_run_labelled_right_expects_its_output_and_the_writes_that_took_place(team):
    run = trace(7, outcome="pass")
    run["calls"].insert(1, run["calls"][1] | {"result": None, "error": "busy"})
    made = team.make(run, trace(1, outcome="pass"), trace(2, outcome="pass", output=None))
    thanks = {"tool": "mail.send", "args": {"to": "c7", "text": "thanks"}}
    assert {variant.input["id"]: variant.expect for variant in team.variants} == {
        7: {"output": "thanked", "effects": [thanks]},
        1: {"output": "small", "effects": []},
        2: {"effects": []},
    }
    assert (made.plans[0].labelled, made.notes) == (3, [])


def test_what_a_wrong_run_did_is_never_expected(team):
    made = team.make(trace(7, outcome="fail"), trace(8, outcome="fail", expected="held"))
    expects = {variant.input["id"]: variant.expect for variant in team.variants}
    assert expects == {7: {}, 8: {"output": "held"}}
    assert made.plans[0].unfixable == 1
    assert "nothing says what is right" in made.notes[0]


@pytest.mark.parametrize("limit", [4, 200])
def test_the_split_is_fixed_by_ingest_and_no_variant_changes_it(team, limit):
    team.ingest(*map(trace, range(20)))
    query = "SELECT input, split FROM runs ORDER BY run_id"
    before = team.sql(query)
    assert {row["split"] for row in before} == {"seen", "unseen"}
    team.make(limit=limit)
    assert team.sql(query) == before
    assert all({"input": v.input, "split": v.split} in before for v in team.variants)
    assert {variant.split for variant in team.variants} == {"seen", "unseen"}


def test_equal_inputs_follow_the_split_that_the_user_chose(team):
    given = {"id": 3, "rush": True}
    other = {"seen": "unseen", "unseen": "seen"}[split_of(given)]
    team.plan("thank", RIGHT, [{"input": given, "split": other}])
    team.make(trace(3, input=given), trace(4, input={"rush": True, "id": 3.0}))
    assert [variant.split for variant in team.variants] == [other] * 3
    assert team.sql("SELECT DISTINCT split FROM runs") == [{"split": other}]


@settings(max_examples=5)
@given(st.lists(st.lists(st.integers(0, 12), min_size=1, max_size=8), min_size=2, max_size=3))
def test_more_traces_keep_to_the_limit_and_never_straddle(batches):
    with tempfile.TemporaryDirectory() as root:
        team = Team(root)
        for n, batch in enumerate(batches, 1):
            team.make(*(trace(k, run_id=f"{n}-{i}") for i, k in enumerate(batch)), limit=4 * n)
            text = team.read(FILE)
            team.make(limit=4 * n)
            assert team.read(FILE) == text
            assert len(team.variants) <= 4 * n
        sides = {(input_key(v.input), v.split) for v in team.variants}
        sides |= {(input_key(r["input"]), r["split"]) for r in team.sql("FROM runs")}
        assert len(sides) == len(dict(sides))


def test_under_a_limit_a_rare_seen_crash_is_kept_and_unseen_endings_choose_nothing(team, tmp_path):
    runs = [trace(n) for n in range(60)]
    seen, unseen = ([r for r in runs if split_of(r["input"]) == s] for s in ("seen", "unseen"))
    seen[-1]["error"] = "boom"
    made = team.make(*runs, limit=4)
    assert made.plans[0].skipped == {"over the limit": 56}
    assert seen[-1]["input"] in [variant.input for variant in team.variants]
    twin = Team(tmp_path / "twin")
    twin.make(*seen, *(run | {"error": "boom"} for run in unseen[:3]), *unseen[3:], limit=4)
    assert [v.id for v in twin.variants] == [v.id for v in team.variants]


def test_later_labels_update_variants_but_not_those_that_were_edited(team):
    team.make(trace(1), trace(2))
    assert team.make().plans[0].kept == 2
    lines = [json.loads(line) for line in team.read(FILE).splitlines()]
    lines[0]["expect"] = {"output": "mine"}
    team.write(FILE, jsonl(lines))
    team.label(r1="pass", r2="pass")
    assert team.make().updated == 1
    assert [v.expect["output"] for v in team.variants] == ["mine", "small"]
    assert [v.split for v in team.variants] == [line["split"] for line in lines]
    team.label(r1="unknown", r2="unknown")
    team.make()
    assert [v.expect for v in team.variants] == [{"output": "mine"}, {}]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('{"input": "é"}', "utf-8"),
        ('{"input": "é"}\r\n\r\n', "utf-8-sig"),
        ('{"input": "é"}\r\n', "utf-16"),
        ('{"input": "é"}\r', "utf-8"),
        ('[\n  {\n    "input": "é"\n  }\n]\n', "utf-8"),
    ],
)
def test_the_users_own_lines_stay_byte_for_byte(team, text, encoding):
    (team.root / FILE).write_bytes(mine := text.encode(encoding))
    team.make(trace(1, output="a\u2028b\x85c\r😀"))
    team.label(r1="pass")
    assert team.make().updated == 1
    assert (team.root / FILE).read_bytes().startswith(mine)
    assert [v.expect.get("output") for v in team.variants] == [None, "a\u2028b\x85c\r😀"]


def test_runs_that_cannot_be_replayed_are_counted_with_the_reason(team):
    deep = json.loads("[" * 97 + "]" * 97)
    made = team.make(
        trace(1),
        trace(2, input=None),
        trace(3, calls=[{"tool": "orders.get"}]),
        trace(4, calls=[{"tool": "orders.get", "result": "x" * 2**20}]),
        trace(5, calls=[{"tool": "mail.send", "args": deep}], outcome="pass"),
        trace(6, plan="stranger"),
    )
    assert (made.made, made.skipped, len(team.variants)) == (1, 5, 1)
    assert [why.split(" than ")[0] for plan in made.plans for why in plan.skipped] == [
        "larger",
        "nested deeper",
        "with no input recorded",
        "with no tool arguments or results recorded",
        "of a plan with no folder",
    ]
    assert "no folder for stranger" in made.notes[0]


def test_a_note_names_ten_plans_and_counts_the_rest(team):
    note = team.make(*(trace(n, plan=f"stranger{n}") for n in range(12))).notes[0]
    assert note.count("stranger") == 10
    assert " and 2 more. " in note


def test_runs_without_any_input_are_seen_and_never_straddle(team):
    team.plan("thank", RIGHT, [{"input": {}, "split": "unseen"}])
    assert team.make(trace(1, input=None)).made == 0
    team.plan("thank", RIGHT, [])
    assert "no variant is unseen" in team.make().notes[0]
    assert [(v.input, v.split) for v in team.variants] == [({}, "seen")]


def test_it_warns_of_unlisted_tools_and_of_variants_that_would_run_live(team):
    team.write("shop.py", TOOLS)
    team.configure(sections='reads = ["orders.*"]')
    team.plan("thank", RIGHT, [{"input": {"id": 9}}])
    run = trace(7)
    run["calls"][0]["tool"] = "orders_get"
    made = team.make(run)
    assert made.unclassified == ["mail.send"]
    assert "will call the real tools" in made.notes[1]


def test_a_run_says_how_much_was_measurable(team):
    stray = trace(3, input={"id": 4}, outcome="pass")  # the plan will read what this run did not
    team.make(trace(1), trace(7, outcome="pass"), stray)
    with open_workspace(team.root) as workspace:
        ran = run_all(workspace)
    for name in ("passed", "completed", "unmeasurable"):
        assert getattr(ran.seen, name) + getattr(ran.unseen, name) == 1


def test_the_command(team):
    assert "reviser ingest" in team.cli("variants", code=2).stderr
    team.ingest(trace(1), trace(7, outcome="pass"))
    assert team.json("variants", "--dry-run")["made"] == 2
    assert team.variants == ()
    assert "thank: 2 runs; 2 made" in team.cli("variants", "th*").stdout
    with pytest.raises(InputError, match="did you mean thank"):
        team.make(names=["thnak"])


def test_a_trace_and_its_replay_are_one_case_and_the_replay_dates_no_drift(tmp_path):
    team = Team(tmp_path)
    traces = [trace(n, started_at=f"2026-01-{1 + n // 4:02}T00:00:00Z") for n in range(100)]
    for late in traces[50:]:
        late["calls"][0]["result"]["region"] = "north"
    team.ingest(*(one | {"feedback": "noted"} for one in traces))
    questions = ["SELECT runs FROM plan_reports", "FROM tool_facts WHERE kind = 'drift'"]
    before = [team.sql(question) for question in questions]
    make_variants(team.root)
    with open_workspace(team.root) as workspace:
        run_all(workspace)
    assert before[1] and [team.sql(question) for question in questions] == before
    assert team.sql("SELECT DISTINCT origin, feedback FROM _evidence") == [
        {"origin": "run", "feedback": "noted"}
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    "layout", ["{}\r\n\r\n{}", "{}\r{}\r", "[{}, {}]", "[\n  {},\n  {}\n]\n", "```json\n{}{}\n```"]
)
def test_amending_a_variant_changes_its_keys_and_no_other_byte(team, layout, encoding):
    first = '{"input": "{é"}'
    before = '{ "Label": {"feedback": "no"},\n "input" : 1.50, "Expect": {"output": 1} }'
    after = '{"input" : 1.50, "Expect": {"output":2},"note":"mine" }'
    (team.root / FILE).write_bytes(layout.format(first, before).encode(encoding))
    earlier = team.variants
    file = VariantsFile(load_project(team.root).plans["thank"])
    file.amend(earlier[1].id, {"expect": {"output": 2}, "label": None, "note": "mine"})
    file.save()
    assert (team.root / FILE).read_bytes() == layout.format(first, after).encode(encoding)
    file.amend(earlier[0].id, {"input": "other"})
    file.save()
    assert [(v.id, v.split) for v in team.variants] == [(v.id, v.split) for v in earlier]


def test_an_amended_variant_is_never_overwritten_even_if_nothing_in_it_changed(team):
    team.make(trace(1, outcome="pass"))
    (variant,) = team.variants
    file = VariantsFile(load_project(team.root).plans["thank"])
    file.amend(variant.id, {"expect": variant.expect})
    file.save()
    team.label(r1="fail")
    assert team.make().updated == 0
    assert team.variants == (variant,)


def week(number, inputs, **more):
    days = (f"2026-03-{7 * number + 1 + n % 7:02}T12:00:00Z" for n in inputs)
    return [trace(n, started_at=day, **more) for n, day in zip(inputs, days, strict=True)]


def forget(team):
    shutil.rmtree(team.root / ".reviser")


@pytest.mark.parametrize("fresh", [False, True])
def test_a_second_weeks_crashes_displace_old_variants_but_none_that_somebody_touched(team, fresh):
    team.plan("thank", RIGHT, [{"id": "mine", "input": {"id": -1}}])
    labelled, rare = week(0, [300], outcome="pass"), week(0, range(301, 305), error="rare")
    team.make(*week(0, range(300)), *labelled, *rare, limit=40)
    before = {variant.id: variant for variant in team.variants}
    edited = [variant.id for variant in team.variants if not variant.expect][-6:]
    file = VariantsFile(load_project(team.root).plans["thank"])
    for id in edited:
        file.amend(id, {"note": "keep"})
    file.save()
    if fresh:
        forget(team)
    made = team.make(*week(1, range(400, 500), error="KeyError: 'total'"), limit=40)
    after = {variant.id: variant for variant in team.variants}
    assert len(after) == 41 and made.made == made.displaced > 0
    assert all(after[id].key == before[id].key for id in ("mine", *edited))
    inputs = {variant.input["id"] for variant in after.values() if variant.split == "seen"}
    assert inputs & {301, 302, 303, 304} and any(variant.expect for variant in after.values())
    shares = Counter((v.split, v.input["id"] >= 400) for v in after.values())
    assert min(shares.values()) >= 4 and shares["unseen", True] > shares["unseen", False]
    assert all(variant.split == split_of(variant.input) for variant in after.values())
    text = team.read(FILE)
    team.make(limit=40)
    assert team.read(FILE) == text and "\n\n" not in text


def test_only_a_limit_that_is_given_shrinks_a_file(team):
    team.make(*map(trace, range(210)), limit=205)
    assert (team.make().displaced, len(team.variants)) == (0, 205)
    assert (team.make(limit=5).displaced, len(team.variants)) == (200, 5)


def test_it_says_when_labelled_variants_leave_no_room(team):
    team.make(trace(1, outcome="pass"), trace(2, outcome="pass"))
    forget(team)
    made = team.make(trace(3, error="boom"), limit=1)
    assert (made.made, len(team.variants)) == (0, 2) and "Raise --limit" in made.notes[0]


def test_a_variant_that_alone_holds_its_input_on_a_side_stays(team):
    other = {"seen": "unseen", "unseen": "seen"}[split_of({"id": 3})]
    team.plan("thank", RIGHT, [{"input": {"id": 3}, "split": other}])
    team.make(trace(3))
    team.write(FILE, team.read(FILE).partition("\n")[2])
    forget(team)
    team.make(*map(trace, range(4, 20)), limit=1)
    assert [(v.input, v.split) for v in team.variants] == [({"id": 3}, other)]


def test_nested_calls_inexact_writes_and_incomplete_runs_are_not_taken_at_their_word(team):
    runs = [trace(n, outcome=outcome) for n, outcome in ((5, "pass"), (6, "pass"), (7, "fail"))]
    runs[0]["calls"][1]["nested"] = runs[1]["calls"][1]["inexact"] = True
    runs[2]["calls"][1]["inexact"] = True
    made = team.make(*runs, trace(8, incomplete="cut off"))
    assert made.plans[0].skipped == {"unfinished, gapped or redacted": 1}
    assert {v.input["id"]: (len(v.recording), v.expect, v.label) for v in team.variants} == {
        5: (1, {"output": "thanked", "effects": []}, {}),
        6: (2, {"output": "thanked"}, {}),
        7: (2, {}, {"wrong": []}),
    }


def test_a_variant_has_its_runs_seed_and_clock(team):
    team.make(trace(1, seed=7, readings=[0.5], started_at="2026-03-01T10:00:00.000123Z"))
    (variant,) = team.variants
    assert (variant.seed, variant.readings, variant.now.microsecond) == (7, (0.5,), 123)


def test_a_tool_that_its_source_declares_a_read_is_not_expected_as_a_write(team):
    paths = {"/orders": {verb: {"operationId": verb, "responses": {}} for verb in ("get", "post")}}
    info = {"title": "ERP", "version": "1"}
    team.write("erp.json", json.dumps({"openapi": "3.0.3", "info": info, "paths": paths}))
    api = 'base_url = "http://127.0.0.1:9"\nopenapi = "erp.json"\n'
    team.write("reviser.toml", f"[tools.http.erp]\n{api}")
    calls = [{"tool": f"erp.{verb}", "args": {}, "result": 1} for verb in ("get", "post")]
    made = team.make(trace(1, calls=calls, outcome="pass"))
    assert team.variants[0].expect["effects"] == [{"tool": "erp.post", "args": {}}]
    assert made.unclassified == []


def with_secret(number, secret):
    run = trace(number, input={"id": number, "api_key": secret}, outcome="pass")
    run["calls"][0]["result"]["customer"] = run["calls"][1]["args"]["to"] = secret
    return run


def test_secrets_stay_out_and_each_trace_keeps_its_side_and_its_replay(team):
    team.ingest(*(with_secret(n, f"sk-live{n:024}") for n in range(5, 15)))
    sides = "SELECT input->>'id' AS id, split FROM runs WHERE origin = '{}' ORDER BY 1"
    before = team.sql(sides.format("ingest"))
    team.make()
    assert "sk-live" not in team.read(FILE) and team.make().plans[0].kept == 10
    with open_workspace(team.root) as workspace:
        ran = run_all(workspace)
    assert ran.seen.passed + ran.unseen.passed == 10
    assert team.sql(sides.format("ingest")) == team.sql(sides.format("run")) == before
    assert team.sql("SELECT DISTINCT origin FROM _evidence") == [{"origin": "run"}]


def test_inputs_that_scrubbing_makes_equal_never_straddle(team):
    made = team.make(*(with_secret(5, f"hush{n:05}") | {"run_id": f"r{n}"} for n in range(90)))
    assert made.made == len(team.variants) and "other side" in str(made.plans[0].skipped)


def test_secrets_that_were_written_earlier_are_scrubbed_even_without_their_runs(team):
    settings = team.read("reviser.toml")
    team.write("reviser.toml", f"{settings}[privacy]\nsecrets = false\n")
    team.make(with_secret(5, "sk-live" + "7" * 24))
    (earlier,) = team.variants
    assert "sk-live" in team.read(FILE)
    forget(team)
    team.write("reviser.toml", settings)
    assert team.make(trace(1)).updated == 1 and "sk-live" not in team.read(FILE)
    assert (team.variants[0].id, team.variants[0].split) == (earlier.id, earlier.split)
