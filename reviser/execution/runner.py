"""One job from start to verdict: a fresh world, the plan, the judgement."""

import json
import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime
from functools import partial

from reviser.errors import InputError, Unmeasurable
from reviser.execution import preconditions, scoring
from reviser.execution.agent import Ask, Guarded, no_model, steer
from reviser.execution.differences import Leeway, equal
from reviser.execution.jobs import Job, Setup
from reviser.execution.python.sandbox import Sandbox
from reviser.execution.scorer import Scorer, apply_scorer, load_scorer
from reviser.execution.session import OverLimit, Session, describe, time_limit
from reviser.execution.tools import Unrecorded, World
from reviser.execution.tools.calls import Writes
from reviser.execution.tools.sources import Toolbox, improvised
from reviser.records import Json, Run, Variant, digest, dumps, utc_now

CHECK = "check"
"""The mode of a job that only makes the variant's world."""


class Runner:
    def __init__(self, setup: Setup, resources: ExitStack, ask: Ask = no_model) -> None:
        self._ask = ask
        self._config = config = setup.config
        self._scorers: dict[str | None, Scorer] = {}
        problems = []
        try:
            self._tools = Toolbox(setup.root, config.tools, resources)
        except InputError as error:
            problems += error.problems
        for target in sorted(filter(None, {config.scoring.python, *config.scoring.plans.values()})):
            try:
                self._scorers[target] = load_scorer(setup.root, target)
            except InputError as error:
                problems += error.problems
        if problems:
            raise InputError(*problems)
        self._engine = None
        if config.engine:
            from reviser.execution.engine import EngineProgram

            self._engine = EngineProgram(setup, config.engine)
            resources.callback(self._engine.close)
        self._sandbox = Sandbox(config.limits, resources)
        rules = config.scoring
        self._leeway = Leeway(rules.tolerance, rules.relative_tolerance, rules.ignore)
        self.catalogue = self._tools.catalogue

    def run(self, job: Job) -> Run:
        scorer = self._scorers.get(self._config.scoring.scorer_of(job.plan))
        run = Run(labelled=is_labelled(job.variant, bool(scorer)), started_at=utc_now())
        start = time.perf_counter()
        ended = False
        try:
            if job.mode == CHECK:
                self._check(job)
            else:
                world, before = self._execute(job, run)
                ended = True
                self._judge(job.variant, run, world, before, scorer)
        except (Exception, SystemExit, OverLimit) as error:
            # Whatever fails out here is the world, the recording or the scorer, not the plan.
            run.status = run.status if ended or run.error else "crashed"
            run.outcome, run.error = "unmeasurable", describe(error)
            run.transient = not isinstance(error, Unrecorded)
        run.duration_ms = round((time.perf_counter() - start) * 1000, 3)
        return run

    def _check(self, job: Job) -> None:
        if self._open(job)[1] is None and "effects" in job.variant.expect:
            raise Unmeasurable(scoring.BLIND)

    def _open(self, job: Job) -> tuple[World, Json]:
        """A fresh world, and its first snapshot."""
        try:
            with time_limit(self._config.limits.run_seconds, "making the world"):
                if self._engine:
                    world: World = Writes(self._tools.meanings)
                else:
                    world = self._tools.world(job.plan, job.variant)
                return world, world.snapshot()
        except (Exception, SystemExit) as error:
            raise Unmeasurable(f"the world could not be made: {describe(error)}") from error

    def _execute(self, job: Job, run: Run) -> tuple[World, Json]:
        variant, config = job.variant, self._config
        world, before = self._open(job)
        now = variant.now or config.now or utc_now()
        if (job.preconditions or "").strip() and not self._preconditions_hold(job, run, world, now):
            return world, before
        try:
            if self._engine:
                self._engine.run(job, run)
                for call in run.calls:
                    if call.error is None:
                        world.call(call.tool, call.args)
            elif job.mode == "stored":
                self._sandbox.run(job.source, variant.input, now, self._session(job, run, world))
            else:
                self._steer(job, run, world, now)
        except OverLimit as limit:
            run.status, run.error, run.transient = "over_limit", str(limit), limit.transient
        run.output = json.loads(dumps(run.output))
        return world, before

    def _session(self, job: Job, run: Run, world: World) -> Session:
        tools = self._tools.callable_by(job.plan, job.source, job.variant)
        return Session(run, world, tools, self._config.limits, job.fault)

    def _preconditions_hold(self, job: Job, run: Run, world: World, now: datetime) -> bool:
        if self._engine or self._tools.replays(job.variant):
            world = self._tools.world(job.plan, job.variant)  # or they would use up its answers
        tools = self._tools.callable_by(job.plan, job.preconditions or "", job.variant)
        return preconditions.hold(job, run, self._sandbox, world, tools, self._config, now)

    def _steer(self, job: Job, run: Run, world: World, now: datetime) -> None:
        guard = Guarded(world, self._tools.meanings)
        session = self._session(job, run, guard)
        if job.mode == "hybrid":
            self._sandbox.run(job.source, job.variant.input, now, session)
            if run.status == "completed" or run.outcome == "unmeasurable":
                return
        session.tools = self._tools.offered(job.plan, job.variant)
        steer(session, guard, self._ask)

    def _judge(
        self, variant: Variant, run: Run, world: World, before: Json, scorer: Scorer | None
    ) -> None:
        if run.outcome == "unmeasurable":
            return None
        fresh: Callable[[], World] = partial(self._tools.rehearsal, variant)
        if self._engine:
            fresh = partial(Writes, self._tools.meanings)
        with time_limit(self._config.limits.run_seconds, "judging the run"):
            end = world.snapshot()
            run.effects = scoring.effects_between(before, end, self._leeway)
            scoring.judge(run, variant, end, fresh, self._leeway)
            if run.outcome == "unknown":
                run.behaviour = digest(run.effects or [self._leeway.pruned(run.output)])
            if run.outcome == "fail":
                self._require_fresh_worlds(run, before, fresh)
                return _doubt_failure(run, variant, world)
            wrong = scoring.condemned(variant)
            if wrong is not None and scoring.repeats(run, wrong, end, fresh, self._leeway):
                run.outcome = "fail"
                run.feedback = wrong.get("feedback") or "it repeats a run that was labelled wrong"
            elif scorer:
                apply_scorer(scorer, variant, run)
            elif wrong is not None and not variant.expect:
                raise Unrecorded(
                    "it differs from a run labelled wrong, but nothing says what is right"
                )
        return None

    def _require_fresh_worlds(self, run: Run, before: Json, fresh: Callable[[], World]) -> None:
        """Effects cannot be judged if this run has changed what the next world starts from."""
        wrong = any(mismatch["on"] == "effects" for mismatch in run.mismatches)
        if wrong and not equal(before, fresh().snapshot(), self._leeway):
            raise Unmeasurable(
                "two fresh worlds differ, so `effects` cannot be judged; keep the tools' state on "
                "the instance, and list fields that vary in `scoring.ignore`"
            )


def is_labelled(variant: Variant, has_scorer: bool) -> bool:
    return bool(variant.expect) or has_scorer or scoring.condemned(variant) is not None


def _doubt_failure(run: Run, variant: Variant, world: World) -> None:
    """A run that stops after a made-up result has not failed, unless the write itself is wrong."""
    stopped = run.status in ("crashed", "assumption_failed")
    if stopped and "effects" not in variant.expect and (tool := improvised(world)):
        raise Unrecorded(f"the recording does not say what {tool} would return; then: {run.error}")
