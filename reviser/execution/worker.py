"""A worker process: it holds the user's tools, so that they can harm nothing but a run.

It reads a `Setup` and then lists of jobs, as pickles on stdin, and answers on stdout.
"""

import os
import pickle
import signal
import sys
from contextlib import ExitStack, suppress

from reviser.errors import InputError
from reviser.execution.dependencies import Dependencies
from reviser.execution.runner import Runner


def serve() -> None:
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what tools print must not mix with results
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the coordinator decides when to stop
    sys.dont_write_bytecode = True

    def send(message: object) -> None:
        outbox.write(pickle.dumps(message))
        outbox.flush()

    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), ExitStack() as resources:
        setup = pickle.load(inbox)
        os.chdir(setup.root)
        dependencies = Dependencies(setup.root)
        try:
            runner = Runner(setup, resources)
        except InputError as error:
            return send(error)
        send((runner.catalogue, dependencies.news()))
        while True:
            for job in pickle.load(inbox):
                send((runner.run(job), dependencies.news()))
    return None


if __name__ == "__main__":
    serve()
    sys.stdout.flush()
    os._exit(0)  # a thread that a tool left behind must not keep the worker alive
