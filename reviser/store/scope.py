"""Changing what the views see, for one connection.

DuckDB looks a name up among temporary objects first, even inside a stored view. So a temporary
table that shadows a table or view changes, or spares the work of, everything built on it.
"""

import re
from collections.abc import Sequence

from reviser.records import Plan, dumps
from reviser.store.database import Connection, insert
from reviser.store.searches import SEARCHES
from reviser.store.views import COMPOSED

# Views that several others read, each after those that it is built on.
_POOLED = (
    *("_samples", "_nodes", "_changes", "_current_nodes", "_page_limits"),
    *("_failed_calls", "_tool_errors", "_result_drift", "_drift", "_same_calls"),
    *("_breaking_drifts", "_timed_runs", "_plan_drifts", "_shifts", "_doubted_runs"),
)
_BY_PLAN = ("_evidence", "_outlines", "_branches")
_NARROWED = (
    *("_sides", "_source_lines", "_quoted", "_literals", "_coverage", "_mentions"),
    *("_only_mentions", "_result_keys", "_writers", "_call_counts", "_followed", "_slices"),
    *(
        "_error_hits",
        "_mismatch_hits",
        "_page_signs",
        "_page_hits",
        "_suspect_runs",
        "_earlier_runs",
    ),
    *("_reads", "_duplicate_hits", "_deciding_hits", "_empty_hits", "_argument_hits", "_read_hits"),
    *("_feedback_hits", "_swallowed_hits", "_unmet_hits", "_skipped_hits", "_misspelling_hits"),
    *("_case_hits", "_origin_hits", "_branch_findings", "_feature_findings"),
)


def keep(con: Connection, name: str, condition: str = "true") -> None:
    """Work a table or view out once, keeping only some rows."""
    con.execute(f"CREATE OR REPLACE TEMP TABLE {name} AS FROM {name} WHERE {condition}")


def work_out(con: Connection, name: str) -> None:
    """Keep the whole of a view, without planning one that can find nothing."""
    if can_find(con, name):
        keep(con, name)
    else:
        con.execute(f"CREATE OR REPLACE TEMP TABLE {name} ({SEARCHES[name].columns})")


def can_find(con: Connection, name: str) -> bool:
    search = SEARCHES.get(name)
    return not search or bool(con.execute(f"{search.needs} LIMIT 1").fetchall())


def restrict(con: Connection, name: str, condition: str) -> None:
    """Show only some rows of a table or view that is too large to copy."""
    database = con.execute("SELECT current_database()").fetchall()[0][0]
    con.execute(f"CREATE TEMP VIEW {name} AS FROM {database}.main.{name} WHERE {condition}")


def only_traces(con: Connection) -> None:
    """Work out how tools changed from ingested runs alone."""
    restrict(con, "_pooled_calls", "origin = 'ingest'")


def only_seen(con: Connection, expected: bool = True) -> None:
    """Keep the seen runs. Without `expected`, forget what was expected of them too."""
    keep(con, "_all_runs", "split = 'seen'")
    if not expected:
        _withhold(con)
    keep(con, "_replays")


def pool(con: Connection, last: str = _POOLED[-1]) -> None:
    """Work out once what all plans know of tools, which a query would do again at each mention.

    The views that come after `last` are left as they are.
    """
    for name in _POOLED[: _POOLED.index(last) + 1]:
        work_out(con, name)
    for name in COMPOSED:
        con.execute(f"CREATE OR REPLACE TEMP VIEW {name} WITH (defer_binding) AS FROM _{name}")


def prepare(con: Connection, sql: str) -> None:
    """Make a user's query several times faster, if it names a view that is built on results."""
    if re.search(rf"\b({'|'.join(COMPOSED)})\b", sql, re.IGNORECASE):
        keep(con, "_replays")
        pool(con)
    if re.search(r"\bfindings\b", sql, re.IGNORECASE):
        for name in (*_BY_PLAN, *_NARROWED):
            work_out(con, name)


def narrow(con: Connection, plans: Sequence[str]) -> None:
    """Look at these plans alone. What was pooled before still covers them all."""
    sql = """CREATE TEMP TABLE wanted AS SELECT unnest(from_json(?, '["VARCHAR"]')) AS plan"""
    con.execute(sql, [dumps(plans)])
    for name in _BY_PLAN:
        keep(con, name, "plan IN (FROM wanted)")
    for name in _NARROWED:
        work_out(con, name)


def _withhold(con: Connection) -> None:
    """Forget what was expected, and keep only what each run was judged wrong in.

    A scorer's feedback goes too, since the scorer saw the expected values.
    """
    con.execute("""
        UPDATE _all_runs SET expected = NULL,
            mismatches = list_transform(
                list_sort(list_distinct(mismatches->>'$[*].on')), lambda aspect: {'on': aspect}),
            feedback = CASE origin WHEN 'ingest' THEN feedback END,
            error = CASE WHEN origin = 'ingest' OR outcome <> 'unmeasurable' THEN error
                ELSE observed->>'error' END""")


def use_versions(con: Connection, plans: Sequence[Plan]) -> None:
    """See these plans as if their folders held them."""
    if not plans:
        return
    keep(con, "_plans")
    keep(con, "_variants")
    con.execute("CREATE TEMP TABLE supposed (plan VARCHAR, version VARCHAR, unseen VARCHAR[])")
    records = [
        {
            "plan": plan.name,
            "version": plan.version,
            "unseen": [variant.id for variant in plan.variants if variant.split == "unseen"],
        }
        for plan in plans
    ]
    insert(con, "supposed", records)
    # No ingested run can be of a version that was never promoted.
    con.execute("""
        UPDATE _plans p SET version = s.version, since = 'infinity' FROM supposed s
        WHERE s.plan = p.plan AND s.version <> p.version;
        UPDATE _variants v SET split = 'unseen' FROM supposed s
        WHERE s.plan = v.plan AND list_contains(s.unseen, v.variant)""")


def hide_unseen(con: Connection) -> None:
    """Remove every trace of unseen variants, for a query that the user wrote."""
    con.execute("CREATE TEMP TABLE visible AS SELECT run_id FROM _all_runs WHERE split = 'seen'")
    con.execute("""CREATE TEMP TABLE hidden AS
        SELECT unnest(call_ids) FROM _runs ANTI JOIN visible USING (run_id)""")
    for name in ("_runs", "_calls"):
        restrict(con, name, "run_id IN (FROM visible)")
    asked = "SELECT request_id FROM _model_calls WHERE call_id IN (FROM hidden)"
    keep(con, "_requests", f"request_id NOT IN ({asked})")
    keep(con, "_model_calls", "call_id NOT IN (FROM hidden)")
    for name in ("_variants", "_comparisons"):
        keep(con, name, "split = 'seen'")
