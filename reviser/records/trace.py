"""What happened when a plan ran."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from reviser.records.values import Json

Status = Literal["completed", "crashed", "assumption_failed", "over_limit", "invalid"]
Outcome = Literal["pass", "fail", "unknown", "unmeasurable"]


@dataclass
class Call:
    tool: str
    args: Json = None
    result: Json = None
    error: str | None = None
    line: int | None = None
    duration_ms: float | None = None


@dataclass
class Run:
    """One execution of a plan on a variant, and the verdict on it."""

    status: Status = "completed"
    outcome: Outcome = "unknown"
    labelled: bool = False
    """Whether there was an expectation to judge by. Only such runs count towards accuracy."""
    output: Json = None
    error: str | None = None
    line: int | None = None
    """The plan line at which the error arose."""
    calls: list[Call] = field(default_factory=list)
    effects: list[dict[str, Json]] | None = None
    """How the world differs from its start; None where that cannot be seen."""
    behaviour: str | None = None
    """With nothing to judge it by: a hash of its effects or, if it had none, of its output."""
    mismatches: list[dict[str, Json]] = field(default_factory=list)
    scores: dict[str, float] | None = None
    branches: list[dict[str, Json]] = field(default_factory=list)
    lines: list[int] | None = None
    """The plan lines that ran."""
    feedback: str | None = None
    started_at: datetime | None = None
    duration_ms: float | None = None
    precondition_calls: list[dict[str, Json]] | None = None
    """What the preconditions read, which is no part of the plan's own `calls`."""
    call_ids: list[str] = field(default_factory=list)
    """The model calls of a stepwise or hybrid run."""
    transient: bool = False
    """The ending may be the machine's doing, so a later command runs it again."""
