"""How much room a request has, and which of the parts on offer get it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from reviser.evidence import Report
from reviser.models import estimate_tokens
from reviser.prompting.attempt import Attempt

DEFAULT_TOKENS = 6500
_LEAST_EVIDENCE, _MOST_EVIDENCE = 3500, 30_000
_SHORT_TASK_TOKENS, _FEW_TOOLS, _FEW_FAILURES = 300, 4, 2
_PER_TASK_TOKEN, _PER_TOOL, _PER_FAILURE, _PER_CHANGED_RUN = 3, 300, 800, 700
_MOST_CHANGED_RUNS = 12


class Part(NamedTuple):
    section: str
    place: tuple[object, ...]
    """Where it stands in its section. A later part for the same place is a fuller version."""
    text: Callable[[], str]
    heading: "Part | None" = None
    """A part that this one must not be shown without."""


def evidence_tokens(report: Report, attempt: Attempt | None) -> int:
    """The room for evidence where no limit is set. It grows with what there is to explain."""
    failures = sum(run.first for run in report.examples if run.outcome == "fail")
    changed = len(attempt.broken) + len(attempt.fixed) if attempt else 0
    drifted = {fact.tool for fact in report.tool_facts if fact.example_before is not None}
    wanted = (
        _LEAST_EVIDENCE
        + _PER_TASK_TOKEN * max(estimate_tokens(report.task or "") - _SHORT_TASK_TOKENS, 0)
        + _PER_TOOL * (max(len(report.tools) - _FEW_TOOLS, 0) + len(drifted))
        + _PER_FAILURE * max(failures - _FEW_FAILURES, 0)
    )
    return min(wanted, _MOST_EVIDENCE) + _PER_CHANGED_RUN * min(changed, _MOST_CHANGED_RUNS)


def pack(parts: Iterable[Part], room: int) -> dict[str, list[str]]:
    """Take each part in turn if it fits, until there is hardly any room."""
    chosen: dict[tuple[str, tuple[object, ...]], str] = {}
    misses = 0
    for part in parts:
        if room < 40 or misses > 12:
            break
        texts = {(part.section, part.place): part.text()}
        if (heading := part.heading) and (heading.section, heading.place) not in chosen:
            texts[heading.section, heading.place] = heading.text()
        growth = sum(
            estimate_tokens(text + "\n") - estimate_tokens(chosen.get(key, ""))
            for key, text in texts.items()
        )
        if growth > room:
            misses += room < 400
        elif growth > 1:
            chosen |= texts
            room -= growth
    sections = defaultdict(list)
    for (section, _), text in sorted(chosen.items()):
        sections[section].append(text)
    return sections
