"""Checking a plan's source against its language and the catalogue."""

from collections.abc import Iterable
from dataclasses import asdict
from difflib import get_close_matches

from reviser.execution.jobs import Setup
from reviser.execution.python.outline import outline
from reviser.records import Catalogue, Json

Faults = list[tuple[int | None, str]]


def outline_of(setup: Setup, source: str) -> dict[str, Json]:
    """What the store keeps of a version's structure, for the static findings."""
    return asdict(outline(source))


def fatal_faults(setup: Setup, source: str) -> Faults:
    """Why this source cannot run at all."""
    return list(outline(source).problems)


def unknown_tools(setup: Setup, source: str, catalogue: Catalogue) -> Faults:
    return [
        (line, f"unknown tool {name}{suggest(name, catalogue)}")
        for line, name, _ in outline(source).tools
        if name not in catalogue and not any(tool.startswith(f"{name}.") for tool in catalogue)
    ]


def unknown_arguments(setup: Setup, source: str, catalogue: Catalogue) -> Faults:
    faults: Faults = []
    for line, name, keywords in outline(source).tools:
        schema = catalogue[name].parameters if name in catalogue else {}
        if schema.get("additionalProperties") is False:
            known = schema.get("properties", {})
            unknown = [keyword for keyword in keywords if keyword not in known]
            faults += [(line, f"{name} has no argument {k}{suggest(k, known)}") for k in unknown]
    return faults


def suggest(name: str, known: Iterable[str]) -> str:
    near = get_close_matches(name, list(known), n=1)
    return f"; did you mean {near[0]}?" if near else ""
