"""Revising plans: choose, ask, check, gate, record."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from reviser.errors import InputError
from reviser.evidence import Report, build_reports
from reviser.execution.jobs import Job
from reviser.execution.workspace import Workspace
from reviser.models import Asker, AskOptions, Estimate, Model, Request
from reviser.project.settings.revision import Strategy
from reviser.prompting.attempt import Attempt
from reviser.prompting.request import Requests
from reviser.records import Plan
from reviser.records.revision import Decision, Revision
from reviser.revision import selection
from reviser.revision.candidates import read_reply
from reviser.revision.flags import flags
from reviser.revision.gate import FIXES_NONE
from reviser.revision.gating import Candidate, Gated, put_to_gate
from reviser.revision.probes import exposures
from reviser.revision.strategy import Exchange, converse, find_strategy
from reviser.store.revisions import record, refused
from reviser.support.progress import log
from reviser.support.words import some


@dataclass(frozen=True)
class ReviseOptions:
    ask: AskOptions = field(default_factory=AskOptions)
    all: bool = False
    """Also revise plans with no sign of a fault."""
    where: str | None = None
    worst: int | None = None
    strategy: str | Strategy = "direct"
    rounds: int = 1
    fallback_model: str | Model | None = None
    """Gets one more round, with the plans that still fail."""

    def __post_init__(self) -> None:
        for flag, count in (("--worst", self.worst), ("--rounds", self.rounds)):
            if count is not None and count < 1:
                raise InputError(f"{flag} must be at least 1")


@dataclass(frozen=True)
class Revised:
    revisions: list[Revision]
    """Empty when requests were only previewed or exported."""
    waiting: list[Request]
    """The requests that have no reply."""
    incomplete: bool = False
    estimates: list[Estimate] = field(default_factory=list)
    previewed: bool = False
    """Whether requests were only shown or exported, and nothing was decided."""


def revise(workspace: Workspace, names: Sequence[str] | None, options: ReviseOptions) -> Revised:
    plans = workspace.project.select(names)
    asker = Asker(workspace.project, workspace.store, options.ask)
    revisions = propose(workspace, plans, asker, options, recall=True)
    asker.finish()
    if asker.previewing:
        return Revised([], asker.waiting, estimates=asker.estimates, previewed=True)
    record(workspace.store, revisions, workspace.executor.environment.id)
    return Revised(revisions, asker.waiting, asker.incomplete)


def propose(
    workspace: Workspace,
    plans: Sequence[Plan],
    asker: Asker,
    options: ReviseOptions,
    model: str | Model | None = None,
    recall: bool = False,
) -> list[Revision]:
    """Decide on each plan, storing versions and replies but no decision.

    Only the variants that `plans` call seen are used, so a caller can hold some more out. Such a
    caller must not `recall` the rewrites that a review refused, which have met every seen variant.
    """
    strategy = find_strategy(workspace.project.config, options.strategy)
    for other in filter(None, [options.fallback_model, *(role.model for role in strategy.roles)]):
        asker.check(other)  # before any call is paid for
    if options.where:
        selection.by_sql(workspace.store, options.where)  # a bad query should cost no runs
    work = _Work(workspace, plans, asker)
    reports = work.choose(options)
    if recall and reports:
        work.recall()
    models = [model] * options.rounds + [options.fallback_model] * bool(options.fallback_model)
    for number, asked in enumerate(models, 1):
        exchanges = [work.exchange(report) for report in reports]
        converse(
            exchanges, strategy, work.builder, asker, asked, number, last=number == len(models)
        )
        work.judge(exchanges)
        if number < len(models):
            again = [work.best[e.report.plan] for e in exchanges if work.is_open(e)]
            reports = [report for report in work.assess(again) if selection.has_fault(report)]
    named = options.strategy if isinstance(options.strategy, str) else "custom"
    return [replace(r, strategy=named) if r.call_ids else r for r in work.revisions.values()]


class _Work:
    """The state of one revision of many plans, across its rounds."""

    def __init__(self, workspace: Workspace, plans: Sequence[Plan], asker: Asker) -> None:
        self._workspace, self._asker = workspace, asker
        self._plans = {plan.name: plan for plan in plans}
        self._attempts: dict[str, Attempt] = {}
        self.best = dict(self._plans)
        """Each plan at its latest accepted version."""
        self.builder = Requests(workspace)
        self.revisions = {
            plan.name: Revision(plan.name, plan.version, "skipped", "no evidence of a fault")
            for plan in plans
        }

    def assess(self, plans: Sequence[Plan]) -> list[Report]:
        """Run the seen variants, probe the plans that fail none, and report."""
        if not plans:
            return []
        jobs = [Job.of(plan, variant) for plan in plans for variant in plan.seen]
        verdicts = self._workspace.executor.verdicts(jobs)
        failing = {j.plan for j, v in zip(jobs, verdicts, strict=True) if v.outcome == "fail"}
        exposures(self._workspace, [p for p in plans if p.name not in failing])
        names = [plan.name for plan in plans]
        expected = self._workspace.project.config.request.expected
        return build_reports(self._workspace.store, names, list(self.best.values()), expected)

    def choose(self, options: ReviseOptions) -> list[Report]:
        reports = self.assess(list(self._plans.values()))
        offered = self._asker.offered()
        named = selection.by_sql(self._workspace.store, options.where) if options.where else None
        faulty = [r for r in reports if options.all or r.plan in offered or selection.has_fault(r)]
        for report in faulty:
            drafted = self._plans[report.plan].source.strip()
            self._note(
                report.plan, "skipped", "not chosen" if drafted else "no plan yet: draft one"
            )
        chosen = [
            r for r in faulty if (r.source or "").strip() and (named is None or r.plan in named)
        ]
        chosen = selection.worst(chosen, options.worst) if options.worst else chosen
        if faulty and not chosen:
            log.info("No plan was chosen, though %d may need it.", len(faulty))
        elif not chosen:
            log.info("No plan needs revising. To ask for rewrites anyway, add --all.")
        return sorted(chosen, key=lambda report: (-report.summary.failed, report.plan))

    def recall(self) -> None:
        """Begin from the rewrites that a review refused, as a later round would."""
        for row in refused(self._workspace.store):
            wrong, fixed = ([(a, b) for a, b in row[key] or ()] for key in ("wrong", "fixed"))
            told = row["source"], row["reason"] or "", row["detail"]
            self._attempts[row["plan"]] = Attempt(*told, wrong, fixed)

    def exchange(self, report: Report) -> Exchange:
        return Exchange(report, self._plans[report.plan].version, self._attempts.get(report.plan))

    def is_open(self, exchange: Exchange) -> bool:
        """Whether another round could help. A rewrite that awaits review may well be right."""
        return exchange.answered and self.revisions[exchange.report.plan].decision != "needs_review"

    def judge(self, exchanges: Sequence[Exchange]) -> None:
        """Check and gate one round's replies."""
        workspace, read = self._workspace, {}
        for exchange in exchanges:
            name = exchange.report.plan
            if exchange.answered:
                requests, reply = exchange.requests, exchange.replies[-1]
                read[name] = read_reply(
                    workspace, self.builder.redactor, self.best[name], requests, reply
                )
            elif exchange.too_large:
                self._note(name, "skipped", exchange.too_large)
            else:
                why = self._asker.reasons.get(name, "no reply yet")
                step = f"step {len(exchange.requests)} waits: " if exchange.replies else ""
                self._note(name, "no_reply", step + why)
        candidates = [
            Candidate(self.best[name], source, revision)
            for name, (revision, source) in read.items()
            if source
        ]
        workspace.add_versions([(plan.name, source) for plan, source, _ in candidates], "revision")
        gated = put_to_gate(workspace, candidates)
        for exchange in exchanges:
            if (name := exchange.report.plan) in read:
                revision, source = read[name]
                self._settle(gated.get(name, Gated(revision, [])), source, exchange)

    def _note(self, name: str, decision: Decision, detail: str) -> None:
        """Say why a plan has no rewrite, unless an earlier round gave it one."""
        if not self.revisions[name].call_ids:
            self.revisions[name] = replace(self.revisions[name], decision=decision, detail=detail)

    def _settle(self, gated: Gated, source: str | None, exchange: Exchange) -> None:
        """Fold a round into the plan's revision. A failed round never undoes an accepted one."""
        new, name = _with_advice(gated.revision, exchange.report), gated.revision.plan
        old, original = self.revisions[name], self._plans[name]
        calls = old.call_ids + [reply.call_id for reply in exchange.replies]
        if new.decision == "accepted" and source:
            self.best[name] = replace(original, source=source)
            self._attempts.pop(name, None)
            if old.decision == "accepted":
                catalogue, context = (
                    self._workspace.executor.catalogue,
                    self._workspace.project.context,
                )
                new = replace(
                    new,
                    base=old.base,
                    fixed=old.fixed + new.fixed,
                    broken=old.broken + new.broken,
                    reason=f"{old.reason}\n\nThen: {new.reason}",
                    detail=f"{old.detail}; a later round {new.detail}",
                    flags=flags(original, source, catalogue, context),
                )
        else:
            # The count keeps a repeated failure from repeating the request.
            detail = f"({len(calls)}) {new.decision}: {new.detail}"
            broken, fixed = (
                [(p.before.run_id, p.after.run_id) for p in gated.pairs if p.change in changes]
                for changes in (("broken", "lost"), ("fixed",))
            )
            reason = new.reason or "" if source else exchange.replies[-1].text
            self._attempts[name] = Attempt(source or "", reason, detail, broken, fixed)
        kept = new if new.decision == "accepted" or old.decision != "accepted" else old
        self.revisions[name] = replace(kept, call_ids=calls)


def _with_advice(revision: Revision, report: Report) -> Revision:
    """A rewrite may rightly mend a use of a changed tool that no run has reached since."""
    unmet = [f.tool for f in report.findings if f.kind == "tool_changed" and f.tool and not f.runs]
    if not (unmet and revision.detail.startswith(FIXES_NONE)):
        return revision
    advice = f"no seen run is known to have met the change in {some(unmet)}: add one that does"
    return replace(revision, detail=f"{revision.detail}; {advice}")
