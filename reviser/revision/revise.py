"""Revising plans: report, ask, check, gate, record."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from reviser.evidence import build_reports
from reviser.execution.jobs import Job
from reviser.execution.validation import fatal_faults, unknown_tools
from reviser.models import Asker, AskOptions, Request
from reviser.records import version_of
from reviser.revision import gate
from reviser.revision.decisions import Revision, record
from reviser.revision.reply import BadReply, split_reply
from reviser.revision.request import build_request
from reviser.workspace import Workspace


@dataclass(frozen=True)
class ReviseOptions:
    ask: AskOptions = field(default_factory=AskOptions)
    all: bool = False


@dataclass(frozen=True)
class Revised:
    revisions: list[Revision]
    """Empty when requests were only previewed or exported."""
    waiting: list[Request]
    """The requests that have no reply."""
    incomplete: bool = False


def revise(workspace: Workspace, names: Sequence[str] | None, options: ReviseOptions) -> Revised:
    plans = workspace.project.select(names)
    asker = Asker(workspace.project, workspace.store, options.ask)
    workspace.executor.verdicts([Job.of(plan, v) for plan in plans for v in plan.seen])
    reports = {r.plan: r for r in build_reports(workspace.store)}
    chosen = [p for p in plans if options.all or reports[p.name].summary.failed]
    requests = {p.name: build_request(workspace, reports[p.name]) for p in chosen}
    replies = asker.ask(list(requests.values()))
    asker.finish()
    if asker.previewing:
        return Revised([], asker.waiting)
    revisions, sources = {}, {}
    for plan in plans:
        revision = revisions[plan.name] = Revision(plan.name, plan.version, "skipped", "no fault")
        if plan.name not in requests:
            continue
        if not (reply := replies.get(requests[plan.name].id)):
            revision.decision, revision.detail = "no_reply", asker.reasons[plan.name]
            continue
        revision.model, revision.request_id = reply.model, reply.request_id
        revision.call_ids = [reply.call_id]
        try:
            if reply.problem:
                raise BadReply(reply.problem)
            revision.reason, source = split_reply(reply.text)
            setup, catalogue = workspace.setup, workspace.executor.catalogue
            if faults := fatal_faults(setup, source) or unknown_tools(setup, source, catalogue):
                raise BadReply("; ".join(f"line {line}: {cause}" for line, cause in faults))
        except BadReply as error:
            revision.decision, revision.detail = "invalid", str(error)
            continue
        if source.strip() == plan.source.strip():
            revision.decision, revision.detail = "unchanged", "the reply is the same plan"
        else:
            revision.version, sources[plan.name] = version_of(source), source
    workspace.add_versions(list(sources.items()), "revision")
    cases = [(p, v, p.source, sources[p.name]) for p in plans if p.name in sources for v in p.seen]
    pairs = workspace.pairs(cases, "Gating")
    for name in sources:
        gate.decide(revisions[name], [pair for pair in pairs if pair.plan == name])
    record(workspace.store, list(revisions.values()), workspace.executor.environment.id)
    return Revised(list(revisions.values()), asker.waiting, asker.incomplete)
