"""Probes: a plan's good runs again, disturbed by an error that other plans met or a changed tool.

They can justify a revision and pass it through the gate. They never count as accuracy.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from reviser.execution.jobs import Job
from reviser.execution.pairing import Trial
from reviser.execution.session import Fault
from reviser.execution.workspace import Workspace
from reviser.judging.changes import Contrast
from reviser.records import Plan
from reviser.records.pairs import Pair
from reviser.store import evidence


def exposures(workspace: Workspace, plans: Sequence[Plan]) -> dict[str, list[Job]]:
    """The probes of each plan that fails any of them."""
    if not plans or not workspace.engine.mediated:
        return {}
    found = evidence.exposures(workspace.store, plans)
    cases = {(plan.name, v.id): (plan, v) for plan in plans for v in plan.seen}
    jobs = [
        Job.of(*case, fault=Fault(row["tool"], row["error"]))
        for row in found
        if (case := cases.get((row["plan"], row["variant"])))
    ]
    verdicts = workspace.executor.verdicts(jobs, "Probing")
    failed = {job.plan for job, v in zip(jobs, verdicts, strict=True) if v.outcome == "fail"}
    probes = defaultdict(list)
    for job in jobs:
        if job.plan in failed:
            probes[job.plan].append(job)
    return dict(probes)


def probe_pairs(workspace: Workspace, jobs: Sequence[Job], sources: dict[str, str]) -> list[Pair]:
    """Each probe under the old version and under its plan's new source."""
    before = workspace.executor.verdicts(jobs, "Probing")
    after = workspace.executor.verdicts(
        [replace(j, source=sources[j.plan]) for j in jobs], "Probing"
    )
    plain = workspace.executor.verdicts([replace(job, fault=None) for job in jobs], "Probing")
    pairs = []
    for job, old, new, undisturbed in zip(jobs, before, after, plain, strict=True):
        # Surviving an error means doing what an undisturbed run does, as far as nothing else says.
        covered = new.footprint and new.footprint.covers_writes
        if new.good and not covered and new.behaviour != undisturbed.behaviour:
            new = replace(new, outcome="fail")
        pairs.append(Pair(job.plan, job.variant.id, "seen", old, new))
    return pairs


def restored_runs(
    workspace: Workspace, trials: Sequence[Trial], pairs: Mapping[str, Sequence[Pair]]
) -> Counter[str]:
    """By plan, the runs from before a change that only the rewrite still repeats on today's tools.

    The data may have moved on since, so a plan counts none unless every run in which the two
    versions differ is such a run. One that gets there by swallowing an error is not.
    """
    cases = [
        (pair.before, replace(Job.of(plan, variant, before), updated=True), after)
        for plan, before, after, variants in trials
        for variant, pair in zip(variants, pairs[plan.name], strict=True)
        if pair.before.outdated and pair.before.good and workspace.engine.mediated
    ]
    olds = workspace.executor.verdicts([job for _, job, _ in cases], "Probing")
    news = workspace.executor.verdicts([replace(j, source=s) for _, j, s in cases], "Probing")
    counts: Counter[str] = Counter()
    doubted = set()
    for (then, job, _), old, new in zip(cases, olds, news, strict=True):
        if old.outcome == "unmeasurable" or old.conduct == new.conduct:
            continue
        counts[job.plan] += 1
        contrast = Contrast.of(Pair(job.plan, job.variant.id, "seen", then, new))
        if new.conduct != then.conduct or not contrast or contrast.swallowed:
            doubted.add(job.plan)
    return Counter({plan: count for plan, count in counts.items() if plan not in doubted})
