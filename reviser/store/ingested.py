"""The runs that were loaded from traces: adding, finding and amending them."""

from collections.abc import Collection, Sequence
from datetime import datetime
from pathlib import Path

import msgspec

from reviser.errors import Problem
from reviser.reading.values import well_formed
from reviser.records import utc_now
from reviser.store.database import AMONG, Connection, Store, insert

_LOAD = Path(__file__).with_name("ingested_load.sql").read_text(encoding="utf-8")
_STORED = Path(__file__).with_name("ingested.sql").read_text(encoding="utf-8")


class Stored(msgspec.Struct, gc=False):
    run_id: str
    given_id: str | None
    """None for a run of reviser's own."""
    plan: str
    guessed: bool
    version: str | None
    fingerprint: str
    status: str
    outcome: str
    labelled: bool
    feedback: str | None
    source: str
    source_line: int
    incomplete: str | None
    input_key: str
    seed: int | None


class Version(msgspec.Struct):
    plan: str
    id: str
    current: bool
    source: str
    since: datetime | None
    """When the plan last changed, if it is known to have."""


def versions(store: Store) -> list[Version]:
    if not store.path.exists():
        return []
    sql = """SELECT plan, v.version AS id, current, source, since
        FROM versions v LEFT JOIN _plans USING (plan) ORDER BY created_at, id"""
    return [Version(**row) for row in store.query(sql)]


def is_empty(con: Connection) -> bool:
    return not con.execute("SELECT 1 FROM _runs LIMIT 1").fetchone()


def use_threads(con: Connection, several: bool) -> None:
    con.execute("RESET threads" if several else "SET threads = 1")


def load(con: Connection, runs: Path, calls: Path, longest: int, now: datetime) -> None:
    """Add the runs and calls in two JSON Lines files, no line of which is over `longest` bytes."""
    variables = {"runs": str(runs), "calls": str(calls), "longest": 2**19 + longest, "now": now}
    for name, value in variables.items():
        con.execute(f"SET VARIABLE {name} = ?", [value])
    con.execute(_LOAD)


def find(con: Connection, ids: Sequence[str]) -> list[Stored]:
    return [Stored(*row) for row in con.execute(_STORED, [_json(ids)]).fetchall()]


def calls(con: Connection, run_ids: Sequence[str]) -> dict[str, str]:
    """The calls of each of these runs that made any, as JSON."""
    fields = """tool, args, result, error, duration_ms, line, error_inferred,
        nested := nested IS TRUE, inexact := inexact IS TRUE"""
    sql = f"""SELECT run_id, to_json(list(struct_pack({fields}) ORDER BY seq)) FROM _calls
        WHERE run_id {AMONG} GROUP BY run_id"""
    return dict(con.execute(sql, [_json(run_ids)]).fetchall()) if run_ids else {}


def amend(con: Connection, runs: Sequence[Stored]) -> None:
    """Store what can be learned of a run after it is loaded."""
    if not runs:
        return
    con.execute(
        """CREATE TEMP TABLE amended AS FROM _runs
        SELECT run_id, plan, version, outcome, labelled, feedback, true AS guessed LIMIT 0"""
    )
    insert(con, "amended", msgspec.to_builtins(runs))
    con.execute(
        """UPDATE _runs r SET plan = a.plan, version = a.version, outcome = a.outcome,
            labelled = a.labelled, feedback = a.feedback FROM amended a WHERE a.run_id = r.run_id;
        UPDATE _ingested i SET guessed = a.guessed FROM amended a WHERE a.run_id = i.run_id;
        DROP TABLE amended"""
    )


def remove(con: Connection, run_ids: Sequence[str]) -> None:
    if run_ids:
        for table in ("_calls", "_runs", "_ingested"):
            con.execute(f"DELETE FROM {table} WHERE run_id {AMONG}", [_json(run_ids)])


def set_aside(con: Connection, files: Collection[str], problems: Sequence[Problem]) -> None:
    """Make these the rejects of the files just read, so that mending a file clears its own."""
    con.execute(f"DELETE FROM _rejects WHERE file {AMONG}", [_json(list(files))])
    now = utc_now()
    for start in range(0, len(problems), 50_000):
        rejects = [
            {"file": p.file, "line": p.line, "reason": well_formed(p.cause), "rejected_at": now}
            for p in problems[start : start + 50_000]
        ]
        insert(con, "_rejects", rejects)


def _json(texts: Sequence[str]) -> str:
    return msgspec.json.encode(texts).decode()
