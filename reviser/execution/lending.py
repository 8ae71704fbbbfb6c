"""Answering a read that a replay's recording lacks, from the same read in another seen run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from reviser.execution.tools.index import ToolIndex, could_change, identifiers
from reviser.records import Call, Json, Plan, Variant, digest
from reviser.records.documents import ToolCall
from reviser.records.plan import label_in_state
from reviser.records.trace import is_passing
from reviser.store import Store, reads
from reviser.store.drifts import breaking_drifts


class _Made(NamedTuple):
    """A call that some seen run made. The result of a trace's call is fetched only if needed."""

    run: str
    when: datetime | None
    call: ToolCall
    error: str | None
    result: Json = None
    seq: int | None = None


class Lender:
    def __init__(self, store: Store, index: ToolIndex, plans: Sequence[Plan]) -> None:
        self._store, self._index = store, index
        self._variants = [(p.name, v) for p in plans for v in p.seen if v.recording and _shares(v)]
        traces, self.last_ingest = reads.traces_state(store)
        self.state = digest(
            traces, [v.case_key for plan in plans for v in plan.seen if v.recording]
        )
        """It changes when other answers could be lent."""
        found = breaking_drifts(store) if self.last_ingest else []
        self._drifts = [(index.name(drift.tool), drift) for drift in found]
        self._written: dict[tuple[str, str], list[_Made]] = defaultdict(list)

    def drifts_since(self, variant: Variant) -> tuple[tuple[str, str], ...]:
        """Each tool that has changed since the variant was recorded, with a sentence on that."""
        return tuple(
            (tool, f"it was recorded before {tool} changed on {drift.since:%Y-%m-%d at %H:%M}")
            for tool, drift in self._drifts
            if variant.recording and variant.now and variant.now < drift.since
            # The seen runs in between show nothing old. What the unseen ones show is not known.
            if variant.now <= drift.until or variant.split == "unseen"
        )

    def after_drifts(self, variant: Variant) -> Variant:
        """The variant as a borrower that has met every tool as it is today."""
        return replace(variant, now=max(drift.since for _, drift in self._drifts))

    def lend(self, wanted: Sequence[tuple[Variant, ToolCall]]) -> list[Call | None]:
        """For each read, the answer that the nearest seen run got, if one can stand for it."""
        choices = [self._candidates(variant, read) for variant, read in wanted]
        places = {(made.run, made.seq) for some in choices for made in some if made.seq}
        fetched = reads.results(self._store, list(places))
        lent: list[Call | None] = []
        for (_, read), some in zip(wanted, choices, strict=True):
            answers = [
                Call(
                    read["tool"],
                    read["args"],
                    fetched[made.run, made.seq] if made.seq else made.result,
                    made.error,
                    answered_by=f"run {made.run}",
                )
                for made in some
            ]
            agreed = len({digest(answer.result, answer.error) for answer in answers}) == 1
            lent.append(answers[0] if agreed else None)
        return lent

    def _candidates(self, variant: Variant, read: ToolCall) -> list[_Made]:
        """The nearest in time. Where time cannot choose, a few that will have to agree."""
        if variant.recording is None or not _shares(variant):
            return []
        made, now = self._reads.get(self._index.key(read["tool"], read["args"]), []), variant.now
        if now is None or not any(one.when for one in made):
            return [] if any(tool == read["tool"] for tool, _ in self._drifts) else made[:20]
        dated = [(one.when, one) for one in made if one.when]
        for when, one in sorted(dated, key=lambda pair: abs(pair[0] - now)):
            if self._same_tool(read["tool"], when, now) and not self._written_to(read, when, now):
                return [one]
        return []

    def _same_tool(self, tool: str, lender: datetime, borrower: datetime) -> bool:
        """Whether the lender is known to have met the tool as the borrower is taken to have."""
        return all(
            lender <= drift.until if borrower <= drift.until else lender >= drift.since
            for name, drift in self._drifts
            if name == tool
        )

    def _written_to(self, read: ToolCall, *times: datetime) -> bool:
        """Whether any run between these times wrote to the very thing that is read."""
        early, late = sorted(times)
        return any(
            write.when and early <= write.when < late and could_change(write.call, read)
            for identifier in identifiers(read).items()
            for write in self._written[identifier]
        )

    @cached_property
    def _reads(self) -> dict[tuple[str, str], list[_Made]]:
        """The reads that no earlier write of their own run could have changed."""
        found = defaultdict(list)
        for run in self._runs():
            writes: list[ToolCall] = []
            for made in run:
                if self._index.kind(made.call["tool"]) != "read":
                    writes.append(made.call)
                    for identifier in identifiers(made.call).items():
                        self._written[identifier].append(made)
                elif not is_passing(made.error) and not any(
                    could_change(write, made.call) for write in writes
                ):
                    found[self._index.key(made.call["tool"], made.call["args"])].append(made)
        return found

    def _runs(self) -> Iterator[Iterable[_Made]]:
        """The traces in the store, and then the variants, which are all that a fresh clone has."""
        call = self._index.call
        for run, rows in groupby(reads.traced_calls(self._store), lambda row: row["run_id"]):
            yield [
                _Made(run, r["started_at"], call(r["tool"], r["args"]), r["error"], seq=r["seq"])
                for r in rows
            ]
        for plan, variant in self._variants:
            name = f"{plan}/{variant.id}"
            yield [
                _Made(name, variant.now, call(c["tool"], c["args"]), c["error"], c["result"])
                for c in variant.recording or ()
            ]


def _shares(variant: Variant) -> bool:
    """A variant with a starting state lives in a world of its own."""
    return variant.state is None or bool(label_in_state(variant.state))
