"""No command pays for an SDK that it does not use."""

import re

from kit import RIGHT, fenced
from model_server import ModelServer

SDKS = {"openai", "anthropic", "mcp", "distributed", "dask", "polars", "numpy", "pandas"}


def imported(folder, *args):
    """By the command or by its workers."""
    folder.env["PYTHONPROFILEIMPORTTIME"] = "1"
    return set(re.findall(r"(?m)^import time:.*\| +(\w+)", folder.cli(*args).stderr))


def test_help_imports_none_of_the_work(folder):
    modules = imported(folder, "--help")
    assert "typer" in modules
    assert not modules & {*SDKS, "duckdb", "pydantic", "pydantic_monty", "jinja2", "rich"}


def test_only_a_model_call_imports_an_sdk_and_only_its_own(shop):
    export = ["revise", "--export", "requests.jsonl"]
    for command in [["check"], ["run"], ["report"], ["sql", "FROM runs"], export]:
        assert not imported(shop, *command) & SDKS, command
    with ModelServer(lambda call: fenced(RIGHT)) as server:
        shop.env |= server.env()
        assert imported(shop, "revise", "--model", "openai:test") & SDKS == {"openai"}
    assert imported(shop, "compare") & SDKS <= {"polars"}
