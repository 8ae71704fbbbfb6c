"""Rows on their way to the store. They wait in a file, which DuckDB then reads."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec

from reviser.ingest.rows import Row

_encode_lines = msgspec.json.Encoder().encode_lines
_decode = msgspec.json.Decoder(Row).decode


class Batch:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.ids: list[str] = []
        self.plans: dict[str, int] = defaultdict(int)
        self.guessed: dict[str, int] = defaultdict(int)
        self.calls = self.errors = self.size = self.longest = 0
        self._file = path.open("wb", buffering=2**20)

    def add(self, row: Row) -> None:
        size = self._file.write(_encode_lines((row,)))
        self.size += size
        if size > self.longest:
            self.longest = size
        self.ids.append(row.given_id)
        self.calls += row.calls
        self.errors += row.errors
        self.plans[row.plan] += 1
        if row.guessed:
            self.guessed[row.plan] += 1

    def close(self) -> None:
        self._file.close()

    def rows(self) -> Iterator[Row]:
        with self.path.open("rb") as file:
            yield from map(_decode, file)
