"""The queries behind reports. Each sees what scope.py has left the connection to see."""

import re
from collections.abc import Sequence
from dataclasses import asdict

import duckdb

from reviser.errors import InputError
from reviser.records import Catalogue, Plan, dumps
from reviser.store import scope
from reviser.store.database import AMONG, Connection, Row, Store, insert, rows
from reviser.store.plans import next_id
from reviser.support.assets import REPORTS


def summaries(con: Connection) -> list[Row]:
    """Each plan's counts with its task and source, those with the most failures first."""
    sql = """SELECT r.*, task, source FROM plan_reports r LEFT JOIN _plans USING (plan, version)
        LEFT JOIN _versions USING (plan, version) ORDER BY failed DESC, plan"""
    return rows(con, sql)


def findings(con: Connection, most: int) -> list[Row]:
    return rows(con, f"SELECT * EXCLUDE (rank) FROM findings WHERE rank <= {most} ORDER BY rank")


def causes(con: Connection) -> list[Row]:
    scope.work_out(con, "_causes")
    return rows(con, "FROM causes ORDER BY rank")


def tool_facts(con: Connection, most_of_a_kind: int) -> list[Row]:
    sql = f"""SELECT tool, kind, message, calls, example_args, example_result, example_before
        FROM tool_facts WHERE rank <= {most_of_a_kind} ORDER BY kind = 'field', kind, rank"""
    return rows(con, sql)


def tools_with_passing_errors(con: Connection) -> set[str]:
    return {row["tool"] for row in rows(con, "SELECT tool FROM _tool_errors WHERE passing")}


def plan_tools(con: Connection) -> list[Row]:
    return _from_file(con, "plan_tools.sql")


def assumptions(con: Connection) -> list[Row]:
    return rows(con, "FROM assumptions ORDER BY owner DESC, line")


def stale(con: Connection) -> list[Row]:
    return rows(con, "FROM stale_plans ORDER BY reason")


def stale_today(con: Connection, tools: Catalogue) -> list[Row]:
    """Why plans are stale, given today's tools, which may be newer than any run."""
    # Once there is a newer environment, no run is current, so the runs must be read first.
    failed = [row for row in stale(con) if row["kind"] == "precondition"]
    scope.keep(con, "_environments")
    today = {"id": next_id(con, "_environments"), "catalogue": [*map(asdict, tools.values())]}
    insert(con, "_environments", [today])
    return failed + stale(con)


def coverage(con: Connection) -> list[Row]:
    """How many runs reached each line, for the plans whose runs recorded their lines."""
    sql = """SELECT plan, line, runs FROM _coverage
        WHERE plan IN (SELECT plan FROM _evidence WHERE lines IS NOT NULL) ORDER BY line"""
    return rows(con, sql)


def examples(con: Connection) -> list[Row]:
    """Each plan's example runs, with what is doubtful or outdated about them."""
    suspect = dict(con.execute("SELECT run_id, reason FROM _suspect_runs").fetchall())
    earlier = {run_id for (run_id,) in con.execute("FROM _earlier_runs").fetchall()}
    return [
        row | {"suspect": suspect.get(row["run_id"]), "before_drift": row["run_id"] in earlier}
        for row in _from_file(con, "examples.sql")
    ]


def cases(con: Connection) -> list[Row]:
    """Up to 300 judged runs of each plan that has more of them than its examples can show."""
    sql = """SELECT plan, min_by(run_id, hash(run_id), 300) AS runs FROM _evidence
        WHERE origin = 'run' AND repeat = 0 AND expected IS NOT NULL AND outcome IN ('pass', 'fail')
        GROUP BY plan HAVING count(*) > 20"""
    return rows(con, sql)


def runs(con: Connection, run_ids: Sequence[str]) -> list[Row]:
    sql = f"""SELECT run_id, variant, status, outcome, input, expected, output, error, line,
        feedback, effects, mismatches, branches FROM _runs WHERE run_id {AMONG}"""
    return rows(con, sql, [dumps(run_ids)])


def calls(con: Connection, run_ids: Sequence[str]) -> list[Row]:
    """The calls that the plan itself made in each run, as lists of a `Call`'s fields.

    A run's calls come as one JSON text, which is several times faster than a row for each.
    """
    sql = f"""SELECT run_id, to_json(list(
            json_array(tool, args, result, error, line, duration_ms) ORDER BY seq)) AS calls
        FROM _calls WHERE run_id {AMONG} AND nested IS NOT TRUE GROUP BY run_id"""
    return rows(con, sql, [dumps(run_ids)])


def exposures(store: Store, plans: Sequence[Plan]) -> list[Row]:
    """The good runs of each plan into which an error that other runs met could be injected."""
    with store.read() as con:
        if not scope.can_find(con, "_failed_calls"):
            return []
        scope.use_versions(con, plans)
        scope.keep(con, "_failed_calls")
        return _from_file(con, "exposures.sql")


def plans_where(store: Store, where: str) -> set[str]:
    """The plans that meet a condition on `plan_reports`, or that a query's `plan` column lists.

    The query is the user's, and it sees nothing of unseen variants.
    """
    whole = re.match(r"(?i)\s*(select|from|with)\b", where)
    query = where if whole else f"FROM plan_reports WHERE {where}"
    with store.confine() as con:
        scope.hide_unseen(con)
        scope.prepare(con, query)
        try:
            found = con.execute(f"SELECT plan FROM (\n{query.strip().rstrip(';')}\n)").fetchall()
        except (duckdb.ProgrammingError, duckdb.DataError, duckdb.PermissionException) as error:
            raise InputError(f"--where: {error}") from None
    return {plan for (plan,) in found}


def _from_file(con: Connection, name: str) -> list[Row]:
    return rows(con, (REPORTS / name).read_text(encoding="utf-8"))
