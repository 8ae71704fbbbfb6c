"""`check`: every problem of a project at once, with no tool called and no run stored."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from reviser.assumptions import Standing, standings
from reviser.errors import InputError, Problem
from reviser.execution import preconditions, validation
from reviser.execution.jobs import Job, Setup
from reviser.execution.pool import LocalPool
from reviser.execution.programs import resolved
from reviser.execution.runner import CHECK
from reviser.execution.tools.calls import Meanings
from reviser.execution.tools.inference import widened
from reviser.project import Project, survey
from reviser.records import Catalogue, Json, Plan, Variant, digest

_CONFIG = "reviser.toml"


@dataclass
class Checked:
    plans: int = 0
    variants: int = 0
    tools: int = 0
    problems: list[Problem] = field(default_factory=list)
    standings: list[Standing] = field(default_factory=list)


def check(root: Path) -> Checked:
    project, problems = survey(root)
    readable = not problems
    setup, plans = Setup(project.root, project.config), list(project.plans.values())
    configured = not any(problem.file == _CONFIG for problem in problems)
    catalogue = None
    if configured:
        try:
            with closing(LocalPool(setup, size=1)) as pool:
                meanings = Meanings(project.config.tools, pool.describe()[0])
                problems += _unworkable_worlds(project, pool)
            catalogue = widened(meanings, plans, python_plans=not project.config.engine)
            problems += _unworkable_expectations(project, meanings)
        except InputError as error:
            problems += error.problems
        problems += _engine_problems(project)
    for plan in plans:
        # Without the configuration, there is no telling which file an engine's plan is in.
        if configured or plan.source:
            problems += _plan_problems(setup, plan, catalogue)
        problems += preconditions.problems(setup, plan) if configured else []
    problems = list(dict.fromkeys(problems))
    problems.sort(key=lambda p: (p.file != _CONFIG, p.file or "", p.line or 0))
    variants = sum(len(plan.variants) for plan in plans)
    faulty = {problem.file for problem in problems}
    invalid = [plan.name for plan in plans if plan.file in faulty]
    known = standings(project, invalid, catalogue if readable else None)
    return Checked(len(plans), variants, len(catalogue or ()), problems, known)


def _plan_problems(setup: Setup, plan: Plan, catalogue: Catalogue | None) -> list[Problem]:
    try:
        faults = validation.fatal_faults(setup, plan.source)
    except InputError as error:
        return error.problems
    if catalogue is not None:
        faults += validation.unknown_tools(setup, plan.source, catalogue)
        faults += validation.unknown_arguments(setup, plan.source, catalogue)
    return [Problem(cause, plan.file, line) for line, cause in faults]


def _engine_problems(project: Project) -> Iterator[Problem]:
    if not (engine := project.config.engine):
        return
    program = resolved(engine.run)[0]
    if not shutil.which(program) and not shutil.which(project.root / program):
        yield Problem(f"`engine.run` names {program}, which is not a program here", _CONFIG)
    for plan in project.plans.values():
        recorded = [variant for variant in plan.variants if variant.recording is not None]
        if recorded and not engine.replays:
            cause = "has a recording; if the engine answers from it, set `engine.replays = true`"
            yield _at(plan, recorded[0], cause)


def _unworkable_worlds(project: Project, pool: LocalPool) -> Iterator[Problem]:
    """Make each different starting world once."""
    tools = project.config.tools
    if project.config.engine or not (tools.python and tools.live):
        return
    alike: dict[str, list[tuple[Plan, Variant]]] = defaultdict(list)
    for plan in project.plans.values():
        for variant in plan.variants:
            if variant.recording is None:
                alike[_world_key(variant)].append((plan, variant))
    jobs = [Job(plan.name, "", variant, mode=CHECK) for (plan, variant), *_ in alike.values()]
    for job, run, _ in pool.run(jobs):
        if run.error:
            (plan, variant), *rest = alike[_world_key(job.variant)]
            yield _at(plan, variant, run.error + f" (and {len(rest)} more alike)" * bool(rest))


def _world_key(variant: Variant) -> str:
    return digest(variant.state, "effects" in variant.expect)


def _unworkable_expectations(project: Project, meanings: Meanings) -> Iterator[Problem]:
    if project.config.engine or not meanings.declared:
        return
    for plan in project.plans.values():
        for variant in plan.variants:
            # A recording is the authority on its own calls, whatever the tools are like today.
            for key in ("effects", "calls") if variant.recording is None else ():
                for call in variant.expect.get(key, ()):
                    for cause in _call_faults(meanings.declared, call["tool"], call["args"]):
                        yield _at(plan, variant, f"`expect.{key}` {cause}")


def _call_faults(catalogue: Catalogue, tool: str, args: dict[str, Json]) -> Iterator[str]:
    if tool not in catalogue:
        yield f"names the unknown tool {tool}{validation.suggest(tool, catalogue)}"
        return
    schema = catalogue[tool].parameters
    known = schema.get("properties", {})
    for name in args:
        if name not in known and schema.get("additionalProperties") is False:
            yield f"gives {tool} the unknown argument {name}{validation.suggest(name, known)}"
    for name in schema.get("required", ()):
        if name not in args:
            yield f"calls {tool} without its argument {name}"


def _at(plan: Plan, variant: Variant, cause: str) -> Problem:
    return Problem(cause, f"plans/{plan.name}/variants.jsonl", variant.line)
