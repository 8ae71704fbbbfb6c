"""Making sure that runs exist: reuse what the store has, execute and store the rest."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property

from reviser.execution.environment import Environment, current_environment
from reviser.execution.jobs import Job, Setup, Stored
from reviser.execution.lending import Lender
from reviser.execution.live_reads import LiveReads
from reviser.execution.tools.base import is_inferred
from reviser.execution.tools.index import ToolIndex
from reviser.execution.workers.dependencies import Files, merge
from reviser.execution.workers.pool import Pool, Result
from reviser.project.settings import Config
from reviser.records import Call, Catalogue, Json, Plan, Run, input_key, utc_now, version_of
from reviser.records.documents import ToolCall
from reviser.records.pairs import Verdict, majority
from reviser.store import Store, runs
from reviser.support.progress import progress
from reviser.support.secrets import scrub

_FLUSH_SECONDS = 2.0


class Executor:
    def __init__(
        self,
        setup: Setup,
        store: Store,
        pool: Pool,
        fresh: bool = False,
        plans: Iterable[Plan] = (),
    ) -> None:
        """With `fresh`, nothing that earlier commands stored is reused.

        The seen recordings of `plans` may lend answers to replays.
        """
        self._setup, self._store, self._pool, self._fresh = setup, store, pool, fresh
        self._plans, self._began = list(plans), utc_now()
        self._known: dict[str, Verdict] = {}
        self._files: Files = {}
        """What workers have read since the store last heard of it."""
        self.executed = 0

    @cached_property
    def environment(self) -> Environment:
        return current_environment(self._store, self._setup, self._pool.describe, self._fresh)

    @cached_property
    def _lender(self) -> Lender:
        declared = {name: tool for name, tool in self.catalogue.items() if not is_inferred(tool)}
        return Lender(self._store, ToolIndex(self._setup.config.tools, declared), self._plans)

    @cached_property
    def _live(self) -> LiveReads:
        """New traces may show a newer world, so they put an end to the answers from before."""
        since = self._began if self._fresh else self._lender.last_ingest
        cap = self._setup.config.tools.live_reads
        return LiveReads(self._store, self._run, self.environment.id, cap, since)

    @property
    def config(self) -> Config:
        return self._setup.config

    @property
    def catalogue(self) -> Catalogue:
        return self.environment.catalogue

    @property
    def run_ids(self) -> list[str]:
        """Every run that it has made or reused, repeats included."""
        return [verdict.run_id for verdict in self._known.values()]

    def verdicts(self, jobs: Sequence[Job], label: str = "Running") -> list[Verdict]:
        """A verdict for each job, in order. With `repeats` set, the majority's."""
        count = self._setup.config.repeats
        if count == 1:
            return self.ensure(jobs, label)
        repeated = [
            replace(job, repeat=job.repeat * count + n) for job in jobs for n in range(count)
        ]
        found = self.ensure(repeated, label)
        return [majority(found[at : at + count]) for at in range(0, len(found), count)]

    def latest(self, jobs: Sequence[Job]) -> list[Verdict | None]:
        """The stored verdict in each job's slot, whichever model steered it. Nothing is run."""
        count = self._setup.config.repeats
        slots = [[replace(job, repeat=n).slot for n in range(count)] for job in jobs]
        wanted = [slot for some in slots for slot in some]
        found = runs.by_slot(self._store, self.environment.id, wanted)
        known = {(kept.slot, kept.variant_key): kept.verdict for kept in found}
        repeats = [
            [known[key] for slot in some if (key := (slot, job.variant.key)) in known]
            for job, some in zip(jobs, slots, strict=True)
        ]
        return [majority(some) if some else None for some in repeats]

    def ensure(self, jobs: Sequence[Job], label: str) -> list[Verdict]:
        jobs = [
            replace(job, drifts=self._lender.drifts_since(job.variant))
            if job.variant.recording
            else job
            for job in jobs
        ]
        missing = {job.key: job for job in jobs if job.key not in self._known}
        if missing and not self._fresh:
            missing = self._recall(missing)
        if missing:
            self._execute(list(missing.values()), label)
        return [self._known[job.key] for job in jobs]

    def _recall(self, jobs: dict[str, Job]) -> dict[str, Job]:
        """Take the verdicts that still hold. What is left is to be run, or only judged again."""
        left, stale = dict(jobs), {}
        for kept in runs.by_key(self._store, self.environment.id, list(jobs)):
            if kept.lenders and kept.lenders != self._lender.state:
                continue
            basis = jobs[kept.key].variant.key, self.environment.scoring.id
            if (kept.variant_key, kept.judge) == basis and not kept.provisional:
                self._known[kept.key] = kept.verdict
                del left[kept.key]
            else:
                stale[kept.verdict.run_id] = kept.key
        for run_id, loaded in runs.load(self._store, list(stale)).items() if stale else ():
            left[stale[run_id]] = replace(jobs[stale[run_id]], stored=Stored(run_id, *loaded))
        return left

    def _execute(self, jobs: list[Job], label: str) -> None:
        self._pool.start(len(jobs))
        environment = self.environment
        done: list[Result] = []
        due = time.monotonic() + _FLUSH_SECONDS
        with progress(label, len(jobs)) as advance:
            try:
                for result in self._finished(jobs):
                    done.append(result)
                    advance(1)
                    if time.monotonic() > due:
                        batch, done = done, []
                        start = time.monotonic()
                        self._keep(batch, environment)
                        # However slow the store gets, it stays free for readers most of the time.
                        due = time.monotonic() + max(_FLUSH_SECONDS, 5 * (time.monotonic() - start))
            finally:
                self._keep(done, environment)

    def _run(self, jobs: Sequence[Job]) -> Iterator[Result]:
        for result in self._pool.run(jobs):
            if result.files:
                self._files = merge(self._files, result.files)
            yield result

    def _finished(self, jobs: list[Job]) -> Iterator[Result]:
        """A replay that stops at a read is run again with an answer to it, while there is one."""
        while jobs:
            stopped = []
            for result in self._run(jobs):
                if result.run.missing and not result.job.stored:
                    stopped.append((result, result.run.missing))
                else:
                    yield result
            jobs = []
            for (result, _), answer in zip(stopped, self._answers(stopped), strict=True):
                if isinstance(answer, Call):
                    # Recordings have stand-ins for their secrets, and so must what joins them.
                    answer = replace(answer, result=scrub(answer.result))
                    jobs.append(replace(result.job, lent=(*result.job.lent, answer)))
                    continue
                if answer:
                    result.run.error, result.run.transient = f"{result.run.error}; {answer}", True
                yield result

    def _answers(self, stopped: list[tuple[Result, ToolCall]]) -> list[Call | str | None]:
        if not stopped:
            return []
        wanted = [
            (self._lender.after_drifts(job.variant) if job.updated else job.variant, read)
            for (job, *_), read in stopped
        ]
        answers: list[Call | str | None] = [*self._lender.lend(wanted)]
        if self._setup.config.tools.live == "reads":
            # Today's answer would not fit a recording from before a drift.
            left = [n for n, (r, _) in enumerate(stopped) if not answers[n] and not r.run.outdated]
            live = self._live.answer([(stopped[n][0].job, stopped[n][1]) for n in left])
            for n, answer in zip(left, live, strict=True):
                answers[n] = answer
        return answers

    def _keep(self, results: list[Result], environment: Environment) -> None:
        if not results:
            return
        new, judged, keyed = [], [], {}
        for job, run, judgement, _ in results:
            keyed[job.key] = row = runs.row_of(run, judgement) | _row(job, environment)
            if _drew_on_others(job, run):
                row["lenders"] = self._lender.state
            if not job.stored:
                new.append((row, run.calls))
                continue
            row["run_id"] = job.stored.run_id
            # If no world could be made to judge it in, the stored run waits as it is.
            if not run.transient:
                judged.append(row)
        with self._store.write() as con:
            runs.add(con, new)
            runs.rejudge(con, judged)
            environment.learn(con, self._files)
        self._files = {}
        self._known |= {key: runs.verdict_of(row) for key, row in keyed.items()}
        self.executed += len(new)


def _drew_on_others(job: Job, run: Run) -> bool:
    """Whether other recordings gave a replay an answer or a tool, or might have."""
    lent = any(call.answered_by not in (None, "recording") for call in run.calls)
    return lent or (run.replayed and (bool(run.halt) or "getattr" in job.source))


def _row(job: Job, environment: Environment) -> dict[str, Json]:
    variant = job.variant
    return {
        "plan": job.plan,
        "version": None if job.mode == "stepwise" else job.version,
        "variant": variant.id,
        "split": variant.split,
        "origin": "probe" if job.fault or job.updated else "confirm" if job.confirms else "run",
        "mode": job.mode,
        "preconditions": job.preconditions and version_of(job.preconditions),
        "replayed": variant.recording is not None,
        "repeat": job.repeat,
        "fault": job.fault and asdict(job.fault),
        "input": variant.input,
        "input_key": input_key(variant.input),
        "expected": variant.expect or None,
        "stored_at": utc_now(),
        "key": job.key,
        "slot": job.slot,
        "variant_key": variant.key,
        "environment": environment.id,
        "judge": environment.scoring.id,
        "superseded": False,
    }
