"""The same variant under two versions: the unit of the gate and of every comparison."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from reviser.records.documents import Effect, Right, Status
from reviser.records.trace import Footprint, Halt, Outcome
from reviser.records.values import digest

Change = Literal["fixed", "broken", "changed", "same", "lost", "unmeasurable"]
Concern = Literal[
    "writes", "output", "wrong_write", "hidden_error", "blind_write", "assumption", "partial",
    "inexact", "new_stop",
]  # fmt: skip
"""Why a difference between two runs needs somebody's word."""


@dataclass(frozen=True)
class Verdict:
    """As much of a stored run as a comparison needs."""

    run_id: str
    status: Status
    outcome: Outcome
    labelled: bool
    behaviour: str | None = None
    """A hash of its effects and output."""
    orchestration: float | None = None
    error: str | None = None
    line: int | None = None
    effects: list[Effect] | None = None
    footprint: Footprint | None = None
    outdated: str | None = None
    clock: datetime | None = None
    halt: Halt | None = None

    @property
    def good(self) -> bool:
        """It passed or, with nothing to judge it by, at least completed."""
        return self.outcome in ("pass", "unknown")

    @property
    def conduct(self) -> tuple[Status, str | None]:
        """Equal for two runs that ended, wrote and returned alike."""
        return self.status, self.behaviour


def majority(repeats: Sequence[Verdict]) -> Verdict:
    """The run that stands for a variant's repeats: one of the commonest measurable outcome.

    A tie counts against the plan.
    """
    measured = [v for v in repeats if v.outcome != "unmeasurable"] or repeats
    counts = Counter(v.outcome for v in measured)
    return max(measured, key=lambda v: (counts[v.outcome], not v.good))


@dataclass(frozen=True)
class Pair:
    plan: str
    variant: str
    split: str
    before: Verdict
    after: Verdict
    concern: Concern | None = None
    group: str | None = None
    """Pairs of a plan that differ in the same way share this."""
    settled: bool = False
    """An answer or an expectation, here or elsewhere in its group, has approved the difference."""
    answer: Right | None = None
    """What was said when this very pair was reviewed."""
    set_aside: str | None = None
    """Why the difference cannot be put down to the versions."""

    @property
    def question_id(self) -> str:
        """It stays the same for as long as both runs behave the same, in any clone."""
        sides = [self.before.conduct, self.after.conduct]
        return "q" + digest(self.plan, self.variant, sides)[:8]

    @property
    def unreviewed(self) -> bool:
        return bool(self.concern) and not self.settled

    @property
    def change(self) -> Change:
        """What the new version did to this variant.

        Becoming unmeasurable never helps: a good run that can no longer be measured is `lost`,
        and a failing one stays the `same` until some run shows that it is fixed. A run is
        `changed` if it behaves differently, and nothing says whether that is better.
        """
        before, after = self.before, self.after
        if self.set_aside or before.outcome == "unmeasurable":
            return "unmeasurable"
        if self.concern == "new_stop" and not self.settled:
            return "broken"
        if self.concern and after.outcome != "pass":
            return "fixed" if self.settled and after.good and not before.good else "changed"
        if after.halt == "undeclared":
            return "lost"  # it may have been about to write, whatever the old run did
        if after.outcome == "unmeasurable":
            return "lost" if before.good and not self.settled else "same"
        if before.good != after.good:
            return "fixed" if after.good else "broken"
        if self.concern or (before.outcome == "unknown" and before.behaviour != after.behaviour):
            return "changed"
        return "same"
