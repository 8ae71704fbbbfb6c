"""With many variants, a request shows what the expected values follow from."""

import random

import pytest
from evidence.helpers import plan, preview, seen
from kit import Folder

TOOLS = """
NAMES = "Ada Bram Chen Dara Emil Farah Goran Hana Ivo Jun Kofi".split()
FILLER = "This record was reconciled with the nightly feed of the central registry. " * 9
VERDICTS = ["The policy is active.", "The policy is not active.", "Cover runs to the month's end."]

def policy(id: int):
    who = f"{NAMES[id % 11]} {NAMES[id % 7]}son"
    return f"Checked for {who}. {FILLER}{VERDICTS[id % 3]} Reference V-{id}."

def parcel(id: int):
    return {"id": f"P{id}", "grams": id * 700, "hazard": id % 5 == 0, "age": 20 + id % 4}

def step(id: int, n: int):
    state = "could not be confirmed" if n in (7, 12) and id % n == 1 else "was confirmed"
    return f"{FILLER}Compliance {state}. It took {id * n * 37 % 89} minutes."

for n in range(20):
    exec(f"def step{n}(id: int):\\n    {FILLER!r}\\n    return step(id, {n})")

def note(id: int):
    return f"The review gave a score of {id} points."
"""


def cases(output):
    return [seen({"key": f"K{n}"}, output=output(n)) for n in range(60)]


def reads(tool):
    return plan(f'tools.{tool}(id=int(inputs["key"][1:]))', 'return "no"')


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("cases"))
    folder.write("tools.py", TOOLS)
    folder.configure(tools="tools.py", sections='[privacy]\nfields = ["age"]')
    dice = random.Random(0)
    folder.plan("prose", reads("policy"), cases(lambda n: "no" if n % 3 == 1 else "yes"))
    folder.plan("score", reads("note"), cases(lambda n: "yes" if n >= 25 else "no"))
    service = cases(lambda n: "hazmat" if n % 5 == 0 else "pallet" if n > 42 else "no")
    folder.plan("ship", reads("parcel"), service)
    folder.plan("noise", reads("parcel"), cases(lambda n: dice.choice(["yes", "no"])))
    folder.plan("private", reads("parcel"), cases(lambda n: "yes" if n % 4 else "no"))
    steps = plan(*(f'tools.step{n}(id=int(inputs["key"][1:]))' for n in range(20)), 'return "no"')
    folder.plan("wide", steps, cases(lambda n: "yes" if 1 in (n % 7, n % 12) else "no"))
    return folder


@pytest.fixture(scope="module")
def prompts(project):
    return {name: request.prompt for name, request in preview(project).items()}


def test_the_wording_that_decides_is_found_among_names_and_boilerplate(prompts):
    prompt = prompts["prose"]
    assert '"Cover runs to the month\'s end." or "The policy is active." => "yes" (40)' in prompt
    assert 'is "The policy is not active." => "no" (20)' in prompt
    assert "son. … The policy is not active. Reference V-" in prompt


def test_a_threshold_is_bracketed_even_inside_prose(prompts):
    assert 'score of # points." <= 24 => "no" (25)' in prompts["score"]
    assert 'score of # points." >= 25 => "yes" (35)' in prompts["score"]


def test_conditions_nest(prompts):
    assert (
        "- parcel.hazard is false\n"
        '  - parcel.grams <= 29400 => "no" (34)\n'
        '  - parcel.grams >= 30100 => "pallet" (14)\n'
        '- parcel.hazard is true => "hazmat" (12)\n'
    ) in prompts["ship"]


def test_the_table_leaves_out_identifiers(prompts):
    assert "\nparcel.grams | parcel.hazard => expected output " in prompts["ship"]
    assert '\n30100|false => "pallet" (fail)\n' in prompts["ship"]


def test_among_many_tools_those_that_decide_get_the_room(prompts):
    prompt = prompts["wide"]
    assert "\nstep7 (wording 3) | step12 (wording 3) => expected output " in prompt
    failing = prompt.partition("# Failing runs")[2]
    for tool in ("step7", "step12"):
        assert f"## {tool}(" in prompt
        assert f" {tool} {{" in failing
    assert "could not be confirmed" in failing


def test_chance_gives_no_pattern(prompts):
    assert "What goes with" not in prompts["noise"]
    assert "=> expected output" in prompts["noise"]


def test_a_private_field_is_in_no_pattern_fact_or_finding(prompts):
    assert ".age" not in prompts["private"]
    assert '"age":2' not in prompts["private"]


def test_requests_are_the_same_in_every_process(project, prompts):
    project.env["PYTHONHASHSEED"] = "7"
    assert {name: r["prompt"] for name, r in project.requests().items()} == prompts
