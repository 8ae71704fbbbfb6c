"""A report per plan, gathered for all plans at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from reviser.project.folder import match
from reviser.records import Call, Json
from reviser.store import Store, rows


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


@dataclass(frozen=True)
class Example:
    """A run that stands for `alike` runs, itself included."""

    run_id: str
    variant: str | None
    status: str
    outcome: str
    alike: int
    input: Json
    expected: Json
    output: Json
    error: str | None
    line: int | None
    feedback: str | None
    effects: list[dict[str, Json]] | None
    mismatches: list[dict[str, Json]] | None
    branches: list[dict[str, Json]] | None
    calls: list[Call] = field(default_factory=list)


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
    tool_facts: list[ToolFact] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    """Failures first."""
    coverage: dict[int, int] = field(default_factory=dict)
    """For each statement's line, how many runs reached it."""
    assumptions: list[Assumption] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)
    """Why the plan may have outlived its environment."""


def build_reports(store: Store, plans: Sequence[str] | None = None) -> list[Report]:
    """Reports on the plans that match, those with the most failures first."""
    with store.read() as con:
        found = rows(
            con,
            """SELECT r.*, task, source FROM plan_reports r LEFT JOIN _plans USING (plan, version)
            LEFT JOIN _versions USING (plan, version) ORDER BY failed DESC, plan""",
        )
        names = match([row["plan"] for row in found], plans)
        reports = {}
        for row in found:
            head = [row.pop(key) for key in ("plan", "version", "task", "source")]
            if head[0] in names:
                reports[head[0]] = Report(head[0], head[1], head[2], head[3], Summary(**row))
        for row in rows(con, "FROM findings ORDER BY failing DESC, line, message"):
            if (plan := row.pop("plan")) in reports:
                reports[plan].findings.append(Finding(**row))
        sql = """SELECT plan, run_id, variant, status, outcome, 1 AS alike, input, expected, output,
            error, line, feedback, effects, mismatches, branches FROM _evidence
            QUALIFY row_number() OVER (PARTITION BY plan, outcome ORDER BY run_id) <= 3
            ORDER BY outcome, run_id"""
        examples = {}
        for row in rows(con, sql):
            if (plan := row.pop("plan")) in reports:
                examples[row["run_id"]] = Example(**row)
                reports[plan].examples.append(examples[row["run_id"]])
        sql = """SELECT run_id, tool, args, result, error, line, duration_ms FROM calls
            WHERE run_id IN (SELECT unnest(?::VARCHAR[])) ORDER BY seq"""
        for row in rows(con, sql, [list(examples)]):
            examples[row.pop("run_id")].calls.append(Call(**row))
    return list(reports.values())
