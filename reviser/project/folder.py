"""Loading a whole project folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from reviser.errors import InputError, Problem
from reviser.project.settings import Config
from reviser.reading import read_text
from reviser.records import Plan, Variant


@dataclass(frozen=True)
class Project:
    root: Path
    config: Config
    plans: dict[str, Plan]
    context: str = ""

    def select(self, patterns: Sequence[str] | None = None) -> list[Plan]:
        """The plans that match any name or glob; all of them for None."""
        return [self.plans[name] for name in match(list(self.plans), patterns)]


def match(names: Sequence[str], patterns: Sequence[str] | None) -> list[str]:
    """The names that fit any pattern. A pattern that fits nothing is an error."""
    chosen = set(names) if patterns is None else set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns or ():
        found = [pattern] if pattern in names else [n for n in names if fnmatchcase(n, pattern)]
        if not found:
            near = get_close_matches(pattern, names, n=1)
            hint = f"; did you mean {near[0]}?" if near else ""
            raise InputError(f"no plan matches {pattern!r}{hint}")
        chosen.update(found)
    return [name for name in names if name in chosen]


def load_project(root: Path) -> Project:
    project, problems = survey(root)
    if problems:
        raise InputError(*problems)
    return project


def survey(root: Path) -> tuple[Project, list[Problem]]:
    """As much of a project as can be read, and every problem met on the way."""
    from reviser.project.config import FILE, read_config

    problems: list[Problem] = []
    config, context = Config(), ""
    try:
        config = read_config(root)
        context = read_text(root / config.context, config.context) if config.context else ""
    except InputError as error:
        if not (root / FILE).exists():
            raise
        problems += error.problems
    plan_file = config.engine.plan_file if config.engine else "plan.py"
    root = root.resolve()
    plans = {}
    for folder in sorted((root / "plans").glob("*/")):
        if folder.name.startswith((".", "__")):
            continue
        plans[folder.name] = _read_plan(folder, plan_file, problems)
    return Project(root, config, plans, context.strip()), problems


def _read_plan(folder: Path, plan_file: str, problems: list[Problem]) -> Plan:
    """A folder without its plan file is a plan yet to be drafted: its source is empty."""
    from reviser.project.variants import read_variants

    def text(file: str) -> str:
        try:
            return read_text(folder / file, f"plans/{folder.name}/{file}")
        except InputError as error:
            problems.extend(error.problems)
            return ""

    variants: list[Variant] = []
    if (path := folder / "variants.jsonl").exists():
        try:
            variants, faults = read_variants(path, f"plans/{folder.name}/{path.name}")
        except InputError as error:
            faults = error.problems
        problems.extend(faults)
    return Plan(
        name=folder.name,
        path=folder / plan_file,
        source=text(plan_file) if (folder / plan_file).exists() else "",
        task=text("task.md").strip(),
        variants=tuple(variants),
        preconditions=text("preconditions.py") if (folder / "preconditions.py").exists() else None,
    )
