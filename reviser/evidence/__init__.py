"""What the seen runs say about each plan. The SQL that says it is in reports/."""

from reviser.evidence.gather import build_reports, load_runs
from reviser.evidence.report import Example, Finding, Report, Summary, ToolFact

__all__ = ["Example", "Finding", "Report", "Summary", "ToolFact", "build_reports", "load_runs"]
