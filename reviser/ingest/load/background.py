"""Storing batches in a second thread, while the next ones are read.

A commit costs much, so batches share a transaction until it is some seconds old, or another
process is waiting for the store.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from queue import Empty, SimpleQueue

from reviser.ingest.load.staging import Staging
from reviser.store import Store, ingested
from reviser.store.database import Connection

TRANSACTION_SECONDS = 5.0
"""About the most work that a kill can undo."""
_POLL_SECONDS = 0.02


class Background:
    def __init__(self, store: Store, write: Callable[[Connection, Staging], None]) -> None:
        self._store, self._write = store, write
        self._queue: SimpleQueue[Staging | None] = SimpleQueue()
        self._ended = False

    def has_room(self) -> bool:
        return self._queue.empty()

    def store(self, batches: Iterable[Staging]) -> None:
        """If reading fails or is interrupted, the batches already written are still committed."""
        with ThreadPoolExecutor(1) as thread:
            try:
                job = thread.submit(self._work)
                for batch in batches:
                    while not (self.has_room() or job.done()):
                        time.sleep(_POLL_SECONDS)
                    if job.done():
                        break
                    self._queue.put(batch)
                self._queue.put(None)
                job.result()
            finally:
                self._ended = True

    def _work(self) -> None:
        with self._store.write():
            pass  # a new store is made while the first batch is read
        for first in self._arrivals(until=lambda: False):
            self._transaction(first)

    def _transaction(self, first: Staging) -> None:
        with self._store.write() as con:
            end = time.monotonic() + TRANSACTION_SECONDS
            ingested.use_threads(con, several=False)  # more would only slow the reading
            more = self._arrivals(until=lambda: time.monotonic() > end or self._store.wanted())
            for batch in chain([first], more):
                self._write(con, batch)

    def _arrivals(self, until: Callable[[], bool]) -> Iterator[Staging]:
        while not (self._ended or until()):
            try:
                batch = self._queue.get(timeout=_POLL_SECONDS)
            except Empty:
                continue
            if batch:
                yield batch
            else:
                self._ended = True
