"""Requests that have not been sent: what they say, and what they would cost."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from reviser.render.terminal import show_rows
from reviser.render.text import dollars, printable

if TYPE_CHECKING:
    from reviser.models import Estimate, Request
    from reviser.records import Json
    from reviser.revision import Revised


def revised_json(revised: Revised, dry_run: bool, preview: bool) -> dict[str, Json]:
    document: dict[str, Json] = {"requests": len(revised.waiting)}
    if preview:
        return document | {"plans": [asdict(r) | {"request_id": r.id} for r in revised.waiting]}
    if dry_run:
        plans = [asdict(estimate) for estimate in revised.estimates]
        return document | _total(revised.estimates) | {"plans": plans}
    exported = [
        {"plan": r.plan, "decision": "no_reply", "request_id": r.id} for r in revised.waiting
    ]
    return document | {"plans": [asdict(revision) for revision in revised.revisions] or exported}


def show_requests(requests: Sequence[Request]) -> None:
    for request in requests:
        for part, text in (("system", request.system), ("prompt", request.prompt)):
            print(printable(f"===== {request.plan}: {part} ({request.id}) =====\n{text}\n"))


def show_estimates(estimates: Sequence[Estimate]) -> None:
    total = {"plan": f"all {len(estimates)}"} | _total(estimates)
    show_rows(
        [
            {
                "plan": row["plan"],
                "input tokens": row["input_tokens"],
                "output tokens": row["output_tokens"],
                "likely cost": dollars(row["cost"]),
                "at most": dollars(row["max_cost"]),
            }
            for row in [*map(asdict, estimates), total]
        ]
    )
    print("Nothing was sent. Tokens are estimates, for each plan's next call.")
    if total["cost"] is None:
        print('No price is known: name a model, or set [prices."PROVIDER:NAME"] in reviser.toml.')


def _total(estimates: Sequence[Estimate]) -> dict[str, Json]:
    names = ("input_tokens", "output_tokens", "cost", "max_cost")
    columns = {name: [getattr(estimate, name) for estimate in estimates] for name in names}
    return {name: None if None in values else sum(values) for name, values in columns.items()}
