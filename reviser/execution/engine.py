"""Plans in the user's own format, run by the user's own program, outside the sandbox."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from reviser.errors import InputError, Problem, Unmeasurable
from reviser.execution.jobs import Job, Setup
from reviser.execution.programs import Ended, run_program
from reviser.execution.session import OverLimit, describe
from reviser.execution.tools import Unrecorded
from reviser.project.settings.execution import Engine
from reviser.records import Json, Run, dumps, utc_now

Faults = list[tuple[int | None, str]]
_NOT_RUN = (126, 127)  # how shells and launchers say that they could not start a program


class EngineProgram:
    def __init__(self, setup: Setup, settings: Engine) -> None:
        self._setup, self._settings = setup, settings
        self._folder = TemporaryDirectory(prefix="reviser-")
        self._scratch = Path(self._folder.name)
        (self._scratch / "plan").mkdir()
        self._plan = self._scratch / "plan" / settings.plan_file
        self._faults: dict[str, Faults] = {}

    def close(self) -> None:
        self._folder.cleanup()

    def faults(self, source: str) -> Faults:
        """Why the plan cannot run. A validator that cannot say is the project's problem."""
        if not source.strip():
            return [(1, "the plan is missing or empty; write it, or try `reviser draft`")]
        if self._settings.validate and source not in self._faults:
            self._faults[source] = self._validate(self._settings.validate, source)
        return list(self._faults.get(source, ()))

    def run(self, job: Job, run: Run) -> None:
        """Fill the run in from the engine's trace."""
        variant, config = job.variant, self._setup.config
        if variant.recording is not None and not self._settings.replays:
            raise Unrecorded(
                "the variant has a recording, and the engine might call real tools instead; "
                "if it answers from the recording, set `engine.replays = true`"
            )
        if job.fault:
            raise Unrecorded("errors cannot be injected into an engine's tools")
        try:
            faults = self.faults(job.source)
        except InputError as error:
            raise Unmeasurable(str(error)) from error
        if faults:
            run.status, run.line = "invalid", faults[0][0]
            run.error = "; ".join(f"line {n}: {cause}" if n else cause for n, cause in faults)
            return
        given = {
            "plan": job.plan,
            "id": variant.id,
            "input": variant.input,
            # In a replay, the state can only be a label on the recorded run.
            "state": variant.state if variant.recording is None else None,
            "now": variant.now or config.now or utc_now(),
            "recording": variant.recording,
        }
        try:
            ended = self._start(self._settings.run, job.source, given)
        except OSError as error:
            raise Unmeasurable(f"the engine could not be started: {error}") from error
        if ended.code is None:
            raise OverLimit(f"the run took more than {config.limits.run_seconds:g} s", True)
        if ended.code:
            raise Unmeasurable(f"the engine exited with code {ended.code}{_last_words(ended)}")
        trace = _parsed(ended)
        run.status, run.output, run.calls = trace.status, trace.output, trace.calls
        run.error, run.line = trace.error, trace.line
        if trace.outcome == "unmeasurable":
            raise Unmeasurable(trace.error or "the engine called this run unmeasurable")

    def _validate(self, command: Sequence[str], source: str) -> Faults:
        try:
            ended = self._start(command, source, None)
        except OSError as error:
            cause = f"`engine.validate` could not be started: {error}"
            raise InputError(Problem(cause, "reviser.toml")) from error
        if ended.code is None or ended.code < 0 or ended.code in _NOT_RUN:
            how = "ran out of time" if ended.code is None else f"ended with code {ended.code}"
            raise InputError(
                Problem(f"`engine.validate` {how}{_last_words(ended)}", "reviser.toml")
            )
        if not ended.code:
            return []
        text = ended.stdout.strip() or ended.stderr.strip()
        lines = [
            line for line in text.replace(str(self._plan), self._plan.name).split("\n") if line
        ]
        if text.startswith("Traceback"):
            lines = lines[-1:]
        faults = [self._placed(line.strip()) for line in lines[:20]]
        return faults or [(None, f"`engine.validate` refuses it, with code {ended.code}")]

    def _placed(self, message: str) -> tuple[int | None, str]:
        head = rf"(?:line |{re.escape(self._plan.name)}:)?(\d+)(?::\d+)?: *"
        if found := re.match(head, message):
            return int(found[1]), message[found.end() :]
        found = re.search(r"\bline (\d+)", message)
        return int(found[1]) if found else None, message

    def _start(self, command: Sequence[str], source: str, variant: Json) -> Ended:
        given = self._scratch / "variant.json"
        given.write_text(json.dumps(json.loads(dumps(variant))) + "\n" if variant else "")
        self._plan.write_bytes(source.encode(errors="replace"))
        if not any("{plan}" in word for word in command):
            command = [*command, "{plan}"]
        words = [
            w.replace("{plan}", str(self._plan)).replace("{variant}", str(given)) for w in command
        ]
        seconds = self._setup.config.limits.run_seconds
        return run_program(words, self._setup.root, self._scratch, given, seconds)


def _parsed(ended: Ended) -> Run:
    from reviser.ingest import parse_trace

    if not ended.stdout.strip():
        raise Unmeasurable(f"the engine printed no trace{_last_words(ended)}")
    try:
        return parse_trace(ended.stdout)
    except Exception as error:
        cause = str(error) if isinstance(error, InputError) else describe(error)
        raise Unmeasurable(f"what the engine printed is not a trace: {cause}") from error


def _last_words(ended: Ended) -> str:
    last = ended.stderr.strip().rpartition("\n")[2]
    return f": {last}" if last else ""
