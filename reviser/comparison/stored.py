"""The last comparison, read back from the store without running anything."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from reviser.comparison.compare import Comparison, _summarise
from reviser.records import Plan
from reviser.records.pairs import Pair, Verdict
from reviser.revision.decisions import Revision, standing
from reviser.revision.versions import Change
from reviser.store import Row, Store, rows
from reviser.store.plans import sources

_RUNS = """SELECT run_id, status, outcome, labelled, error,
    CASE outcome WHEN 'unknown' THEN behaviour END AS effects,
    (scores->>'orchestration')::DOUBLE AS orchestration
FROM _runs WHERE run_id IN (SELECT unnest([before_run, after_run]) FROM comparisons)"""


def stored_comparison(store: Store, plans: Sequence[str]) -> Comparison | None:
    """Of these plans, if any was compared. What the gate held back is not stored."""
    with store.read() as con:
        sql = "FROM comparisons WHERE plan IN (SELECT unnest(?::VARCHAR[])) ORDER BY plan, variant"
        found = rows(con, sql, [list(plans)])
        verdicts = {row["run_id"]: Verdict(**row) for row in rows(con, _RUNS)}
    if not found:
        return None
    pairs = [
        Pair(
            r["plan"], r["variant"], r["split"], verdicts[r["before_run"]], verdicts[r["after_run"]]
        )
        for r in found
    ]
    known, revisions = sources(store), standing(store)
    changes, proposed = [], []
    for name, row in {row["plan"]: row for row in found}.items():
        before, after = known[name, row["before_version"]], known[name, row["after_version"]]
        revision = revisions[name] if name in revisions and _about(revisions[name], row) else None
        change = Change(Plan(name, Path("plan.py"), before, task=""), before, after, revision)
        changes.append(change)
        offered = revision and revision.version
        proposed.append(replace(change, after=known[name, offered]) if offered else change)
    return _summarise(store, changes, proposed, pairs, [])


def _about(revision: Revision, compared: Row) -> bool:
    """A decision made since the comparison must not be shown beside its figures."""
    afters = [revision.version] + [revision.base] * (revision.decision != "accepted")
    return revision.base == compared["before_version"] and compared["after_version"] in afters
