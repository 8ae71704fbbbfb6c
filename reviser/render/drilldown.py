"""Choosing the runs that a page opens, and fetching them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

from reviser.evidence import Example, Report
from reviser.records import Call, dumps
from reviser.records.pairs import Pair
from reviser.store import AMONG, Store, rows

T = TypeVar("T")

MOST_PAIRS = 500
MOST_EXAMPLES = 1000
_CHOSEN = f"run_id {AMONG}"


def changed_pairs(pairs: Sequence[Pair]) -> list[Pair]:
    """Regressions before anything else; then as many fixed variants as a page can carry."""
    harmed = _fairly(((p.plan, p) for p in pairs if p.change in ("broken", "lost")), MOST_PAIRS)
    fixed = sorted((p for p in pairs if p.change == "fixed"), key=lambda p: p.split == "seen")
    return harmed + _fairly(((p.plan, p) for p in fixed), MOST_PAIRS - len(harmed))


def example_ids(reports: Sequence[Report]) -> list[tuple[str, str]]:
    """Each plan's own examples, and a run for each of its findings, as (plan, run_id)."""
    wanted = dict.fromkeys(
        (report.plan, run_id)
        for report in reports
        for run_id in [example.run_id for example in report.examples]
        + [finding.examples[0] for finding in report.findings if finding.examples]
    )
    return _fairly(((key[0], key) for key in wanted), max(MOST_EXAMPLES, len(reports)))


def _fairly(items: Iterable[tuple[str, T]], most: int) -> list[T]:
    """Every plan's first item, then every plan's second, and so on."""
    turns: Counter[str] = Counter()
    ranked = []
    for plan, item in items:
        turns[plan] += 1
        ranked.append((turns[plan], item))
    return [item for _, item in sorted(ranked, key=lambda entry: entry[0])[:most]]


def load_runs(store: Store, ids: Iterable[str]) -> dict[str, Example]:
    chosen = [dumps(list(ids))]
    with store.read() as con:
        sql = f"""SELECT run_id, variant, status, outcome, 1 AS alike, true AS first, input,
            expected, output, error, line, feedback, effects, mismatches, branches
            FROM runs WHERE {_CHOSEN}"""
        runs = {row["run_id"]: Example(**row) for row in rows(con, sql, chosen)}
        sql = f"""SELECT run_id, tool, args, result, error, line, duration_ms FROM calls
            WHERE {_CHOSEN} ORDER BY seq"""
        for row in rows(con, sql, chosen):
            runs[row.pop("run_id")].calls.append(Call(**row))
    return runs
