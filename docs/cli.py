"""Write docs/cli.md from the commands themselves. A test fails when the page is out of date."""
# ruff: noqa: E501

from pathlib import Path
from typing import get_args

import typer.main

from reviser.cli import app

HEAD = """\
# Command line

<!-- Written by `python docs/cli.py`. -->

`reviser [-C DIR] COMMAND` works on the project in `DIR`, by default the current folder. Other paths
are relative to the current folder. `--json` prints one JSON document on stdout; progress and notes
go to stderr.

| Exit code | Means |
| --- | --- |
| 0 | Done |
| 1 | A check that you asked for failed |
| 2 | Bad usage or input |
| 3 | Incomplete: some records were rejected, or the same command will continue the work |

| `--json` of | Has |
| --- | --- |
| `compare`, `improve`, `demo` | [The comparison](revision.md#the-comparison) |
| `revise`, `draft`, `improve --export` | `requests` that wait, and `plans`, each with `plan`, `decision` and `request_id` |
| `run` | `runs`, `executed`, `seen`, `unseen` and `plans`; each side has `runs`, `passed`, `failed`, `unlabelled`, `completed`, `unmeasurable` and `invalid` |
| `ingest` | `runs`, `calls`, `errors`, `duplicates` and `rejected` |
| `check` | `problems`, each with `cause`, `file` and `line`, and `standings` |
| `report` | `plans`, each with `summary`, `findings`, `tool_facts`, `examples`, `assumptions` and `stale` |
| `promote`, `rollback` | `plans`, each with `plan`, `previous`, `version` and `file` |
"""


def sections(group, prefix):
    for name in group.list_commands(None):
        command = group.commands[name]
        if hasattr(command, "commands"):
            yield from sections(command, f"{prefix} {name}")
            continue
        usage, rows = [prefix, name], []
        for one in command.params:
            said = one.help or ""
            if one.param_type_name == "argument":
                plain = one.name.upper() if one.required else f"[{one.name.upper()}]"
                usage.append(one.metavar or plain)
                label = usage[-1]
            else:
                choices = get_args(one.type_descriptor.annotation)
                value = one.metavar or r"\|".join(choices) or "N"
                label = ", ".join(one.opts) + ("" if one.is_flag else f" {value}")
            if one.default not in (None, False) and "Default" not in said:
                said += f" Default: {one.default}."
            rows.append(f"| `{label}` | {said} |")
        table = ["| Argument | Meaning |", "| --- | --- |", *rows]
        yield "\n".join([f"## `{' '.join(usage)}`", "", command.help, "", *table, ""])


def page():
    return "\n".join([HEAD, *sections(typer.main.get_command(app), "reviser")])


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), encoding="utf-8")
