"""A catalogue for tools that have no code here, from the calls that were recorded."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from reviser.execution.tools.base import INFERRED
from reviser.execution.tools.index import ToolIndex
from reviser.execution.tools.signatures import schema_of_values, signature_of
from reviser.records import Catalogue, Json, Plan, Tool, Variant
from reviser.records.documents import RecordedCall
from reviser.records.outline import Outliner
from reviser.support.programs import unwatched

_DESCRIPTIONS = {
    "read": "Known only from traces. It reads.",
    "write": "Known only from traces. It writes.",
    "unclassified": "Known only from traces.",
}


def infer(index: ToolIndex, calls: Iterable[RecordedCall], named: Iterable[str] = ()) -> Catalogue:
    """The undeclared tools that these calls use, and those that a plan has `named`."""
    by_tool: dict[str, list[RecordedCall]] = defaultdict(list)
    for name in named:
        by_tool[name] = []
    for call in calls:
        by_tool[index.name(call["tool"])].append(call)
    spaces = {
        name[:at]
        for name in (*by_tool, *index.declared)
        for at, letter in enumerate(name)
        if letter == "."
    }
    return {
        name: _tool(index, name, some)
        for name, some in sorted(by_tool.items())
        if name not in index.declared and not index.denied(name) and name not in spaces
    }


def seen_calls(variants: Iterable[Variant]) -> list[RecordedCall]:
    return [call for v in variants if v.split == "seen" for call in v.recording or ()]


def stored_seen(root: Path, plan: str) -> list[Variant]:
    """A plan's seen variants, for a worker. Editing their file must not make every run stale."""
    from reviser.project.variants import read_variants

    path = root / "plans" / plan / "variants.jsonl"
    with unwatched():
        variants = read_variants(path, str(path))[0] if path.exists() else []
    return [variant for variant in variants if variant.split == "seen"]


def stored_plans(root: Path) -> list[str]:
    with unwatched():
        return sorted(path.parent.name for path in root.glob("plans/[!.]*/variants.jsonl"))


def stored_seen_calls(root: Path, plan: str) -> list[RecordedCall]:
    return seen_calls(stored_seen(root, plan))


def widened(index: ToolIndex, plans: Iterable[Plan], outline: Outliner) -> Catalogue:
    """The catalogue that checks and requests use. Nothing in it comes from an unseen variant."""
    plans = list(plans)
    replayed = index.settings.live is not True or any(
        variant.recording is not None for plan in plans for variant in plan.variants
    )
    found: Catalogue = {}
    if replayed and not index.settings.python:
        # With no code to ask, a plan's word is taken that its tools exist.
        for plan in plans:
            found |= infer(index, [], outline(plan.source).tool_names)
    found |= infer(index, [call for plan in plans for call in seen_calls(plan.variants)])
    return index.declared | dict(sorted(found.items()))


def _tool(index: ToolIndex, name: str, calls: list[RecordedCall]) -> Tool:
    values: dict[str, list[Json]] = defaultdict(list)
    for call in calls:
        for argument, value in index.arguments(name, call["args"]).items():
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
    return Tool(name, _DESCRIPTIONS[index.kind(name)], signature, parameters)
