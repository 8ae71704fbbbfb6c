"""A catalogue for tools that have no code here, from the calls that were recorded."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from reviser.execution.python.outline import outline
from reviser.execution.tools.base import INFERRED
from reviser.execution.tools.calls import Meanings
from reviser.execution.tools.signatures import schema_of_values, signature_of
from reviser.records import Catalogue, Json, Plan, Tool, Variant

_DESCRIPTIONS = {
    "read": "Known only from traces. It reads.",
    "write": "Known only from traces. It writes.",
    "unclassified": "Known only from traces.",
}


def infer(meanings: Meanings, calls: Iterable[dict[str, Json]], source: str = "") -> Catalogue:
    """The undeclared tools that these calls, or a plan's source, name."""
    by_tool: dict[str, list[dict[str, Json]]] = defaultdict(list)
    for name in mentioned(source):
        by_tool[name] = []
    for call in calls:
        by_tool[meanings.name(call["tool"])].append(call)
    spaces = {
        name[:at]
        for name in (*by_tool, *meanings.declared)
        for at, letter in enumerate(name)
        if letter == "."
    }
    return {
        name: _tool(meanings, name, some)
        for name, some in sorted(by_tool.items())
        if name not in meanings.declared and not meanings.denied(name) and name not in spaces
    }


def mentioned(source: str) -> set[str]:
    return {name for _, name, _ in outline(source).tools} if source else set()


def seen_calls(variants: Iterable[Variant]) -> list[dict[str, Json]]:
    return [call for v in variants if v.split == "seen" for call in v.recording or ()]


def stored_seen_calls(root: Path, plan: str) -> list[dict[str, Json]]:
    from reviser.project.variants import read_variants

    path = root / "plans" / plan / "variants.jsonl"
    return seen_calls(read_variants(path, str(path))[0]) if path.exists() else []


def widened(meanings: Meanings, plans: Iterable[Plan], python_plans: bool) -> Catalogue:
    """The catalogue that checks and requests use. Nothing in it comes from an unseen variant."""
    plans = list(plans)
    replayed = not meanings.settings.live or any(
        variant.recording is not None for plan in plans for variant in plan.variants
    )
    found: Catalogue = {}
    if replayed and python_plans and not meanings.settings.python:
        # With no code to ask, a plan's word is taken that its tools exist.
        for plan in plans:
            found |= infer(meanings, [], plan.source)
    found |= infer(meanings, [call for plan in plans for call in seen_calls(plan.variants)])
    return meanings.declared | dict(sorted(found.items()))


def _tool(meanings: Meanings, name: str, calls: list[dict[str, Json]]) -> Tool:
    values: dict[str, list[Json]] = defaultdict(list)
    for call in calls:
        for argument, value in meanings.arguments(name, call["args"]).items():
            values[argument].append(value)
    parameters = {
        **INFERRED,
        "type": "object",
        "properties": {argument: schema_of_values(some) for argument, some in values.items()},
    }
    always = [argument for argument, some in values.items() if len(some) == len(calls)]
    returns = schema_of_values([call["result"] for call in calls if call["error"] is None])
    # Always having been passed does not prove an argument required, so only the text says so.
    signature = signature_of(parameters | {"required": always}, returns) if calls else "(...)"
    return Tool(name, _DESCRIPTIONS[meanings.settings.kind(name)], signature, parameters)
