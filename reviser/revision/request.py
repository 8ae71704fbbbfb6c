"""The request for one plan."""

from reviser.evidence import Report
from reviser.models import Request
from reviser.revision.templates import Templates
from reviser.workspace import Workspace


def build_request(workspace: Workspace, report: Report) -> Request:
    templates = Templates(workspace.project.root)
    system, prompt = templates.render("system"), templates.render("revise", report=report)
    return Request(report.plan, report.version or "", "revise", system, prompt)
