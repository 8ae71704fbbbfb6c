"""Requests and replies in the store."""

from collections.abc import Sequence
from dataclasses import asdict, fields, replace

from reviser.models.base import Reply, Request
from reviser.records import digest, utc_now
from reviser.store import Store, insert

_COLUMNS = ", ".join(field.name for field in fields(Reply))


def keep_requests(store: Store, requests: Sequence[Request]) -> None:
    known = {row["request_id"] for row in store.query("SELECT request_id FROM _requests")}
    new = [r for r in requests if r.id not in known]
    if new:
        with store.write() as con:
            stamp = {"created_at": utc_now()}
            insert(con, "_requests", [asdict(r) | {"request_id": r.id} | stamp for r in new])


def keep_replies(
    store: Store, model: str, answered: Sequence[tuple[Request, Reply]]
) -> dict[str, Reply]:
    """Store replies, once each, before anything reads them. Returns them by request id."""
    kept, new = {}, []
    with store.write() as con:
        known = {
            call_id for (call_id,) in con.execute("SELECT call_id FROM _model_calls").fetchall()
        }
        for request, reply in answered:
            request_id = reply.request_id or request.id
            call_id = digest(request_id, model, reply.text, reply.problem)
            kept[request.id] = replace(reply, model=model, request_id=request_id, call_id=call_id)
            if call_id not in known:
                about = {"plan": request.plan, "purpose": request.purpose, "created_at": utc_now()}
                new.append(asdict(kept[request.id]) | about)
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
