"""Requests and replies in the store."""

from collections.abc import Sequence
from dataclasses import asdict, fields, replace

from reviser.models.base import Reply, Request
from reviser.records import digest, utc_now
from reviser.store import Connection, Store, insert

_COLUMNS = ", ".join(field.name for field in fields(Reply))


def keep_requests(store: Store, requests: Sequence[Request]) -> None:
    known = {row["request_id"] for row in store.query("SELECT request_id FROM _requests")}
    new = {r.id: r for r in requests if r.id not in known}.values()
    if new:
        with store.write() as con:
            stamp = {"created_at": utc_now()}
            about = [{"request_id": r.id, "tools": None, "turns": r.turns or None} for r in new]
            records = [vars(r) | more | stamp for r, more in zip(new, about, strict=True)]
            insert(con, "_requests", records)


def keep_replies(
    store: Store, model: str, answered: Sequence[tuple[Request, Reply]]
) -> dict[str, Reply]:
    """Store replies, once each, before anything reads them. Returns them by request id."""
    labelled = [
        (request.plan, request.purpose, replace(reply, request_id=reply.request_id or request.id))
        for request, reply in answered
    ]
    with store.write() as con:
        kept = add_replies(con, model, labelled)
    return {request.id: reply for (request, _), reply in zip(answered, kept, strict=True)}


def add_replies(
    con: Connection, model: str, labelled: Sequence[tuple[str, str, Reply]]
) -> list[Reply]:
    """Add each (plan, purpose, reply) that the store lacks. The replies name their requests."""
    known = {call_id for (call_id,) in con.execute("SELECT call_id FROM _model_calls").fetchall()}
    kept, new = [], []
    for plan, purpose, reply in labelled:
        said = reply.text, reply.problem, reply.tool_calls
        call_id = digest(reply.request_id, model, reply.max_tokens, *said)
        kept.append(replace(reply, model=model, call_id=call_id))
        if call_id not in known:
            known.add(call_id)
            about = {"plan": plan, "purpose": purpose, "created_at": utc_now()}
            new.append(asdict(kept[-1]) | about)
    insert(con, "_model_calls", new)
    return kept


def stored_replies(store: Store, model: str, requests: Sequence[Request]) -> dict[str, Reply]:
    """The model's latest reply to each request that it has answered."""
    found = store.query(
        f"""SELECT {_COLUMNS} FROM _model_calls
        WHERE model = ? AND request_id IN (SELECT unnest(?::VARCHAR[])) ORDER BY created_at""",
        [model, [request.id for request in requests]],
    )
    return {row["request_id"]: Reply(**row) for row in found}


def usual_output(store: Store, model: str) -> dict[str, int]:
    """By purpose, the mean length of the model's replies so far, in tokens."""
    found = store.query(
        """SELECT purpose, avg(output_tokens)::BIGINT AS tokens FROM _model_calls
        WHERE model = ? AND output_tokens IS NOT NULL GROUP BY purpose""",
        [model],
    )
    return {row["purpose"]: row["tokens"] for row in found}
