"""The views that take long to plan, and what each needs before it can find anything.

On a small store DuckDB spends most of a report's time planning. So scope.py first asks for what a
view needs, and puts an empty table in its place if that is not there.
"""

from typing import NamedTuple

_HIT = """plan VARCHAR, run_id VARCHAR, outcome VARCHAR, line INT, tool VARCHAR, kind VARCHAR,
    cause VARCHAR, message VARCHAR, strength DECIMAL(4, 2)"""
_DRIFT = """tool VARCHAR, path VARCHAR, kind VARCHAR, since TIMESTAMP, until TIMESTAMP,
    breaking BOOLEAN, calls BIGINT, keys VARCHAR[], message VARCHAR"""
_FINDING = """plan VARCHAR, line INT, kind VARCHAR, tool VARCHAR, message VARCHAR, runs BIGINT,
    failing BIGINT, examples VARCHAR[]"""
_FAILURES = "FROM _sides WHERE bad > 0"
_CONTRAST = f"{_FAILURES} AND good > 0"


class Search(NamedTuple):
    needs: str
    """The view is empty if this query is."""
    columns: str = _HIT
    """At least those of the view. Asking DuckDB for them would plan it."""


SEARCHES = {
    # The least that shows a change is three calls, each made before it and after it.
    "_changes": Search(
        "SELECT tool FROM _samples GROUP BY tool "
        "HAVING count(moment) >= 6 AND min(moment) < max(moment)",
        """tool VARCHAR, path VARCHAR, kind VARCHAR, mark VARCHAR, change VARCHAR, chance DOUBLE,
        always BOOLEAN, spacing DOUBLE, until TIMESTAMP, turn BIGINT, calls DOUBLE, level DOUBLE,
        rise DOUBLE, shown TIMESTAMP, since TIMESTAMP, replaced BOOLEAN, breaking BOOLEAN,
        instance VARCHAR[]""",
    ),
    "_page_limits": Search(
        "FROM _current_nodes WHERE items >= 2",
        "tool VARCHAR, path VARCHAR, items UBIGINT, calls BIGINT",
    ),
    "_failed_calls": Search(
        "FROM _calls WHERE error IS NOT NULL",
        """run_id VARCHAR, seq INT, tool VARCHAR, args JSON, error VARCHAR, error_inferred BOOLEAN,
        plan VARCHAR, current BOOLEAN, status VARCHAR, moment TIMESTAMP, cause VARCHAR,
        retried BOOLEAN, cured BOOLEAN""",
    ),
    "_result_drift": Search("FROM _changes", _DRIFT),
    "_drift": Search(
        "SELECT tool FROM _result_drift UNION ALL SELECT tool FROM _tool_errors WHERE calls >= 3",
        f"{_DRIFT}, cause VARCHAR",
    ),
    "_breaking_drifts": Search(
        "FROM _drift WHERE breaking",
        "tool VARCHAR, since TIMESTAMP, until TIMESTAMP, message VARCHAR",
    ),
    "_same_calls": Search(
        "FROM _drift WHERE breaking",
        "tool VARCHAR, since TIMESTAMP, args JSON, before JSON, result JSON",
    ),
    "_plan_drifts": Search(
        "FROM _drift",
        """plan VARCHAR, tool VARCHAR, since TIMESTAMP, relies BOOLEAN, breaking BOOLEAN,
        slight BOOLEAN, message VARCHAR""",
    ),
    "_shifts": Search(
        "SELECT plan FROM _runs WHERE origin = 'ingest' GROUP BY plan "
        "HAVING count(started_at) >= 4 AND min(started_at) < max(started_at)",
        "plan VARCHAR, changed VARCHAR, since TIMESTAMP, earliest TIMESTAMP, message VARCHAR",
    ),
    "_earlier_runs": Search("FROM _drift WHERE breaking", "run_id VARCHAR"),
    "_causes": Search(
        "SELECT tool FROM _drift UNION ALL SELECT tool FROM _failed_calls",
        """tool VARCHAR, kind VARCHAR, message VARCHAR, since TIMESTAMP, plans VARCHAR[],
        runs BIGINT, failing BIGINT, rank BIGINT,
        timeline STRUCT(start TIMESTAMP, runs BIGINT, failing BIGINT)[]""",
    ),
    "_error_hits": Search("FROM _evidence WHERE error IS NOT NULL"),
    "_feedback_hits": Search("FROM _evidence WHERE feedback <> ''"),
    "_mismatch_hits": Search(_FAILURES),
    "_swallowed_hits": Search(
        "SELECT plan FROM _failed_calls UNION ALL SELECT plan FROM _branches WHERE kind = 'except'"
    ),
    "_page_hits": Search("FROM _page_signs"),
    "_deciding_hits": Search(_FAILURES, f"{_HIT}, asked INT, needs VARCHAR[], measured BOOLEAN"),
    "_empty_hits": Search(_FAILURES, f"{_HIT}, seq INT"),
    "_argument_hits": Search(
        "FROM (SELECT args FROM _reads UNION ALL SELECT args FROM _samples) "
        r"WHERE regexp_matches(args, '\d-\d\d-\d') AND EXISTS (FROM _reads)",
        f"{_HIT}, names VARCHAR[], needs VARCHAR[], unit VARCHAR",
    ),
    "_read_hits": Search("FROM _reads", f"{_HIT}, dates VARCHAR[]"),
    "_unmet_hits": Search("FROM _branches WHERE regexp_matches(test, '[\"'']|isinstance')"),
    "_skipped_hits": Search("FROM _call_counts WHERE made < wanted"),
    "_misspelling_hits": Search(_FAILURES),
    "_case_hits": Search("FROM _followed"),
    "_origin_hits": Search("FROM _followed"),
    "_branch_findings": Search(_CONTRAST, f"{_FINDING}, gap DOUBLE"),
    "_feature_findings": Search(_CONTRAST, _FINDING),
}
