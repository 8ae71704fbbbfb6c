"""Running two versions of each plan on the same variants, so that only the versions differ."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from reviser.execution.executor import Executor
from reviser.execution.jobs import Job
from reviser.judging.changes import classify
from reviser.records import Plan, Variant, digest
from reviser.records.pairs import Pair, Verdict

CONFIRMATIONS = 2
"""How often both versions run again before a flip on live tools is believed."""


class Trial(NamedTuple):
    """Two sources of a plan, and the variants to run both on."""

    plan: Plan
    before: str
    after: str
    variants: Sequence[Variant]


def run_pairs(executor: Executor, trials: Sequence[Trial], label: str) -> list[Pair]:
    """A pair for each variant of each trial. No plan may have two trials."""
    old = [Job.of(t.plan, variant, t.before) for t in trials for variant in t.variants]
    new = [Job.of(t.plan, variant, t.after) for t in trials for variant in t.variants]
    before = executor.verdicts(old, label)
    new = [replace(job, now=verdict.clock) for job, verdict in zip(new, before, strict=True)]
    pairs = [
        Pair(job.plan, job.variant.id, job.variant.split, one, other)
        for job, one, other in zip(old, before, executor.verdicts(new, label), strict=True)
    ]
    by_plan = defaultdict(list)
    for pair in _confirmed(executor, pairs, old, new):
        by_plan[pair.plan].append(pair)
    return [
        pair
        for plan, before_source, after_source, variants in trials
        for pair in classify(
            by_plan[plan.name],
            {id: right for v in variants for id, right in v.label.get("answers", {}).items()},
            before_source,
            after_source,
            executor.config.scoring.gate == "careful",
        )
    ]


def _confirmed(executor: Executor, pairs: list[Pair], old: list[Job], new: list[Job]) -> list[Pair]:
    """Live tools change by themselves, so a flip must recur when both versions run together.

    Where that would repeat a live write, the two runs must at least have met the same world.
    """
    pairs, again = list(pairs), []
    for at, pair in enumerate(pairs):
        first, second = pair.before.footprint, pair.after.footprint
        if not (first and second and _flipped(pair)):
            continue
        if first.repeatable and second.repeatable:
            again.append(at)
        elif pair.change == "fixed" and (cause := _other_world(pair)):
            pairs[at] = replace(pair, set_aside=cause)
    reruns: dict[int, list[Pair]] = defaultdict(list)
    for repeat in range(CONFIRMATIONS if again else 0):
        jobs = [
            replace(job, repeat=repeat, now=pairs[at].after.clock, confirms=both)
            for at in again
            for both in [digest(old[at].version, new[at].version)]
            for job in (old[at], new[at])
        ]
        found = iter(executor.verdicts(jobs, "Confirming"))
        for at in again:
            reruns[at].append(replace(pairs[at], before=next(found), after=next(found)))
    for at, some in reruns.items():
        pairs[at] = _settled(pairs[at], some)
    return pairs


def _settled(pair: Pair, reruns: list[Pair]) -> Pair:
    """A gain must recur every time. Anything else is dismissed only if it never recurs."""
    level = [one for one in reruns if _measured(one.before, one.after) and not _flipped(one)]
    if pair.change != "fixed":
        return level[0] if len(level) == len(reruns) else pair
    if all(one.change == "fixed" for one in reruns):
        return pair
    return level[0] if level else replace(pair, set_aside="the gain did not recur on another try")


def _measured(*sides: Verdict) -> bool:
    return all(side.outcome != "unmeasurable" for side in sides)


def _flipped(pair: Pair) -> bool:
    before, after = pair.before, pair.after
    differs = (before.good, before.behaviour) != (after.good, after.behaviour)
    return _measured(before, after) and differs


def _other_world(pair: Pair) -> str | None:
    """Why the two runs cannot be said to have met the same tools, if they cannot."""
    old, new = pair.before.footprint, pair.after.footprint
    if not (old and new):
        return None
    for call in old.answers.keys() & new.answers.keys():
        answers = {old.answers[call], new.answers[call]}
        if len(answers) > 1 and ("failed" in answers or "" not in answers):
            return "a live tool answered the same call differently in the two runs"
    if old.outage and old.outage not in new.answers:
        return "the old version met a passing error, which the new one was not put to"
    return None
