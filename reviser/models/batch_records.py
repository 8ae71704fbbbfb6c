"""Batches in the store.

A batch is `submitting` from just before it is sent until the provider's id for it is stored, then
`open`, and at last `collected`. One that the provider does not know is `missing`, and `lost` when
a second command finds the same.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from reviser.models import ledger
from reviser.models.base import Reply, Terms
from reviser.records import utc_now
from reviser.store import Store, insert


class Member(NamedTuple):
    plan: str
    purpose: str
    terms: Terms


@dataclass
class Batch:
    batch_id: str
    model: str
    members: dict[str, Member] = field(default_factory=dict)
    """By request id."""
    status: str = "submitting"
    provider_id: str | None = None
    created_at: datetime = field(default_factory=utc_now)

    def custom_id(self, request_id: str) -> str:
        return f"{self.batch_id}-{request_id}"


def unclosed(store: Store) -> list[Batch]:
    found: dict[str, Batch] = {}
    for row in store.query(
        """SELECT b.*, m.*, r.plan, r.purpose
        FROM _batches b JOIN _batch_requests m USING (batch_id) JOIN _requests r USING (request_id)
        WHERE closed_at IS NULL ORDER BY b.created_at"""
    ):
        about = {key: row[key] for key in ("model", "status", "provider_id", "created_at")}
        batch = found.setdefault(row["batch_id"], Batch(row["batch_id"], **about))
        terms = Terms(*(row[name] for name in Terms._fields))
        batch.members[row["request_id"]] = Member(row["plan"], row["purpose"], terms)
    return list(found.values())


def begin(store: Store, batch: Batch) -> None:
    members = [
        {"batch_id": batch.batch_id, "request_id": request_id, **member.terms._asdict()}
        for request_id, member in batch.members.items()
    ]
    with store.write() as con:
        insert(con, "_batches", [vars(batch) | {"members": None}])
        insert(con, "_batch_requests", members)


def mark(store: Store, batch: Batch, status: str) -> None:
    batch.status = status
    with store.write() as con:
        con.execute(
            "UPDATE _batches SET status = ?, provider_id = ? WHERE batch_id = ?",
            [status, batch.provider_id, batch.batch_id],
        )


def forget(store: Store, batch: Batch) -> None:
    """For a batch that never reached the provider."""
    with store.write() as con:
        for table in ("_batches", "_batch_requests"):
            con.execute(f"DELETE FROM {table} WHERE batch_id = ?", [batch.batch_id])


def close(
    store: Store, batch: Batch, status: str, replies: Sequence[Reply], errors: Mapping[str, str]
) -> None:
    """Store the replies and close the batch, both or neither."""
    members = batch.members
    labelled = [(members[r.request_id].plan, members[r.request_id].purpose, r) for r in replies]
    with store.write() as con:
        ledger.add_replies(con, batch.model, labelled)
        con.execute(
            """UPDATE _batch_requests SET error = cause
            FROM (SELECT unnest(?::VARCHAR[]) AS id, unnest(?::VARCHAR[]) AS cause)
            WHERE batch_id = ? AND request_id = id""",
            [list(errors), list(errors.values()), batch.batch_id],
        )
        con.execute(
            "UPDATE _batches SET status = ?, provider_id = ?, closed_at = ? WHERE batch_id = ?",
            [status, batch.provider_id, utc_now(), batch.batch_id],
        )
