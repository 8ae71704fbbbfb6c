"""What a worker does with a job: make a fresh world, and run the plan in it."""

import json
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from datetime import datetime

from reviser.errors import Unmeasurable
from reviser.execution import preconditions
from reviser.execution.engines import Engine, engine_for
from reviser.execution.engines.python.engine import PythonEngine
from reviser.execution.engines.stepwise import Ask, StepwiseEngine, no_model
from reviser.execution.jobs import Job, Setup
from reviser.execution.session import Session, ToolFailed
from reviser.execution.tools.index import Writes
from reviser.execution.tools.sources import open_sources
from reviser.execution.tools.toolbox import Harmless, Toolbox, replay_in
from reviser.judging.expectations import BLIND
from reviser.judging.patches import patch_between
from reviser.records import Json, Run, Variant, dumps, utc_now
from reviser.records.tool import World
from reviser.support.halting import OverLimit, Unrecorded, describe, time_limit

CHECK = "check"
"""The mode of a job that only makes the variant's world."""


class Runner:
    def __init__(self, setup: Setup, resources: ExitStack, ask: Ask = no_model) -> None:
        self._config = config = setup.config
        sources = open_sources(setup.root, config, resources)
        self._tools = Toolbox(setup.root, config.tools, sources)
        self._engine: Engine = resources.enter_context(closing(engine_for(setup)))
        stepwise = StepwiseEngine(config.limits, self._tools, ask)
        self._stepwise = resources.enter_context(closing(stepwise))
        self._python = resources.enter_context(closing(PythonEngine(config.limits)))
        """It checks preconditions, which are Python whatever the plans are."""
        self.catalogue = self._tools.catalogue

    def run(self, job: Job) -> tuple[Run, Json]:
        """What happened, and the first snapshot of the world in which it did."""
        run, start, began = Run(started_at=utc_now()), None, time.perf_counter()
        try:
            if job.read:
                world = self._tools.reader(job.read["tool"], job.variant.state)
                with suppress(ToolFailed):
                    session = Session(run, world, self.catalogue, self._config.limits)
                    session.call(job.read["tool"], (), job.read["args"])
                return run, None
            world, start = self._open(job)
            if job.stored:
                return job.stored.run, start
            if job.mode != CHECK:
                self._execute(job, run, world, start)
            elif start is None and "effects" in job.variant.expect:
                raise Unmeasurable(BLIND)
        except (Exception, SystemExit, OverLimit) as error:
            # Whatever fails out here is the world or the recording, and not the plan.
            run.status = run.status if run.error else "crashed"
            run.halt = "unrecorded" if isinstance(error, Unrecorded) else "outage"
            run.error, run.transient = describe(error), run.halt == "outage"
        run.duration_ms = round((time.perf_counter() - began) * 1000, 3)
        return run, start

    def rehearsal(self, variant: Variant) -> World:
        """A fresh world in which the judge may make the calls that were expected."""
        return (
            self._tools.rehearsal(variant) if self._engine.mediated else Writes(self._tools.index)
        )

    def _open(self, job: Job) -> tuple[World, Json]:
        """A fresh world, and its first snapshot."""
        try:
            with time_limit(self._config.limits.run_seconds, "making the world"):
                if self._engine.mediated:
                    world = self._tools.world(job.plan, self._as_replayed(job), job.lent)
                else:
                    world = Writes(self._tools.index)
                return world, world.snapshot()
        except (Exception, SystemExit) as error:
            raise Unmeasurable(f"the world could not be made: {describe(error)}") from error

    def _as_replayed(self, job: Job) -> Variant:
        if not job.updated:
            return job.variant
        index = self._tools.index
        stale = {tool for tool, _ in job.drifts if index.kind(tool) == "read"}
        kept = [c for c in job.variant.recording or () if index.name(c["tool"]) not in stale]
        return replace(job.variant, recording=kept)

    def _execute(self, job: Job, run: Run, world: World, start: Json) -> None:
        variant, config = job.variant, self._config
        run.clock = now = variant.now or config.now or job.now or utc_now()
        engine = self._engine if job.mode == "stored" else self._stepwise
        named = engine.outline(job.source).tool_names if self._tools.replays(variant) else ()
        tools = self._tools.callable_by(job.plan, named, variant, "getattr" in job.source)
        if replay := replay_in(world):
            replay.on_answer = lambda source: setattr(run.calls[-1], "answered_by", source)
        guarded = Harmless(self._tools, world) if job.confirms else world
        if not (job.preconditions or "").strip() or self._preconditions_hold(job, run, world, now):
            try:
                engine.run(job, Session(run, guarded, tools, config.limits, job.fault), now)
            except OverLimit as limit:
                run.status, run.error, run.transient = "over_limit", str(limit), limit.transient
            except Unrecorded as miss:  # what it has written so far still counts
                run.status, run.halt, run.error = "crashed", "unrecorded", describe(miss)
                if replay and replay.undeclared:
                    run.halt = "undeclared"
        self._observe(job, run, world, start)

    def _observe(self, job: Job, run: Run, world: World, start: Json) -> None:
        """Note what the run has left behind, while its world is still there."""
        index, replay = self._tools.index, replay_in(world)
        called = [index.name(call.tool) for call in run.calls]
        run.output = json.loads(dumps(run.output))
        run.writes = [
            at
            for at, tool in enumerate(called)
            if run.calls[at].error is None and index.kind(tool) != "read"
        ]
        if replay is world or job.variant.recording is not None:
            run.replayed, run.missing = True, replay.missing if replay else None
            met = {*called, *(index.name(call["tool"]) for call in job.variant.recording or ())}
            stale = () if job.updated else job.drifts
            run.outdated = next((how for tool, how in stale if tool in met), None)
        elif self._engine.mediated:
            run.repeatable = all(self._tools.is_harmless(world, tool) for tool in set(called))
        run.improvised = replay.improvised if replay else None
        with time_limit(self._config.limits.run_seconds, "taking the snapshot"):
            end = world.snapshot()
        run.end = None if end is None else patch_between(start, end)

    def _preconditions_hold(self, job: Job, run: Run, world: World, now: datetime) -> bool:
        if not self._engine.mediated or self._tools.replays(job.variant):
            world = self._tools.world(job.plan, job.variant)  # or they would use up its answers
        source = job.preconditions or ""
        named = self._python.outline(source).tool_names
        tools = self._tools.callable_by(job.plan, named, job.variant, "getattr" in source)
        return preconditions.hold(job, run, self._python, world, tools, self._config, now)
