"""Noticing which files the tools read, so that a change to one makes stored runs stale."""

import hashlib
import os
import sys
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

Files = dict[str, str | None]
"""By path, a hash of the content. None marks a file that tools write, and so not an input."""

_NOT_INPUTS = ("/dev/", "/proc/", "/sys/", "/etc/", "/usr/")
_HASH_UP_TO = 2**26


def fingerprint(path: Path) -> str:
    try:
        status = path.stat()
        if not path.is_file() or status.st_size > _HASH_UP_TO:
            return f"{status.st_size}@{status.st_mtime_ns}" if path.is_file() else "other"
        return hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    except OSError:
        return "absent"


class Dependencies:
    """Watches this process open files, from now on. Installed packages are left out."""

    def __init__(self, root: Path) -> None:
        self._root = root
        installed = {sys.prefix, sys.base_prefix, str(Path(__file__).parents[1])}
        outside = [p for p in (*installed, *_NOT_INPUTS) if not root.is_relative_to(p)]
        self._skipped = tuple(outside)
        self._opened: set[tuple[str, bool]] = set()
        self._waiting: list[tuple[str, bool]] = []
        sys.addaudithook(self._hear)

    def _hear(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(args[0], str | os.PathLike):
            opened = (os.fsdecode(args[0]), bool(args[2] & (os.O_WRONLY | os.O_RDWR)))
            if opened not in self._opened:
                self._opened.add(opened)
                self._waiting.append(opened)

    def news(self) -> Files:
        """The files first opened since the last call."""
        waiting, self._waiting = self._waiting, []
        files: Files = {}
        for name, written in sorted(waiting, key=lambda opened: opened[1]):
            path = Path(source_from_cache(name) if "__pycache__" in name else name).absolute()
            if str(path).startswith(self._skipped) or "site-packages" in path.parts:
                continue
            key = path.relative_to(self._root) if path.is_relative_to(self._root) else path
            files[str(key)] = None if written else fingerprint(path)
        return files
