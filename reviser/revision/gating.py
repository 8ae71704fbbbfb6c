"""Putting rewrites to the gate: run both versions on the seen variants, and on the probes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from reviser.execution.pairing import Trial, run_pairs
from reviser.execution.workspace import Workspace
from reviser.records import Plan
from reviser.records.pairs import Pair
from reviser.records.revision import Revision
from reviser.revision import gate
from reviser.revision.probes import exposures, probe_pairs, restored_runs

_NO_EVIDENCE = ("same", "unmeasurable")


class Candidate(NamedTuple):
    plan: Plan
    """It holds the source that the rewrite is to replace."""
    source: str
    revision: Revision


class Gated(NamedTuple):
    revision: Revision
    pairs: list[Pair]


def put_to_gate(workspace: Workspace, candidates: Sequence[Candidate]) -> dict[str, Gated]:
    """Each plan's revision with the gate's decision, and the pairs that it rests on."""
    trials = [Trial(plan, plan.source, source, plan.seen) for plan, source, _ in candidates]
    pairs, probes = defaultdict(list), defaultdict(list)
    for pair in run_pairs(workspace.executor, trials, "Gating"):
        pairs[pair.plan].append(pair)
    sources = {plan.name: source for plan, source, _ in candidates}
    sound = [
        c.plan for c in candidates if all(p.before.outcome != "fail" for p in pairs[c.plan.name])
    ]
    jobs = [job for some in exposures(workspace, sound).values() for job in some]
    for pair in probe_pairs(workspace, jobs, sources):
        probes[pair.plan].append(pair)
    idle = [t for t in trials if all(p.change in _NO_EVIDENCE for p in pairs[t.plan.name])]
    restored = restored_runs(workspace, idle, pairs)
    net, gated = workspace.project.config.scoring.gate == "net", {}
    for plan, _, revision in candidates:
        ruling = gate.decide(pairs[plan.name], probes[plan.name], net, restored[plan.name])
        gated[plan.name] = Gated(replace(revision, **ruling._asdict()), pairs[plan.name])
    return gated
