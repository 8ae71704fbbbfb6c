"""`Reviser`: a project folder, and all that the command line can do with it."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, TypedDict, Unpack

import polars as pl

from reviser import checking, comparison, demo, experiment, modes, running, training
from reviser.api import tables
from reviser.errors import Incomplete, InputError
from reviser.evidence import Report, build_reports
from reviser.frames import frame
from reviser.ingest import IngestOptions, labels, loading, variants
from reviser.ingest.writer import Ingested
from reviser.models import AskOptions, Estimate, Model
from reviser.records import Json, dumps
from reviser.records.plan import Split
from reviser.render.output import Output
from reviser.revision import Revised, ReviseOptions, Revision, release, revise
from reviser.revision.draft import draft
from reviser.revision.versions import HISTORY, Versions
from reviser.store import AMONG, Store, queries
from reviser.workspace import RunOptions, Workspace, open_project, open_store, open_workspace

Plans: TypeAlias = str | Sequence[str] | None
"""Names or globs; None is all plans, and an empty list is none."""
File: TypeAlias = str | PathLike[str]


class Asking(TypedDict, total=False):
    model: str | Model | None
    export: File | None
    replies: File | None
    dry_run: bool
    batch: bool
    wait: bool
    max_cost: float | None


class Revising(Asking, total=False):
    all: bool
    where: str | None
    worst: int | None
    strategy: str
    rounds: int
    fallback_model: str | Model | None


class Reviser:
    """It holds nothing open: each method reads the folder afresh, as a command does.

    Bad input raises `InputError`. `Incomplete` means that the same call will continue the work.
    """

    def __init__(
        self,
        root: File = ".",
        *,
        fresh: bool = False,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        self.root = Path(root).resolve()
        self._running = RunOptions(fresh, workers, scheduler)

    @classmethod
    def init(cls, root: File) -> Self:
        """Write the starter project there."""
        demo.init(Path(root))
        return cls(root)

    @classmethod
    def demo(cls, root: File) -> Self:
        """Copy the demo there, and revise it with its recorded replies."""
        from reviser.demo.tour import demo as tour

        tour(Path(root))
        return cls(root)

    def check(self) -> checking.Checked:
        """Every problem of the project, and each plan's assumptions and staleness."""
        return checking.check(self.root)

    def run(
        self,
        plans: Plans = None,
        *,
        split: Split | None = None,
        mode: Literal["stored", "hybrid", "stepwise"] = "stored",
        model: str | Model | None = None,
        max_steps: int = 30,
        max_cost: float | None = None,
    ) -> pl.DataFrame:
        """Run the variants. Returns their rows of the `runs` view."""
        if mode == "stored" and model:
            raise InputError('a stored plan calls no model: add mode="stepwise" or mode="hybrid"')
        with self._open() as workspace:
            if mode == "stored":
                ran = running.run(workspace, _names(plans), split)
            else:
                how = modes.ModeOptions(mode, model, max_steps, max_cost)
                ran = modes.run_mode(workspace, _names(plans), split, how, self._running)
                if ran.incomplete:
                    raise Incomplete("the model owes replies; the same call continues")
            sql = f"FROM runs WHERE run_id {AMONG} ORDER BY plan, variant"
            return queries.frame(workspace.store, sql, [dumps(ran.run_ids)])

    def ingest(self, *paths: File, **options: Any) -> Ingested:
        """Load traces. The options are the fields of `IngestOptions`, named as the flags are."""
        store = open_store(self.root, create=True)[0]
        return loading.ingest(store, [Path(path) for path in paths], IngestOptions(**options))

    def label(
        self,
        *paths: File,
        columns: dict[str, str] | None = None,
        pass_at: float | None = None,
        strict: bool = False,
    ) -> labels.Labelled:
        """Attach outcomes and feedback to ingested runs."""
        return labels.label(
            self._store(), [Path(path) for path in paths], columns or {}, pass_at, strict
        )

    def variants(
        self, plans: Plans = None, *, limit: int = 200, dry_run: bool = False
    ) -> variants.MadeVariants:
        """Make variants that replay ingested runs."""
        return variants.make_variants(self.root, _names(plans), limit, dry_run)

    def report(self, plans: Plans = None, *, output: File | None = None) -> list[Report]:
        """The reports, the most failing first. `output` is an .html, .md, .json or .txt file."""
        page, store = _page(output), self._store()
        reports = build_reports(store, _names(plans))
        if page:
            page.reports(store, reports, detailed=bool(plans))
        return reports

    def revise(self, plans: Plans = None, **options: Unpack[Revising]) -> pl.DataFrame:
        """Rewrite each plan that needs it. Returns the decisions, or a dry run's estimates."""
        how = _revise_options(options)
        with self._open() as workspace:
            return _outcome(revise(workspace, _names(plans), how), how.ask)

    def preview(self, plans: Plans = None, **options: Unpack[Revising]) -> pl.DataFrame:
        """The exact requests that `revise` would send next."""
        with self._open() as workspace:
            how = _revise_options({**options, "dry_run": True})
            waiting = revise(workspace, _names(plans), how).waiting
        columns = dict.fromkeys(("plan", "request_id", "system", "prompt"), str)
        return frame(columns, [vars(request) | {"request_id": request.id} for request in waiting])

    def compare(
        self,
        plans: Plans = None,
        *,
        before: str | None = None,
        after: str | None = None,
        output: File | None = None,
    ) -> comparison.Comparison:
        """Before against after. Its `by_plan()` and `by_variant()` are frames."""
        page = _page(output)
        with self._open() as workspace:
            compared = comparison.compare(workspace, _names(plans), before, after)
        if page:
            page.comparison(workspace.store, compared)
        return compared

    def noise(self, plans: Plans = None) -> comparison.Comparison:
        """Each plan against a second run of itself."""
        with self._open() as workspace:
            return comparison.noise(workspace, _names(plans))

    def improve(self, plans: Plans = None, **options: Unpack[Revising]) -> comparison.Comparison:
        """`revise`, then `compare`."""
        how = _revise_options(options)
        with self._open() as workspace:
            _outcome(revise(workspace, _names(plans), how), how.ask)
            return comparison.compare(workspace, _names(plans))

    def diff(
        self, plans: Plans = None, *, before: str | None = None, after: str | None = None
    ) -> pl.DataFrame:
        """Each changed plan's unified diff, with the decision, reason and flags."""
        store, project = open_project(self.root)
        versions = Versions(store)
        changes = [versions.change(plan, before, after) for plan in project.select(_names(plans))]
        return tables.changes([change for change in changes if change.before != change.after])

    def history(self, plans: Plans = None) -> pl.DataFrame:
        store, project = open_project(self.root)
        names = [plan.name for plan in project.select(_names(plans))]
        return queries.frame(store, HISTORY, [dumps(names)])

    def promote(self, plans: Plans = None, *, version: str | None = None) -> pl.DataFrame:
        with self._open() as workspace:
            return frame(release.Release, release.promote(workspace, _names(plans), version))

    def rollback(self, plans: Plans = None) -> pl.DataFrame:
        with self._open() as workspace:
            return frame(release.Release, release.rollback(workspace, _names(plans)))

    def sql(self, query: str, parameters: Sequence[object] | None = None) -> pl.DataFrame:
        """A read-only query. JSON columns arrive as text."""
        return queries.frame(self._store(), query, parameters)

    def audit(self, name: str) -> pl.DataFrame:
        return self.sql(queries.find_audit(name).sql)

    def export_parquet(self, folder: File) -> dict[str, int]:
        """Write each public view there. Returns their numbers of rows."""
        return queries.export_parquet(self._store(), Path(folder))

    def draft(
        self,
        plans: Plans = None,
        *,
        incremental: bool = False,
        max_steps: int = 20,
        **options: Unpack[Asking],
    ) -> pl.DataFrame:
        """Write first plans from their tasks; `promote` then saves them."""
        ask = _revise_options(options).ask
        with self._open() as workspace:
            return _outcome(draft(workspace, _names(plans), ask, incremental, max_steps), ask)

    def modes(self, plans: Plans = None) -> pl.DataFrame:
        """A row for each mode that has run, on the same variants."""
        with self._open() as workspace:
            return tables.modes(modes.compare_modes(workspace, _names(plans)))

    def experiment(
        self,
        plans: Plans = None,
        *,
        strategies: Sequence[str] = (),
        models: Sequence[str | Model] = (),
        search: int = 0,
        seed: int = 0,
        max_cost: float | None = None,
    ) -> pl.DataFrame:
        """A row for each strategy and model tried."""
        models = [models] if isinstance(models, str) else models
        named = _names(strategies) or ()
        options = experiment.ExperimentOptions(named, models, search, seed, max_cost)
        with self._open() as workspace:
            found = experiment.experiment(workspace, _names(plans), options)
        if found.incomplete:
            raise Incomplete("some arms lack replies; the same call continues")
        return tables.arms(found.arms)

    def sft(self, plans: Plans = None) -> list[dict[str, Json]]:
        """Rows of `messages`, from task to plan."""
        with self._open() as workspace:
            return training.sft(workspace, _names(plans))

    def preferences(self, plans: Plans = None) -> list[dict[str, Json]]:
        """Rows of `prompt`, `chosen` and `rejected`."""
        with self._open() as workspace:
            return training.preferences(workspace, _names(plans))

    def prompts(self, plans: Plans = None) -> list[dict[str, Json]]:
        """Rows of `prompt` and `plan`, to train on with `reward()`."""
        with self._open() as workspace:
            return training.prompts(workspace, _names(plans))

    def reward(self) -> training.Reward:
        """A reward function for TRL's GRPO trainer."""
        return training.Reward(self.root, self._running.workers)

    def _open(self) -> AbstractContextManager[Workspace]:
        return open_workspace(self.root, self._running)

    def _store(self) -> Store:
        return open_store(self.root)[0]


def _names(plans: Plans) -> Sequence[str] | None:
    return [plans] if isinstance(plans, str) else plans


def _page(file: File | None) -> Output | None:
    return Output.choose(None, False, Path(file)) if file else None


def _revise_options(options: Mapping[str, Any]) -> ReviseOptions:
    given = dict(options)
    given |= {name: Path(given[name]) for name in ("export", "replies") if given.get(name)}
    ask = {name: given.pop(name) for name in Asking.__annotations__ if name in given}
    return ReviseOptions(AskOptions(**ask), **given)


def _outcome(revised: Revised, ask: AskOptions) -> pl.DataFrame:
    if revised.incomplete:
        why = next((r.detail for r in revised.revisions if r.decision == "no_reply"), "no reply")
        raise Incomplete(f"{len(revised.waiting)} request(s) wait ({why}); the same call continues")
    return frame(Estimate, revised.estimates) if ask.dry_run else frame(Revision, revised.revisions)
