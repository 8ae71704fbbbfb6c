"""Connections to the store's file.

In DuckDB a writer shuts out every other process, and a reader shuts out writers. So connections
are short, the file is let go of whenever it lies idle or another process asks for it, and whoever
finds it locked waits.
"""

import os
import random
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection as Connection

from reviser.errors import Incomplete, InputError, Problem
from reviser.support.progress import log

LOCK_WAIT_SECONDS = 120
_QUIET_SECONDS = 3
_GIVE_WAY_SECONDS = 1
_IDLE_SECONDS = 0.4
_LONG_SECONDS = 2
_WATCH_SECONDS = 0.05
_SMALL_BYTES = 12 * 2**20
_NO_EXTENSIONS = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
# Older DuckDB clients can open this storage version.
_WRITER = _NO_EXTENSIONS | {"storage_compatibility_version": "v1.4.0"}
# read_only alone would still let a query read and write files.
_READER: dict[str, Any] = _NO_EXTENSIONS | {
    "enable_external_access": "false",
    "lock_configuration": "true",
    "allowed_configs": ["enable_progress_bar"],
}
_NO_PROGRESS_BAR = "SET enable_progress_bar = false"  # it would print on stdout
_MACHINE_FAULTS = (
    duckdb.IOException,
    duckdb.FatalException,
    duckdb.TransactionException,
    duckdb.OutOfMemoryException,
)
_OPEN_HERE = "open in this process already; close that DuckDB connection first"
_UNUSABLE = {
    "not a valid DuckDB": "not a DuckDB file; restore it, or move it away to start a new store",
    "version number": "written by a newer DuckDB; upgrade reviser and duckdb to open it",
    "Corrupt database": "damaged; restore it, or move it away to start a new store",
    "read enough bytes": "cut short; restore it, or move it away to start a new store",
    "file handle conflict": _OPEN_HERE,
    "different configuration": _OPEN_HERE,
}
# One process cannot hold a file open for reading and for writing at once.
_ONE_CONNECTION = threading.RLock()


@dataclass
class _Attachment:
    host: Connection
    path: Path
    read_only: bool
    last_used: float = 0


_attachment: _Attachment | None = None
_lingering: set[Path] = set()


@contextmanager
def confined(path: Path) -> Iterator[Connection]:
    """A reader in a DuckDB of its own, which can reach no other file."""
    with _exclusively(path):
        _detach()
        with _when_free(path, lambda: duckdb.connect(path, True, _READER)) as con:
            con.execute(_NO_PROGRESS_BAR)
            yield con


@contextmanager
def attached(path: Path, read_only: bool = True) -> Iterator[Connection]:
    """Attach the file to a DuckDB that stays, which costs a quarter of starting a new one."""
    with _exclusively(path):
        stays, start = False, time.monotonic()
        try:
            attachment = _attach(path, read_only)
            with attachment.host.cursor() as con:
                con.execute(f"USE store; {_NO_PROGRESS_BAR}; {_tuning(path)}")
                if read_only and not attachment.read_only:
                    con.execute("BEGIN TRANSACTION READ ONLY")
                yield con
            attachment.last_used = time.monotonic()
            # Detaching frees what DuckDB has cached, which after long work may be most of the file.
            quick = attachment.last_used - start < _LONG_SECONDS
            stays = quick and path in _lingering and not knock(path).exists()
        finally:
            if not stays:
                _detach()


@contextmanager
def lingering(path: Path) -> Iterator[None]:
    """Meanwhile the file stays attached from one use to the next, if that follows soon.

    Attaching and detaching take far longer than most queries do.
    """
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(_WATCH_SECONDS):
            with _ONE_CONNECTION:
                idle = _attachment and time.monotonic() - _attachment.last_used > _IDLE_SECONDS
                if idle or knock(path).exists():
                    _detach()

    threading.Thread(target=watch, daemon=True).start()
    try:
        _lingering.add(path)
        yield
    finally:
        ended.set()
        _lingering.discard(path)
        with _ONE_CONNECTION:
            _detach()


def _tuning(path: Path) -> str:
    """On a small store, more threads and statistics cost a query more than they save it."""
    if path.stat().st_size < _SMALL_BYTES:
        return "SET threads = 1; SET disabled_optimizers = 'statistics_propagation'"
    return "RESET threads; RESET disabled_optimizers"


def _attach(path: Path, read_only: bool) -> _Attachment:
    global _attachment
    if _attachment and _attachment.path == path and (read_only or not _attachment.read_only):
        return _attachment
    _detach()
    host, literal = _host(path.parent), str(path).replace("'", "''")
    _attachment = _Attachment(host, path, read_only)
    sql = f"ATTACH '{literal}' AS store (TYPE duckdb, READ_ONLY {read_only})"
    _when_free(path, lambda: host.execute(sql))
    return _attachment


def _detach() -> None:
    global _attachment
    if _attachment:
        try:
            _attachment.host.execute("DETACH DATABASE IF EXISTS store")
        except duckdb.Error:  # what was committed is in the log, and the next writer takes it
            _host.cache_clear()
            _attachment.host.close()
        _attachment = None


@lru_cache(maxsize=1)
def _host(folder: Path) -> Connection:
    """An empty DuckDB that spills into this folder. It holds no file while nothing is attached."""
    spill = folder / f"spill-{os.getpid()}"
    return duckdb.connect(config={**_WRITER, "temp_directory": str(spill)})


@contextmanager
def _exclusively(path: Path) -> Iterator[None]:
    try:
        with _ONE_CONNECTION:
            yield
    except _MACHINE_FAULTS as error:
        raise Incomplete(
            f"{path}: {error}\nWhat was stored before is safe. "
            "Remove the cause, and run the same command again."
        ) from error


def knock(path: Path) -> Path:
    """A file that exists while some process is waiting for the store."""
    return path.with_name("waiting")


def give_way(path: Path) -> None:
    """Let a waiting process in first, or one transaction after another would keep it out."""
    end = time.monotonic() + _GIVE_WAY_SECONDS
    while knock(path).exists():
        if time.monotonic() > end:  # it has died, or given up
            knock(path).unlink(missing_ok=True)
            return
        time.sleep(0.01)


def _when_free(path: Path, connect: Callable[[], Connection]) -> Connection:
    start, noted, knocked = time.monotonic(), False, False
    while True:
        try:
            con = connect()
        except duckdb.Error as error:
            said = str(error).replace(str(path), "")
            for sign, cause in _UNUSABLE.items():
                if sign in said:
                    raise InputError(Problem(cause, str(path))) from error
            if not re.search(r"\block\b|another process", said):
                raise
            found = re.search(r"held in (.*?\(PID \d+\))", said)
            held = f"{path} is held by {found[1] if found else 'another process'}."
            advice = "If that is your own DuckDB client, close it"
            if time.monotonic() - start > LOCK_WAIT_SECONDS:
                raise Incomplete(f"{held} {advice}; then run the same command again.") from error
            if not noted and time.monotonic() - start > _QUIET_SECONDS:
                log.warning("%s %s. Waiting up to %d s.", held, advice, LOCK_WAIT_SECONDS)
                noted = True
            with suppress(OSError):  # the folder may be read-only
                knock(path).touch()
                knocked = True
            time.sleep(random.uniform(0.01, 0.1))
        else:
            if knocked:
                knock(path).unlink(missing_ok=True)
            return con
