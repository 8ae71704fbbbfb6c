"""The store: its transactions and readers, and rows in and out of it."""

import json
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

import duckdb
import msgspec

from reviser.records import dumps
from reviser.store import connections, schema
from reviser.store.connections import attached, confined
from reviser.support.progress import log

Connection: TypeAlias = duckdb.DuckDBPyConnection
Row: TypeAlias = dict[str, Any]

AMONG = """IN (SELECT unnest(from_json(?, '["VARCHAR"]')))"""
"""SQL for being in a list, which is passed as JSON text: a Python list binds far more slowly."""


class Store:
    def __init__(self, root: Path) -> None:
        self.path = root / ".reviser" / "store.duckdb"
        self._ready = False

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction: all of it is stored, or none."""
        if not self.path.exists():
            self._create()
        connections.give_way(self.path)
        with attached(self.path, read_only=False) as con:
            if not self._ready:
                schema.upgrade(con, self.path)
                self._ready = True
            con.begin()
            yield con
            con.commit()

    def read(self) -> AbstractContextManager[Connection]:
        """A connection for queries of ours, which cannot change the store."""
        return self._reading(attached)

    def confine(self) -> AbstractContextManager[Connection]:
        """A connection for users' SQL. It can reach no other file either, and is slower to open."""
        return self._reading(confined)

    def query(self, sql: str, parameters: object = None) -> list[Row]:
        with self.read() as con:
            return rows(con, sql, parameters)

    @contextmanager
    def _reading(
        self, connect: Callable[[Path], AbstractContextManager[Connection]]
    ) -> Iterator[Connection]:
        if self.path.exists():
            with connect(self.path) as con:
                self._ready = self._ready or schema.is_current(con, self.path)
                if self._ready:
                    yield con
                    return
        with self.write():
            pass
        with connect(self.path) as con:
            yield con

    def wanted(self) -> bool:
        """Whether another process is waiting for the current transaction to end."""
        return connections.knock(self.path).exists()

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """Queue behind any other command that is changing this project; say if there was one."""
        import filelock

        self._make_folder()
        lock = filelock.FileLock(self.path.with_name("lock"))
        waited = False
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            log.warning("Waiting for another reviser command in this project to finish.")
            waited = True
            lock.acquire()
        try:
            with connections.lingering(self.path):
                yield waited
        finally:
            lock.release()

    def _make_folder(self) -> None:
        self.path.parent.mkdir(exist_ok=True)
        if not (ignore := self.path.with_name(".gitignore")).exists() or not ignore.stat().st_size:
            ignore.write_text("*\n")

    def _create(self) -> None:
        """Make the empty file aside, so that a kill cannot leave half a header behind."""
        self._make_folder()
        for stale in self.path.parent.glob("new-*.duckdb"):
            with suppress(OSError):
                if stale.stat().st_mtime < time.time() - connections.LOCK_WAIT_SECONDS:
                    stale.unlink()
        draft = self.path.with_name(f"new-{random.getrandbits(64):x}.duckdb")
        try:
            with attached(draft, read_only=False):
                pass
            try:
                self.path.hardlink_to(draft)
            except (OSError, NotImplementedError):  # a lost race, or a file system without links
                if not self.path.exists():
                    draft.rename(self.path)
        finally:
            draft.unlink(missing_ok=True)


def rows(con: Connection, sql: str, parameters: object = None) -> list[Row]:
    """A query's rows, with JSON columns decoded."""
    result = con.execute(sql, parameters)
    names = [column[0] for column in result.description]
    encoded = [column[0] for column in result.description if str(column[1]) == "JSON"]
    found = [dict(zip(names, values, strict=True)) for values in result.fetchall()]
    for row in found:
        for name in encoded:
            if row[name] is not None:
                row[name] = _decoded(row[name])
    return found


def _decoded(text: str) -> Any:
    try:
        return msgspec.json.decode(text)  # several times faster
    except msgspec.DecodeError:  # NaN, or a number beyond a float
        return json.loads(text)


def insert(con: Connection, table: str, records: Sequence[Mapping[str, object]]) -> None:
    """Append rows, sent as one JSON text: hundreds of times faster than `executemany`.

    Keys that the table lacks are ignored, and columns that a record lacks are null.
    """
    if not records:
        return
    columns = con.execute(f"FROM {table} LIMIT 0").description
    shape = dumps([{column[0]: str(column[1]) for column in columns}])
    text = dumps(records).encode(errors="replace").decode()  # DuckDB refuses lone surrogates
    con.execute(
        f"INSERT INTO {table} SELECT r.* FROM (SELECT unnest(from_json(?, '{shape}')) AS r)", [text]
    )
