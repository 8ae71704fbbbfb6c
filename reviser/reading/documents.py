"""JSON records from a file."""

import json
from collections.abc import Iterator
from pathlib import Path

from reviser.errors import Problem
from reviser.reading.text import read_text
from reviser.records import Json


def read_records(path: Path, name: str | None = None) -> Iterator[tuple[int, Json] | Problem]:
    """Each record with its line number, or the problem that stands in its place."""
    for number, line in enumerate(read_text(path, name).split("\n"), 1):
        if line.strip():
            try:
                yield number, json.loads(line)
            except json.JSONDecodeError as error:
                yield Problem(f"not valid JSON: {error.msg}", name or str(path), number)
