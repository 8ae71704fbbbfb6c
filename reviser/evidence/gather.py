"""Building reports, with one pass over the store for all plans."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from reviser.assets import REPORTS
from reviser.evidence.report import Assumption, Example, Finding, Report, Summary, ToolFact
from reviser.evidence.scope import keep, narrow, suppose
from reviser.project.folder import match
from reviser.records import Call, Plan, dumps
from reviser.store import Connection, Row, Store, rows

MAX_FINDINGS = 40
MAX_FACTS_OF_A_KIND = 40


def build_reports(
    store: Store, plans: Sequence[str] | None = None, as_if: Sequence[Plan] = ()
) -> list[Report]:
    """Reports on the plans that match, those with the most failures first.

    The plans in `as_if` stand in for the project's own, with their versions and splits.
    """
    with store.read() as con:
        suppose(con, as_if)
        keep(con, "_all_runs", "split = 'seen'")
        reports = _summaries(con, plans)
        if not reports:
            return []
        narrow(con, list(reports))

        def each(sql: str) -> Iterator[tuple[Report, Row]]:
            for row in rows(con, sql):
                if report := reports.get(row.pop("plan")):
                    yield report, row

        sql = f"SELECT * EXCLUDE (rank) FROM findings WHERE rank <= {MAX_FINDINGS} ORDER BY rank"
        for report, row in each(sql):
            report.findings.append(Finding(**row))
        for report, row in each("FROM assumptions ORDER BY owner DESC, line"):
            report.assumptions.append(Assumption(**row))
        for report, row in each("FROM stale_plans ORDER BY reason"):
            report.stale.append(row["reason"])
        traced = "plan IN (SELECT plan FROM _evidence WHERE lines IS NOT NULL)"
        for report, row in each(
            f"SELECT plan, line, runs FROM _coverage WHERE {traced} ORDER BY line"
        ):
            report.coverage[row["line"]] = row["runs"]
        for report, row in each((REPORTS / "examples.sql").read_text(encoding="utf-8")):
            report.examples.append(Example(**row))
        _add_calls(con, {e.run_id: e for report in reports.values() for e in report.examples})
        facts = _tool_facts(con)
        for report, row in each((REPORTS / "plan_tools.sql").read_text(encoding="utf-8")):
            report.tools.append(row["tool"])
            report.tool_facts += facts[row["tool"]]
        _add_neighbours(con, list(reports.values()), facts)
    return list(reports.values())


def _summaries(con: Connection, plans: Sequence[str] | None) -> dict[str, Report]:
    found = rows(
        con,
        """SELECT r.*, task, source FROM plan_reports r LEFT JOIN _plans USING (plan, version)
        LEFT JOIN _versions USING (plan, version) ORDER BY failed DESC, plan""",
    )
    names = set(match([row["plan"] for row in found], plans))
    reports = {}
    for row in found:
        plan, version, task, source = (row.pop(k) for k in ("plan", "version", "task", "source"))
        if plan in names:
            reports[plan] = Report(plan, version, task, source, Summary(**row))
    return reports


def _add_calls(con: Connection, examples: dict[str, Example]) -> None:
    sql = """SELECT run_id, tool, args, result, error, line, duration_ms FROM _calls
        WHERE run_id IN (SELECT unnest(from_json(?, '["VARCHAR"]'))) ORDER BY seq"""
    for row in rows(con, sql, [dumps(list(examples))]):
        examples[row.pop("run_id")].calls.append(Call(**row))


def _tool_facts(con: Connection) -> dict[str, list[ToolFact]]:
    facts = defaultdict(list)
    sql = f"""SELECT tool, kind, message, calls, example_args, example_result FROM tool_facts
        WHERE rank <= {MAX_FACTS_OF_A_KIND} ORDER BY kind = 'field', kind, rank"""
    for row in rows(con, sql):
        facts[row["tool"]].append(ToolFact(**row))
    return facts


def _add_neighbours(
    con: Connection, reports: list[Report], facts: dict[str, list[ToolFact]]
) -> None:
    """Rate limits and outages strike a whole service, so a plan hears of its other tools' too."""
    passing = {row["tool"] for row in rows(con, "SELECT tool FROM _tool_errors WHERE passing")}
    for report in reports:
        services = {tool.rpartition(".")[0] for tool in report.tools} - {""}
        for tool in sorted(passing.difference(report.tools)):
            if tool.rpartition(".")[0] in services:
                report.tool_facts += [f for f in facts[tool] if f.kind == "error"][:1]
