"""Which plan and version a run belongs to, and what its outcome is."""

import pytest
from kit import RIGHT, WRONG

from reviser.errors import InputError
from reviser.records import version_of

OLD, NEW = version_of(WRONG), version_of(RIGHT)


def trace(id, **more):
    return {"run_id": id, "plan": "thank", "calls": []} | more


def column(folder, name):
    return {row["run_id"]: row[name] for row in folder.sql(f"SELECT run_id, {name} FROM runs")}


def test_the_plan_comes_from_the_option_then_an_attribute_then_the_trace(load, folder):
    meta = {"meta": {"flow.name": "refund"}}
    load([trace("a", **meta)])
    done = load([trace("b", **meta), trace("x")], plan_from="meta.flow.name")
    load([trace("c", **meta)], plan="pay", plan_from="meta.flow.name")
    assert column(folder, "plan") == {"a": "thank", "b": "refund", "c": "pay"}
    assert "no `meta.flow.name`" in done.rejects[0].cause


def test_a_guessed_plan_is_corrected_by_loading_again(load, folder, samples):
    assert "--plan NAME" in load(samples / "langsmith.jsonl").notes[0]
    done = load(samples / "langsmith.jsonl", plan="triage")
    assert (done.runs, done.updated) == (0, 2)
    assert list(column(folder, "plan").values()) == ["triage", "triage"]


def test_a_guess_prefers_the_projects_plans_and_avoids_names_unique_to_a_run(load, shop):
    def root(id, name, **attributes):
        return {"trace_id": id, "span_id": "s", "name": name, "attributes": attributes}

    load([root("t1", "main", **{"service.name": "thank"}), root("t2", "job 4f1c22ab-0e")])
    assert column(shop, "plan") == {"t1": "thank", "t2": "unnamed"}


@pytest.fixture
def edited(load, shop):
    """`thank` was changed just now, after one run with no version or time was loaded."""
    load([trace("before")])
    assert column(shop, "current") == {"before": True}
    shop.write("plans/thank/plan.py", RIGHT)
    return shop


def test_runs_of_older_versions_are_not_the_current_ones(load, edited):
    done = load(
        [
            trace("old", version=OLD[:6], started_at="2999-01-01"),
            trace("earlier", started_at="2020-01-01"),
            trace("foreign", version="v7"),
            trace("new", version=NEW, started_at="2020-01-01"),
            trace("later", started_at="2999-01-01"),
        ]
    )
    assert {id for id, is_so in column(edited, "current").items() if is_so} == {"new", "later"}
    assert column(edited, "version")["old"] == OLD
    assert "'v7'" in str(done.notes)


def test_an_older_versions_failure_reaches_no_request(load, edited):
    edited.write("plans/thank/variants.jsonl", "")
    load(
        [
            trace("a", version=OLD, error="stale fault", feedback="stale words"),
            trace("b", version=NEW, error="fresh fault"),
        ]
    )
    prompt = edited.requests()["thank"]["prompt"]
    assert "fresh fault" in prompt
    assert "stale" not in prompt


def test_a_run_with_no_version_or_time_is_noted_and_can_be_tied_later(load, edited):
    assert "--version ID" in str(load([trace("a")]).notes)
    assert load([trace("a")], version=OLD).updated == 1
    assert not column(edited, "current")["a"]


def test_the_version_option_never_overrides_a_trace_unless_it_names_its_version(load, edited):
    records = [trace("a"), trace("b", version="v6"), trace("c", version="v7")]
    load(records, version="current")
    assert column(edited, "version") == {"before": None, "a": NEW, "b": "v6", "c": "v7"}
    load(records, version="v7=current", replace=True)
    assert column(edited, "version") == {"before": None, "a": NEW, "b": "v6", "c": NEW}


def test_the_version_may_be_an_attribute(load, shop):
    load([trace("a", release=OLD)], version_from="release")
    assert column(shop, "version") == {"a": OLD}


def test_a_score_needs_a_threshold(load, folder, samples):
    refused = load(samples / "langfuse.json", outcome_from="quality")
    assert (refused.runs, "--pass-at" in refused.rejects[0].cause) == (0, True)
    load(samples / "langfuse.json", outcome_from="quality", pass_at=0.5)
    assert sorted(column(folder, "outcome").values()) == ["fail", "pass"]


def test_completion_is_not_a_pass(load, folder):
    load([trace("a"), trace("b", error="boom")])
    assert column(folder, "outcome") == {"a": "unknown", "b": "fail"}
    assert not any(column(folder, "labelled").values())


@pytest.mark.parametrize(
    "options", [{"plan": " "}, {"version": "v7="}, {"pass_at": 1}, {"format": "xml"}]
)
def test_bad_options_are_refused(load, options):
    with pytest.raises(InputError, match=r"--|choose from"):
        load([trace("a")], **options)
