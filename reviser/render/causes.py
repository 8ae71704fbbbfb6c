"""The changes and errors of tools, each of which may account for many plans."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from reviser.evidence import causes_of
from reviser.render.blocks import Block, Cell, Heading, Table, left_out
from reviser.render.text import clip, count, fraction
from reviser.support.words import some

if TYPE_CHECKING:
    from reviser.evidence import Report
    from reviser.evidence.report import Cause

MOST_CAUSES = 8
MOST_NAMES = 3


def leading(reports: Sequence[Report]) -> list[Cause]:
    """The causes to show. An error that fails no run and led to no finding has done no harm."""
    blamed = {(report.plan, finding.tool) for report in reports for finding in report.findings}
    return [
        cause
        for cause in causes_of(reports)
        if cause.failing
        or cause.kind == "changed"
        or any((plan, cause.tool) in blamed for plan in cause.plans)
    ]


def blocks(reports: Sequence[Report]) -> list[Block]:
    found = leading(reports)
    if not found:
        return []
    numeric = ["plans", "runs gone wrong"]
    rows = [_row(cause) for cause in found[:MOST_CAUSES]]
    table = Table(["tool", "since", *numeric, "cause"], rows, numeric, remarks=True)
    rest = left_out(len(found), MOST_CAUSES, "see the `causes` view")
    return [Heading(count(len(found), "cause")), table.without_empty_columns(), *rest]


def _row(cause: Cause) -> list[Cell | str]:
    names = some(cause.plans, MOST_NAMES)
    return [
        cause.tool,
        f"{cause.since:%Y-%m-%d}" if cause.since else "",
        f"{len(cause.plans):,}",
        Cell(fraction(cause.failing, cause.runs), "bad" if cause.failing else ""),
        f"{clip(cause.message, 600)}\nin {names}",
    ]
