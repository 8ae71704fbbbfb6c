"""Requests and replies in the store.

Opening the store costs more than any query here, so each function takes a connection, and reads
only the rows that it names: a stepwise run comes here thousands of times.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace

from reviser.models.base import Reply, Request
from reviser.records import digest, dumps, utc_now
from reviser.store import AMONG, Connection, insert, rows


def add_requests(con: Connection, requests: Sequence[Request]) -> None:
    new = {request.id: request for request in requests}
    sql = f"SELECT request_id FROM _requests WHERE request_id {AMONG}"
    for (known,) in con.execute(sql, [dumps(list(new))]).fetchall():
        del new[known]
    about = {"tools": None, "created_at": utc_now()}
    records = [
        vars(r) | about | {"request_id": r.id, "turns": r.turns or None} for r in new.values()
    ]
    insert(con, "_requests", records)


def add_replies(
    con: Connection, model: str, labelled: Sequence[tuple[str, str, Reply]]
) -> list[Reply]:
    """Add each (plan, purpose, reply) that the store lacks. The replies name their requests.

    They are returned as stored, so that a resumed command sees exactly what this one does.
    """
    ids, records = [], {}
    for plan, purpose, reply in labelled:
        said = reply.text, reply.problem, reply.tool_calls
        ids.append(digest(reply.request_id, model, reply.max_tokens, reply.sampling, *said))
        about = {"plan": plan, "purpose": purpose, "created_at": utc_now()}
        records[ids[-1]] = asdict(replace(reply, model=model, call_id=ids[-1])) | about
    known = {reply.call_id for reply in _replies(con, model, "call_id", ids)}
    insert(con, "_model_calls", [record for id, record in records.items() if id not in known])
    stored = {reply.call_id: reply for reply in _replies(con, model, "call_id", ids)}
    return [stored[id] for id in ids]


def keep_replies(
    con: Connection, model: str, answered: Sequence[tuple[Request, Reply]]
) -> dict[str, Reply]:
    """Store replies, once each, before anything reads them. Returns them by request id."""
    labelled = [
        (request.plan, request.purpose, replace(reply, request_id=reply.request_id or request.id))
        for request, reply in answered
    ]
    kept = add_replies(con, model, labelled)
    return {request.id: reply for (request, _), reply in zip(answered, kept, strict=True)}


def stored_replies(con: Connection, model: str, requests: Sequence[Request]) -> list[Reply]:
    """The model's replies to these requests, oldest first."""
    return _replies(con, model, "request_id", (request.id for request in requests))


def usual_output(con: Connection, model: str) -> dict[str, int]:
    """By purpose, the mean length of the model's replies so far, in tokens."""
    sql = """SELECT purpose, avg(output_tokens)::BIGINT FROM _model_calls
        WHERE model = ? AND output_tokens IS NOT NULL GROUP BY purpose"""
    return dict(con.execute(sql, [model]).fetchall())


def _replies(con: Connection, model: str, key: str, ids: Iterable[str]) -> list[Reply]:
    """Find the rows by the narrow column first: in one query, DuckDB would read every text."""
    sql = f"SELECT min(rowid), max(rowid) FROM _model_calls WHERE {key} {AMONG}"
    wanted = dumps(list(ids))
    [(first, last)] = con.execute(sql, [wanted]).fetchall()
    if first is None:
        return []
    sql = f"""SELECT * EXCLUDE (plan, purpose, created_at) FROM _model_calls
        WHERE rowid BETWEEN ? AND ? AND model = ? AND {key} {AMONG} ORDER BY created_at"""
    return [Reply(**row) for row in rows(con, sql, [first, last, model, wanted])]
