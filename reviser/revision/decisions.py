"""What became of each plan, and how the store remembers it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Literal

from reviser.records import utc_now
from reviser.store import Store, insert
from reviser.store.plans import next_id

Decision = Literal["accepted", "rejected", "invalid", "unchanged", "skipped", "no_reply"]


@dataclass
class Revision:
    plan: str
    base: str
    """The version that was revised."""
    decision: Decision
    detail: str
    """Why it was decided so."""
    version: str | None = None
    reason: str | None = None
    """The model's account of its change."""
    flags: list[str] = field(default_factory=list)
    fixed: int = 0
    broken: int = 0
    strategy: str | None = None
    model: str | None = None
    request_id: str | None = None
    call_ids: list[str] = field(default_factory=list)


def standing(store: Store) -> dict[str, Revision]:
    """Each plan's latest decision about the version in its file or, failing that, about any."""
    columns = ", ".join(f"r.{f.name}" for f in fields(Revision))
    found = store.query(f"""SELECT {columns} FROM _revisions r LEFT JOIN _plans p USING (plan)
        QUALIFY 1 = row_number() OVER (PARTITION BY r.plan
            ORDER BY coalesce(p.version IN (r.base, r.version), false) DESC, id DESC)""")
    return {row["plan"]: Revision(**row) for row in found}


def record(store: Store, revisions: Sequence[Revision], environment: int) -> None:
    """Store the decisions that are news. Silence does not undo a decision on the same version."""
    known = standing(store)

    def is_news(new: Revision) -> bool:
        old = known.get(new.plan)
        silent = new.decision in ("no_reply", "skipped")
        return new != old and not (silent and old and old.base == new.base and old.call_ids)

    if news := list(filter(is_news, revisions)):
        with store.write() as con:
            stamp = {"environment": environment, "created_at": utc_now()}
            numbered = enumerate(news, next_id(con, "_revisions"))
            insert(con, "_revisions", [asdict(new) | stamp | {"id": n} for n, new in numbered])
