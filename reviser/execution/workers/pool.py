"""Spreading jobs over worker processes on this machine."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, Any, NamedTuple, Protocol, cast

from reviser.errors import Incomplete, InputError
from reviser.execution.jobs import Job, Setup
from reviser.execution.workers.dependencies import Files, merge
from reviser.judging.judge import is_labelled
from reviser.records import Catalogue, Judgement, Run, utc_now

_CHUNK = 16
_GRACE_SECONDS = 5
_LOADING_SECONDS = 15


class Result(NamedTuple):
    job: Job
    run: Run
    judgement: Judgement
    files: Files
    """Those that the worker first read in this job."""


class Pool(Protocol):
    """Where jobs run: on this machine, or on a cluster."""

    def start(self, jobs: int) -> None: ...

    def describe(self) -> tuple[Catalogue, Files]: ...

    def run(self, jobs: Sequence[Job]) -> Iterator[Result]: ...

    def close(self) -> None: ...


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def launch() -> "subprocess.Popen[bytes]":
    # -P keeps a project's calendar.py or email.py from shadowing the standard library.
    command = [sys.executable, "-P", "-m", "reviser.execution.workers.process"]
    # In a session of its own it is spared Ctrl-C, and can be killed with its children.
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    )


class Worker:
    """A process, the jobs that it owes, and a thread that forwards what it says."""

    def __init__(self, setup: Setup, inbox: "queue.SimpleQueue[tuple[Worker, Any]]") -> None:
        self.process = launch()
        self.owed: deque[Job] = deque()
        self.ready = self.timed_out = False
        self.heard = time.monotonic()
        self.question: Any = None
        """What it waits for an answer to, in a run that a model steers."""
        self._outbox: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._outbox.put(setup)
        threading.Thread(target=self._listen, args=[inbox], daemon=True).start()
        threading.Thread(target=self._speak, daemon=True).start()

    def give(self, jobs: list[Job]) -> None:
        if not self.owed:
            self.heard = time.monotonic()
        self.owed.extend(jobs)
        self.tell(jobs)

    def tell(self, message: object) -> None:
        self._outbox.put(message)

    @property
    def busy(self) -> bool:
        return not self.ready or bool(self.owed and not self.question)

    def stop(self) -> None:
        """Closing its input tells the worker to close its tool servers and end."""
        self._outbox.put(None)

    def kill(self) -> None:
        if hasattr(os, "killpg"):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()

    def _speak(self) -> None:
        with suppress(OSError), cast(IO[bytes], self.process.stdin) as pipe:
            while (message := self._outbox.get()) is not None:
                pipe.write(pickle.dumps(message))
                pipe.flush()

    def _listen(self, inbox: "queue.SimpleQueue[tuple[Worker, Any]]") -> None:
        with (
            suppress(EOFError, pickle.UnpicklingError),
            cast(IO[bytes], self.process.stdout) as pipe,
        ):
            while True:
                inbox.put((self, pickle.load(pipe)))
        self.process.wait()
        self.kill()  # what its tools started, if it died without doing so
        inbox.put((self, None))


class LocalPool:
    """Workers start when first needed. One that hangs or dies is replaced."""

    JOBS_PER_WORKER = 4
    """Fewer are not worth starting another process for."""

    def __init__(self, setup: Setup, size: int | None = None) -> None:
        self._setup, self._size = setup, size or cores()
        self._workers: list[Worker] = []
        self._inbox: queue.SimpleQueue[tuple[Worker, Any]] = queue.SimpleQueue()
        self._description: tuple[Catalogue, Files] | None = None
        self._false_starts = 0

    def start(self, jobs: int) -> None:
        """Have workers for this many jobs on their way."""
        while len(self._workers) < min(self._size, -(-jobs // self.JOBS_PER_WORKER)):
            self._workers.append(Worker(self._setup, self._inbox))

    def describe(self) -> tuple[Catalogue, Files]:
        """The tools, and the files that loading them read."""
        self.start(1)
        while not self._description:
            self._greet(*self._receive())
        return self._description

    def run(self, jobs: Sequence[Job]) -> Iterator[Result]:
        """Each job's result, in the order of finishing. A job whose process dies is tried twice."""
        waiting, left = deque(jobs), len(jobs)
        died: dict[str, Files] = {}
        try:
            while left:
                self.start(left)
                self._deal(waiting)
                worker, message = self._receive()
                if not worker.ready:
                    self._greet(worker, message)
                    continue
                if not message:
                    self._workers.remove(worker)
                    worker.stop()
                    if not worker.owed:
                        continue
                job = worker.owed.popleft()
                run, judgement, news = message or (*self._lost(worker, job), {})
                if not message:
                    waiting.extendleft(reversed(worker.owed))
                lost = run.halt == "sandbox_died" if message else not worker.timed_out
                if lost and run.transient and job.key not in died:
                    died[job.key] = news
                    waiting.appendleft(job)
                else:
                    left -= 1
                    news = merge(died[job.key], news) if job.key in died else news
                    yield Result(job, run, judgement, news)
        finally:
            if left:
                self.close()

    def _deal(self, waiting: deque[Job]) -> None:
        """Keep a chunk in reserve with each worker, so that none idles while results are stored."""
        for worker in self._workers:
            size = max(1, min(_CHUNK, len(waiting) // (4 * self._size)))
            while len(waiting) >= size and worker.ready and len(worker.owed) < 2 * size:
                worker.give([waiting.popleft() for _ in range(size)])

    def close(self) -> None:
        workers, self._workers = self._workers, []
        for worker in workers:
            worker.stop()
        for worker in workers:
            try:
                worker.process.wait(_GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                worker.kill()

    def _receive(self) -> tuple[Worker, Any]:
        """The next message; None says that its worker has ended."""
        patience = self._setup.config.limits.run_seconds + _GRACE_SECONDS
        while True:
            try:
                worker, message = self._inbox.get(timeout=0.5)
            except queue.Empty:
                for worker in self._workers:
                    allowed = patience if worker.ready else patience + _LOADING_SECONDS
                    if worker.busy and time.monotonic() - worker.heard > allowed:
                        worker.timed_out = True
                        worker.kill()
                continue
            if worker in self._workers:
                worker.heard = time.monotonic()
                return worker, message

    def _greet(self, worker: Worker, message: Any) -> None:
        if isinstance(message, tuple):
            worker.ready, self._description, self._false_starts = True, message, 0
            return None
        self._workers.remove(worker)
        worker.stop()
        if message is None and worker.process.returncode == -9 and not worker.timed_out:
            self._false_starts += 1  # killed from outside, which says nothing of the tools
            if self._false_starts <= 3 * self._size:
                return self.start(1)
            raise Incomplete("worker processes keep being killed as they load; is memory short?")
        self.close()
        how = "hung" if worker.timed_out else f"exited with code {worker.process.returncode}"
        raise message or InputError(f"reviser.toml: the process that loads the tools {how}")

    def _lost(self, worker: Worker, job: Job) -> tuple[Run, Judgement]:
        config = self._setup.config
        run = Run(transient=True, started_at=utc_now())
        if worker.timed_out:
            run.status = "over_limit"
            run.error = f"the run took more than {config.limits.run_seconds:g} s"
        else:
            run.status, run.halt = "crashed", "outage"
            run.error = (
                f"the worker process died twice on this run (code {worker.process.returncode})"
            )
        labelled = is_labelled(config, job.plan, job.variant)
        if job.stored:  # the run is sound, and it was the judging that failed
            doubt = Judgement("unmeasurable", labelled, doubt=run.error, provisional=True)
            return job.stored.run, doubt
        return run, Judgement("unmeasurable" if run.halt else "fail", labelled)
