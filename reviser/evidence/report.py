"""What a report holds."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from reviser.records import Call, Json
from reviser.records.documents import BranchCount, Effect, Mismatch


@dataclass(frozen=True)
class Summary:
    """A row of the `plan_reports` view."""

    runs: int
    passed: int
    failed: int
    unknown: int
    unmeasurable: int
    labelled: int
    pass_rate: float | None
    completion_rate: float | None
    crashed: int
    assumption_failed: int
    over_limit: int
    invalid: int
    ingested: int


@dataclass(frozen=True)
class Finding:
    """A row of the `findings` view."""

    line: int | None
    kind: str
    tool: str | None
    message: str
    runs: int
    failing: int
    examples: list[str]


@dataclass(frozen=True)
class ToolFact:
    """A row of the `tool_facts` view: something that any plan's runs showed about a tool."""

    tool: str
    kind: str
    message: str
    calls: int
    example_args: Json = None
    example_result: Json = None
    example_before: Json = None
    """For a drift, what the same call was answered before it."""


@dataclass(frozen=True)
class Period:
    """The runs that called a tool in one stretch of time, and how many of them went wrong."""

    start: datetime
    runs: int
    failing: int


@dataclass(frozen=True)
class Cause:
    """A row of the `causes` view: a change or an error of one tool, and the plans it touches."""

    tool: str
    kind: str
    """changed or error."""
    message: str
    since: datetime | None
    """None for an error that has always been there."""
    plans: list[str]
    runs: int
    failing: int
    timeline: list[Period]
    rank: int


@dataclass(frozen=True)
class Example:
    """A run that stands for `alike` runs, itself included."""

    run_id: str
    variant: str | None
    status: str
    outcome: str
    alike: int
    first: bool
    """Whether no earlier example ended the same way."""
    input: Json
    expected: Json
    output: Json
    error: str | None
    line: int | None
    feedback: str | None
    effects: list[Effect] | None
    mismatches: list[Mismatch] | None
    branches: list[BranchCount] | None
    calls: list[Call] = field(default_factory=list)
    suspect: str | None = None
    """Why a run with no error and no label may be wrong: shifted, page_limit or tool_changed."""
    before_drift: bool = False
    """Whether it shows results such as one of its tools no longer gives."""


@dataclass(frozen=True)
class Assumption:
    """An `assert` of the plan or of its preconditions, and how often it held."""

    owner: str
    """plan or preconditions."""
    line: int
    name: str
    held: int
    failed: int


@dataclass
class Report:
    plan: str
    version: str | None
    """None for a plan that is known only from ingested traces."""
    task: str | None
    source: str | None
    summary: Summary
    findings: list[Finding] = field(default_factory=list)
    """The weightiest first."""
    tools: list[str] = field(default_factory=list)
    """Those that the plan names or calls, and those that its variants expect."""
    tool_facts: list[ToolFact] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    """Failures first."""
    cases: list[str] = field(default_factory=list)
    """Where the examples cannot show them all, the ids of up to 300 runs with an expectation."""
    coverage: dict[int, int] = field(default_factory=dict)
    """For each statement's line, how many runs reached it."""
    assumptions: list[Assumption] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)
    """Why the plan may have outlived its environment."""
    causes: list[Cause] = field(default_factory=list)
    """The changes and errors of tools that touch this plan, the weightiest first."""


def causes_of(reports: Iterable[Report]) -> list[Cause]:
    """Each cause that touches any of these plans, once, with the weightiest first."""
    by_rank = {cause.rank: cause for report in reports for cause in report.causes}
    return [by_rank[rank] for rank in sorted(by_rank)]
