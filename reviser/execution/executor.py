"""Making sure that runs exist: reuse what the store has, execute and store the rest."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property

from reviser.execution.dependencies import Files, merge
from reviser.execution.environment import Environment, new_environment, stored_environment
from reviser.execution.jobs import Job, Setup
from reviser.execution.pool import Pool, Result
from reviser.progress import progress
from reviser.records import Catalogue, Json, dumps, input_key, utc_now, version_of
from reviser.records.pairs import Verdict, majority
from reviser.store import AMONG, Connection, Store, insert

_FLUSH_SECONDS = 2.0
_VERDICT = "run_id, status, outcome, labelled, behaviour, scores, error"


class Executor:
    def __init__(self, setup: Setup, store: Store, pool: Pool, fresh: bool = False) -> None:
        """With `fresh`, runs stored by earlier commands are not reused."""
        self._setup, self._store, self._pool, self._fresh = setup, store, pool, fresh
        self._known: dict[str, Verdict] = {}
        self.executed = 0

    @cached_property
    def environment(self) -> Environment:
        stored = None if self._fresh else stored_environment(self._store, self._setup)
        return stored or new_environment(self._store, self._setup, *self._pool.describe())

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
        found = self._store.query(
            f"""SELECT slot, variant_key, {_VERDICT} FROM _runs
            WHERE environment = ? AND NOT superseded AND slot {AMONG}""",
            [self.environment.id, dumps([slot for some in slots for slot in some])],
        )
        known = {(row["slot"], row["variant_key"]): _verdict(row) for row in found}
        repeats = [
            [known[key] for slot in some if (key := (slot, job.variant.key)) in known]
            for job, some in zip(jobs, slots, strict=True)
        ]
        return [majority(some) if some else None for some in repeats]

    def ensure(self, jobs: Sequence[Job], label: str) -> list[Verdict]:
        missing = {job.key: job for job in jobs if job.key not in self._known}
        if missing and not self._fresh:
            self._recall(list(missing))
        todo = [job for key, job in missing.items() if key not in self._known]
        if todo:
            self._execute(todo, label)
        return [self._known[job.key] for job in jobs]

    def _recall(self, keys: list[str]) -> None:
        found = self._store.query(
            f"""SELECT key, {_VERDICT} FROM _runs
            WHERE environment = ? AND NOT superseded AND NOT transient AND key {AMONG}""",
            [self.environment.id, dumps(keys)],
        )
        self._known |= {row["key"]: _verdict(row) for row in found}

    def _execute(self, jobs: list[Job], label: str) -> None:
        self._pool.start(len(jobs))
        environment = self.environment
        done: list[Result] = []
        due = time.monotonic() + _FLUSH_SECONDS
        with progress(label, len(jobs)) as advance:
            try:
                for result in self._pool.run(jobs):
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

    def _keep(self, results: list[Result], environment: Environment) -> None:
        if not results:
            return
        files: Files = {}
        runs: list[dict[str, Json]] = []
        calls = []
        with self._store.write() as con:
            earlier = _supersede(con, [job.slot for job, _, _ in results])
            for job, run, news in results:
                run_id = f"{job.slot[:12]}-{earlier[job.slot] + 1}"
                runs.append(
                    _row(job, environment.id) | vars(run) | {"run_id": run_id, "calls": None}
                )
                calls += [
                    vars(c) | {"run_id": run_id, "seq": n} for n, c in enumerate(run.calls, 1)
                ]
                files = merge(files, news) if news else files
            insert(con, "_runs", runs)
            insert(con, "_calls", calls)
            environment.learn(con, files)
        self._known |= {row["key"]: _verdict(row) for row in runs}
        self.executed += len(runs)


def _supersede(con: Connection, slots: list[str]) -> Counter[str]:
    """Retire the runs in these slots, and count those that stay as history.

    A transient failure was never a result, so it goes altogether.
    """
    chosen = [dumps(slots)]
    if not con.execute(f"SELECT 1 FROM _runs WHERE slot {AMONG} LIMIT 1", chosen).fetchone():
        return Counter()
    failures = f"FROM _runs WHERE transient AND slot {AMONG}"
    con.execute(f"DELETE FROM _calls WHERE run_id IN (SELECT run_id {failures})", chosen)
    con.execute(f"DELETE {failures}", chosen)
    con.execute(f"UPDATE _runs SET superseded = true WHERE slot {AMONG}", chosen)
    kept = con.execute(f"SELECT slot FROM _runs WHERE slot {AMONG}", chosen).fetchall()
    return Counter(slot for (slot,) in kept)


def _row(job: Job, environment: int) -> dict[str, Json]:
    variant = job.variant
    return {
        "plan": job.plan,
        "version": None if job.mode == "stepwise" else job.version,
        "variant": variant.id,
        "split": variant.split,
        "origin": "probe" if job.fault else "run",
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
        "environment": environment,
        "superseded": False,
    }


def _verdict(row: dict[str, Json]) -> Verdict:
    effects = None if row["outcome"] != "unknown" else row["behaviour"]
    orchestration = (row["scores"] or {}).get("orchestration")
    return Verdict(
        row["run_id"],
        row["status"],
        row["outcome"],
        row["labelled"],
        effects,
        orchestration,
        row["error"],
    )
