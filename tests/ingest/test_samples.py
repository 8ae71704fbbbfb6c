"""Whole files: our own sample of each format, and those that other systems wrote."""

import gzip
import json
from pathlib import Path

import pytest
from kit import SHARED

SAMPLES = sorted((Path(__file__).resolve().parents[2] / "traces").iterdir())
MANIFEST = SHARED / "traces" / "manifest.json"
PUBLIC = json.loads(MANIFEST.read_text(encoding="utf-8")) if MANIFEST.exists() else []
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)


@each_sample
def test_every_format_tells_the_same_story(read, sample):
    good, bad = read(sample.read_bytes())
    assert (good.input, bad.input) == ({"key": "SUP-1"}, {"key": "SUP-2"})
    fetch, post = good.calls
    assert (fetch.tool, fetch.args, fetch.error) == ("get_issue", {"key": "SUP-1"}, None)
    assert fetch.result == {"status": "Open", "summary": "Café order is late"}
    assert (post.tool, post.result) == ("post_message", {"ts": "1772355600.01"})
    assert good.output == (post.result if sample.stem == "n8n" else {"notified": True})
    (failed,) = bad.calls
    assert failed.error.endswith("404: no issue SUP-2")
    assert failed.error_inferred == sample.stem.startswith("openai")


@each_sample
def test_how_a_file_was_saved_changes_nothing(read, sample):
    text = sample.read_text(encoding="utf-8")
    expected = read(text.encode())
    for saved in (
        text.encode("utf-8-sig"),
        text.encode("utf-16"),
        text.encode("utf-16-be"),
        text.replace("\n", "\r\n\r\n").encode(),
        f"```\n{text}```\n".encode(),
        gzip.compress(text.encode()),
    ):
        assert read(saved) == expected
    if sample.suffix == ".jsonl":
        records = list(map(json.loads, text.splitlines()))
        assert read(json.dumps(records, indent=2).encode()) == read(records)


def test_the_folder_of_samples_loads_once(load, folder, samples):
    first, count = load(samples), len(SAMPLES)
    assert (first.runs, first.calls, first.errors) == (2 * count, 3 * count, count)
    assert (first.plans, first.rejects) == ({"escalate": 2 * count}, [])
    second = load(samples)
    assert (second.runs, second.duplicates, second.updated) == (0, 2 * count, 0)
    assert folder.sql("SELECT count(*) AS n FROM calls") == [{"n": 3 * count}]


@pytest.mark.parametrize("entry", PUBLIC, ids=lambda entry: entry["file"])
def test_a_public_file_gives_what_its_manifest_counts(load, folder, entry):
    done = load(MANIFEST.parent / entry["file"])
    assert (done.runs, done.calls, done.rejects) == (entry["runs"], entry["tool_calls"], [])
    assert done.errors >= entry["tool_errors"]
    calls = folder.sql("FROM calls")
    assert len(calls) == entry["tool_calls"]
    for call in calls:
        assert " " not in call["tool"] or entry["file"].startswith("step_functions")
        assert isinstance(call["args"], dict) or entry["file"].startswith("step_functions")
        assert call["result"] is not None or call["error"]
        for payload in (call["args"], call["result"]):
            wrappers = {"kwargs", "tool_call_id", "toolUseId", "stringValue"}
            assert not (isinstance(payload, dict) and wrappers & payload.keys())
