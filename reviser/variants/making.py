"""`variants`: ingested runs as variants that replay them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from reviser.errors import InputError, Problem
from reviser.execution.tools.index import ToolIndex
from reviser.execution.tools.sources import static_index
from reviser.project import Project, load_project
from reviser.project.history import is_shallow
from reviser.store import Store, environments
from reviser.store.variants import any_without_version, change_input_keys, run_counts
from reviser.support.progress import progress
from reviser.support.words import some
from reviser.variants.file import VariantsFile
from reviser.variants.rolling import PlanVariants, Roller

_some = partial(some, most=10)
_SHALLOW = (
    "This is a shallow clone, so traces that state no version count against the current one, "
    "however old they are. Fetch the whole history before the first reviser command."
)


@dataclass(frozen=True)
class MadeVariants:
    """What `variants` did, in all and for each plan."""

    made: int
    updated: int
    skipped: int
    plans: list[PlanVariants]
    unclassified: list[str]
    """These recorded tools are known neither to read nor to write."""
    notes: list[str]
    """These say what would keep a revision from being measured, or let a real tool be called."""
    displaced: int = 0


def make_variants(
    root: Path, names: Sequence[str] | None = None, limit: int | None = None, dry_run: bool = False
) -> MadeVariants:
    """Give each plan up to `limit` variants from its ingested runs, and refresh earlier ones."""
    if not (root / "reviser.toml").is_file():
        load_project(root)  # which says how to start one
    store = Store(root.resolve())
    if not store.path.exists():
        raise _nothing_ingested()
    with store.turn():
        project = load_project(root)
        if not (counts := run_counts(store)):
            raise _nothing_ingested()
        index, scrubs = _index(project, store), project.config.privacy.secrets
        rollers = [
            Roller(VariantsFile(plan), counts.get(plan.name, 0), index, scrubs)
            for plan in project.select(names)
            if names or plan.name in counts
        ]
        # Writers wait for our turn in any case, so one connection can serve every plan.
        with progress("Making variants", len(rollers)) as advance, store.read() as con:
            for roller in rollers:
                roller.roll(con, limit)
                advance(1)
        if not dry_run:
            for roller in rollers:
                roller.file.save()
            keys = [(r.result.plan, *pair) for r in rollers for pair in r.scrubbed_keys.items()]
            change_input_keys(store, keys)
    results = [roller.result for roller in rollers]
    for name, runs in {} if names else counts.items():
        if name not in project.plans:
            results.append(PlanVariants(name, runs, skipped={"of a plan with no folder": runs}))
    tools = {tool for roller in rollers for tool in roller.tools}
    unclassified = sorted(tool for tool in tools if _unclassified(tool, index))
    notes = list(_notes(project, results, unclassified))
    if is_shallow(root) and any_without_version(store):
        notes.append(_SHALLOW)
    return MadeVariants(
        made=sum(result.made for result in results),
        updated=sum(result.updated for result in results),
        skipped=sum(sum(result.skipped.values()) for result in results),
        plans=results,
        unclassified=unclassified,
        notes=notes,
        displaced=sum(result.displaced for result in results),
    )


def _index(project: Project, store: Store) -> ToolIndex:
    """Tell reads from writes by files and by the last run's catalogue, and so start no tool."""
    last = environments.latest(store, "_environments")
    declared = static_index(project.root, project.config).declared
    return ToolIndex(project.config.tools, (last.catalogue if last else {}) | declared)


def _unclassified(tool: str, index: ToolIndex) -> bool:
    """A trace's billing_get or mcp__billing__get will be taken for a known billing.get."""
    flat, tools = re.sub(r"[\W_]+", "_", tool).removeprefix("mcp_"), index.settings
    globs = [g for g in (*tools.reads, *tools.writes) if tools.python or tools.mcp or "*" not in g]
    respelt = "." not in tool and any(fnmatchcase(flat, glob.replace(".", "_")) for glob in globs)
    kinds = {index.kind(tool), index.kind(index.name(tool))}
    return kinds == {"unclassified"} and not respelt


def _notes(project: Project, results: list[PlanVariants], unclassified: list[str]) -> Iterator[str]:
    config = project.config
    if unclassified:
        yield (
            f"Neither `tools.reads` nor `tools.writes` in reviser.toml names {_some(unclassified)}."
            " Such a tool counts as a write, and a call that was not recorded is unmeasurable."
        )
    if names := [result.plan for result in results if result.plan not in project.plans]:
        yield (
            f"plans/ has no folder for {_some(names)}. Add task.md and the plan under that name, "
            "or name the runs with `reviser ingest --replace --plan-from KEY`."
        )
    if names := [result.plan for result in results if result.inputless]:
        yield (
            f"No trace of {_some(names)} has an input, so no variant is unseen. "
            "A plan that reads its inputs will crash on them."
        )
    if names := [r.plan for r in results if r.unfixable and not config.scoring.scorer_of(r.plan)]:
        yield (
            f"Runs of {_some(names)} are labelled wrong, but nothing says what is right, so no fix "
            "of them can be measured. Give their variants an `expect`, or the plan a scorer."
        )
    if names := [result.plan for result in results if result.full]:
        yield (
            f"Labelled, answered and edited variants of {_some(names)} fill the limit, so no other "
            "run can have one. Raise --limit, or delete some of them."
        )
    real = config.tools.python or config.tools.mcp or config.tools.http
    live = [p.name for p in project.plans.values() if any(v.recording is None for v in p.variants)]
    if live and config.tools.live is True and real:
        yield (
            f"Variants of {_some(live)} have no recording, and will call the real tools. "
            "`live = false` under [tools] prevents that."
        )


def _nothing_ingested() -> InputError:
    return InputError(Problem("no traces have been ingested; start with `reviser ingest PATH`"))
