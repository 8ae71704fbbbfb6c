"""One job from start to verdict: a fresh world, the plan, the judgement."""

import json
import time
from contextlib import ExitStack

from reviser.errors import Unmeasurable
from reviser.execution.differences import Leeway
from reviser.execution.jobs import Job, Setup
from reviser.execution.python.sandbox import Sandbox
from reviser.execution.scoring import effects_between, judge
from reviser.execution.session import OverLimit, Session, describe, time_limit
from reviser.execution.tools import open_tools
from reviser.records import Run, dumps, utc_now


class Runner:
    def __init__(self, setup: Setup, resources: ExitStack) -> None:
        self._config = config = setup.config
        self._tools = open_tools(setup.root, config.tools, resources)
        self._sandbox = Sandbox(config.limits, resources)
        scoring = config.scoring
        self._leeway = Leeway(scoring.tolerance, scoring.relative_tolerance, scoring.ignore)
        self.catalogue = self._tools.catalogue

    def run(self, job: Job) -> Run:
        run = Run(labelled=bool(job.variant.expect), started_at=utc_now())
        start = time.perf_counter()
        try:
            self._measure(job, run)
        except (Exception, SystemExit, OverLimit) as error:
            # Whatever fails out here is the world, the recording or the scorer, not the plan.
            run.status = run.status if run.error else "crashed"
            run.outcome, run.error, run.transient = "unmeasurable", describe(error), True
        run.duration_ms = round((time.perf_counter() - start) * 1000, 3)
        return run

    def _measure(self, job: Job, run: Run) -> None:
        variant, limits = job.variant, self._config.limits
        try:
            with time_limit(limits.run_seconds, "making the world"):
                world = self._tools.world(variant)
                start = world.snapshot()
        except Exception as error:
            raise Unmeasurable(f"the world could not be made: {describe(error)}") from error
        session = Session(run, world, self.catalogue, limits, job.fault)
        now = variant.now or self._config.now or utc_now()
        try:
            self._sandbox.run(job.source, variant.input, now, session)
        except OverLimit as limit:
            run.status, run.error, run.transient = "over_limit", str(limit), limit.transient
        if run.outcome == "unmeasurable":
            return
        run.output = json.loads(dumps(run.output))
        with time_limit(limits.run_seconds, "judging the run"):
            end = world.snapshot()
            run.effects = effects_between(start, end)
            judge(run, variant, end, lambda: self._tools.world(variant), self._leeway)
