"""Tables for the terminal."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

from reviser.render.text import printable

if TYPE_CHECKING:
    from reviser.comparison import Comparison
    from reviser.evidence import Report
    from reviser.revision import Revision
    from reviser.revision.versions import Change
    from reviser.running import Ran


def show_rows(rows: Sequence[Mapping[str, object]]) -> None:
    table = Table(*(rows[0] if rows else ()))
    for row in rows:
        table.add_row(*(Text(printable(str(value))) for value in row.values()))
    Console().print(table)


def show_run(ran: Ran) -> None:
    show_rows([{"split": "seen"} | vars(ran.seen), {"split": "unseen"} | vars(ran.unseen)])


def show_reports(reports: Sequence[Report], detailed: bool) -> None:
    show_rows(
        [{"plan": r.plan, "runs": r.summary.runs, "failed": r.summary.failed} for r in reports]
    )
    if detailed:
        show_rows([vars(finding) for report in reports for finding in report.findings])


def show_revisions(revisions: Sequence[Revision]) -> None:
    show_rows([{"plan": r.plan, "decision": r.decision, "why": r.detail} for r in revisions])


def show_comparison(compared: Comparison) -> None:
    show_rows(
        [{"split": "seen"} | vars(compared.seen), {"split": "unseen"} | vars(compared.unseen)]
    )


def show_changes(changes: Sequence[Change]) -> None:
    for change in changes:
        print(printable(f"{change.revision and change.revision.reason}\n{change.diff()}"))
