"""Signs that a rewrite deserves a person's eye, whatever the gate says."""

import re
from collections import Counter

from reviser.execution.engines.python.outline import outline
from reviser.records import Catalogue, Plan
from reviser.records.values import leaves
from reviser.support.words import some

_STRING = re.compile(r""""((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)'""")
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?![\w.])")


def flags(plan: Plan, source: str, catalogue: Catalogue, context: str) -> list[str]:
    found = []
    given = "\n".join(
        [plan.source, plan.task, context, *(t.description for t in catalogue.values())]
    )
    if copied := _copied(plan, source, given.lower()):
        found.append(f"copies seen inputs or answers: {some(map(repr, copied))}")
    kept = {name for _, name in outline(source).assumptions}
    if dropped := [name for _, name in outline(plan.source).assumptions if name not in kept]:
        found.append(f"drops an assumption: {some(map(repr, dropped))}")
    if plan.source and (gained := _tools(source, catalogue) - _tools(plan.source, catalogue)):
        found.append(f"gains a tool: {some(sorted(gained))}")
    if plan.source and len(source) > 2 * len(plan.source) + 1000:
        found.append(f"balloons from {len(plan.source)} to {len(source)} characters")
    return found


def _copied(plan: Plan, source: str, given: str) -> list[str]:
    """New literals that belong to a few seen variants, and that nobody told the model."""
    owners: Counter[str] = Counter()
    for variant in plan.seen:
        calls = [*variant.expect.get("effects", ()), *variant.expect.get("calls", ())]
        values = leaves([variant.input, variant.expect.get("output"), [c["args"] for c in calls]])
        owners.update({str(v).lower() for v in values if v is not None and not isinstance(v, bool)})

    def particular(text: str) -> bool:
        return 0 < owners[text.lower()] <= max(1, len(plan.seen) // 2)

    strings = [a or b for a, b in _STRING.findall(source)]
    copied = [s for s in strings if len(s) >= 2 and particular(s) and s.lower() not in given]
    told = {"0", "1", *_NUMBER.findall(given)}
    numbers = {
        n for n in _NUMBER.findall(_STRING.sub("", source)) if particular(n) and n not in told
    }
    # One small number is more likely a count of retries than a copy.
    copied += sorted(n for n in numbers if len(n) >= 3 or len(numbers) > 1)
    return list(dict.fromkeys(copied))


def _tools(source: str, catalogue: Catalogue) -> set[str]:
    named = {name for _, name, _ in outline(source).tools}
    words = set(re.findall(r"[\w.-]+", source)) if outline(source).problems else set()
    return catalogue.keys() & (named | words | {word.removeprefix("tools.") for word in words})
