"""variants.jsonl and replies, as people save them."""

import json
from dataclasses import replace

import pytest
from kit import RIGHT, VARIANTS, fenced, jsonl

from reviser.errors import InputError
from reviser.models.exchange import read_replies
from reviser.project.variants import read_variants
from reviser.records import split_of

SAVERS = {
    "plain": lambda records: jsonl(records).encode(),
    "bom": lambda records: jsonl(records).encode("utf-8-sig"),
    "powershell": lambda records: jsonl(records).replace("\n", "\r\n\r\n").encode("utf-16"),
    "array": lambda records: json.dumps(records, indent=2).encode(),
    "pasted": lambda records: f"```json\n{jsonl(records)}```".encode(),
    "capitals": lambda records: jsonl({k.upper(): r[k] for k in r} for r in records).encode(),
}


@pytest.fixture
def file(tmp_path):
    def file(records, saver="plain"):
        (tmp_path / "f").write_bytes(SAVERS[saver](records))
        return tmp_path / "f"

    return file


@pytest.mark.parametrize("saver", SAVERS)
def test_variants(file, saver):
    found, problems = read_variants(file(VARIANTS, saver), "f")
    keys = ("id", "input", "split", "expect")
    assert ([{key: getattr(v, key) for key in keys} for v in found], problems) == (VARIANTS, [])


def test_a_variant_needs_only_an_input_whose_keys_keep_their_case(file):
    given = {"Input": {"ID": 1}, "Now": "1 March 2026", "Expect": {"Output": None, "calls": None}}
    (variant,), _ = read_variants(file([given]), "f")
    assert (variant.input, variant.expect) == ({"ID": 1}, {"output": None})
    assert (variant.split, str(variant.now)) == (split_of({"ID": 1}), "2026-03-01 00:00:00")
    assert read_variants(file([{"input": 0}, given]), "f")[0][1] == replace(variant, line=2)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({}, "`input` is missing"),
        ({"input": 2, "expect": {"ouput": 1}}, "unknown key `expect.ouput`"),
        ({"input": 2, "split": "test"}, "'seen' or 'unseen'"),
        ({"input": 2, "now": "01/02/2026"}, "day first or month first"),
        ({"input": 2, "id": "a"}, "line 1 is also variant a"),
        ({"input": 1.0, "split": "Unseen"}, "line 1 has the same input"),
    ],
)
def test_a_bad_variant_is_named(file, record, cause):
    _, (problem,) = read_variants(file([{"id": "a", "input": 1, "split": "seen"}, record]), "f")
    assert (problem.line, cause in problem.cause) == (2, True)


@pytest.mark.parametrize("saver", SAVERS)
def test_replies(file, saver):
    text = fenced(RIGHT, "Café")
    record = {"plan": "thank", "request_id": "ab", "text": text.replace("\n", "\r\n"), "cost": 1}
    (reply,) = read_replies(file([record], saver), ["thank"])
    assert (reply.plan, reply.request_id, reply.text) == ("thank", "ab", text)


def test_every_bad_reply_is_listed_at_once(file):
    good = {"plan": "thank", "text": ""}
    with pytest.raises(InputError) as caught:
        read_replies(file([good, good, {"plan": "thank"}, good | {"plan": "x"}]), ["thank"])
    assert [(problem.line, problem.cause) for problem in caught.value.problems] == [
        (2, "line 1 already answers thank; keep one of the two"),
        (3, "`text` is missing"),
        (4, "the project has no plan 'x'"),
    ]
