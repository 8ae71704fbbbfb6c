"""`check`: every problem of a project at once, with nothing run and nothing stored."""

from dataclasses import dataclass, field
from pathlib import Path

from reviser.errors import InputError, Problem
from reviser.execution import validation
from reviser.execution.jobs import Setup
from reviser.execution.pool import LocalPool
from reviser.project import survey
from reviser.records import Catalogue, Plan


@dataclass
class Checked:
    plans: int = 0
    variants: int = 0
    tools: int = 0
    problems: list[Problem] = field(default_factory=list)


def check(root: Path) -> Checked:
    project, problems = survey(root)
    setup = Setup(project.root, project.config)
    catalogue = None
    if not any(problem.file == "reviser.toml" for problem in problems):
        pool = LocalPool(setup, size=1)
        try:
            catalogue = pool.describe()[0]
        except InputError as error:
            problems += error.problems
        finally:
            pool.close()
    for plan in project.plans.values():
        faults = validation.fatal_faults(setup, plan.source)
        if catalogue is not None:
            faults += validation.unknown_tools(setup, plan.source, catalogue)
            faults += validation.unknown_arguments(setup, plan.source, catalogue)
            problems += _unknown_in_variants(plan, catalogue) if catalogue else []
        problems += [Problem(cause, plan.file, line) for line, cause in faults]
    problems.sort(key=lambda p: (p.file != "reviser.toml", p.file or "", p.line or 0))
    variants = sum(len(plan.variants) for plan in project.plans.values())
    return Checked(len(project.plans), variants, len(catalogue or ()), problems)


def _unknown_in_variants(plan: Plan, catalogue: Catalogue) -> list[Problem]:
    return [
        Problem(
            f"`expect.{key}` names the unknown tool {tool}{validation.suggest(tool, catalogue)}",
            f"plans/{plan.name}/variants.jsonl",
            variant.line,
        )
        for variant in plan.variants
        for key in ("effects", "calls")
        for tool in dict.fromkeys(call["tool"] for call in variant.expect.get(key, ()))
        if tool not in catalogue
    ]
