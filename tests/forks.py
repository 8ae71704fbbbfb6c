"""Python processes that start at once, being forked from one that has done their imports.

Each is a process like any other, in a session of its own. Run as a script, this is the parent.
"""

import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path


class Forks:
    def __init__(self, *modules):
        self._modules, self._parent, self._lock = modules, None, threading.Lock()
        self._env = dict(os.environ)

    def start(self, words, env=None, cwd=None, text=True):
        """As `python -P WORDS` with pipes, where WORDS begin with -m or -c.

        Without `text`, the pipes carry bytes and stderr is ours.
        """
        pipes = [os.pipe()[::-1], os.pipe(), os.pipe() if text else (None, os.dup(2))]
        line, theirs = socket.socketpair()
        given = [*(end for _, end in pipes), theirs.detach()]
        with self._lock:
            if not self._parent:
                self._socket, theirs = socket.socketpair()
                with theirs:
                    command = [sys.executable, "-P", __file__, *self._modules]
                    self._parent = subprocess.Popen(command, stdin=theirs, env=self._env)
            socket.send_fds(self._socket, [b"!"], given)
        for descriptor in given:
            os.close(descriptor)
        request = [list(map(str, words)), dict(env or os.environ), str(cwd or Path.cwd())]
        line.sendall(json.dumps(request).encode() + b"\n")
        modes = "wrr" if text else ("wb", "rb")
        return Child(
            line, *(os.fdopen(end, mode) for (end, _), mode in zip(pipes, modes, strict=False))
        )

    def close(self):
        if self._parent:
            self._socket.close()
            self._parent.wait()


class Child:
    """As much of a `Popen` as is needed. Its id, and later its exit code, come down the line."""

    def __init__(self, line, stdin, stdout, stderr=None):
        self.stdin, self.stdout, self.stderr = stdin, stdout, stderr
        self._line, self._lock = line, threading.Lock()
        self.pid, self.returncode = self._number(), None

    def _number(self):
        return int(self._line.recv(12, socket.MSG_WAITALL))

    def poll(self):
        with self._lock:
            if self.returncode is None and select.select([self._line], [], [], 0)[0]:
                self.returncode = self._number()
        return self.returncode

    def wait(self, timeout=None):
        end = time.monotonic() + (timeout or 3600)
        while self.poll() is None:
            if time.monotonic() > end:
                raise subprocess.TimeoutExpired(str(self.pid), timeout)
            select.select([self._line], [], [], 0.05)
        return self.returncode

    def communicate(self, input=None, timeout=None):
        with self.stdout, self.stderr, ThreadPoolExecutor() as readers:
            printed = [readers.submit(stream.read) for stream in (self.stdout, self.stderr)]
            with suppress(BrokenPipeError), self.stdin:
                self.stdin.write(input or "")
            try:
                self.wait(timeout)
                return [text.result(timeout) for text in printed]
            finally:
                self.kill()

    def kill(self):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)

    def __del__(self):
        self._line.close()


WORKERS = Forks("reviser.execution.runner", "reviser.execution.engines.python.sandbox")
COMMANDS = Forks(
    *("reviser.cli", "reviser.operations.revise", "reviser.render.comparisons"),
    *("openai.resources", "anthropic.resources"),
)


def _serve():
    """Returns only in a child, with its words. A process in between reports the child's end."""
    orders = socket.socket(fileno=os.dup(0))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(orders, 1, 4)[1]:
        if not os.fork():
            orders.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return _fork(socket.socket(fileno=descriptors.pop()), descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
    os._exit(0)


def _fork(line, streams):
    with line, line.makefile() as request:
        words, env, cwd = json.loads(request.readline())
        if pid := os.fork():
            os.closerange(0, 3)
            for descriptor in streams:
                os.close(descriptor)
            with suppress(OSError):
                line.sendall(b"%12d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            os._exit(0)
        os.setsid()
        line.sendall(b"%12d" % os.getpid())
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    os.chdir(cwd)
    return words


if __name__ == "__main__":
    for module in sys.argv[1:]:
        importlib.import_module(module)
    gc.freeze()
    flag, *sys.argv = _serve()
    if flag == "-c":
        exec(sys.argv[0], {"__name__": "__main__"})
    else:
        runpy.run_module(sys.argv[0], run_name="__main__")
