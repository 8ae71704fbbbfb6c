"""Rows of CSV and Parquet files, as records."""

import csv
import io
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import IO, TypeAlias

from reviser.errors import InputError, Problem
from reviser.reading import values
from reviser.reading.documents import Record, Shortcut, scan
from reviser.reading.text import NOT_UTF8, UNDECODED, open_text, peek

IsHeader: TypeAlias = Callable[[Sequence[str]], bool]

_JSON_LINE = re.compile(r'^[\s\ufeff\x1e]*(\[\s*)*(\{\s*["}]|\{\s*$|\]\s*$)', re.MULTILINE)
_TITLE_ROWS = 20


def read_any(
    file: IO[bytes],
    name: str,
    is_header: IsHeader,
    advice: str,
    shortcut: Shortcut | None = None,
) -> Iterator[Record | Problem]:
    """The records of a JSON, CSV or Parquet file, told apart by content.

    A table starts at the first row that `is_header` accepts; `advice` says what that takes.
    """
    if peek(file, 4) == b"PAR1":
        yield from _parquet(file, name)
        return
    with open_text(file, name) as text:
        head = text.read(2**16)
        text.seek(0)
        is_json = not head.strip() or head.lstrip()[0] in "{["
        if not is_json and (layout := _layout(head, is_header)):
            yield from _csv(text, name, *layout)
        elif is_json or _JSON_LINE.search(head):
            yield from scan(text, name, shortcut)
        else:
            first = head.strip().partition("\n")[0]
            cause = f"neither JSON nor a table that can be read: it starts {first!r:.120}. {advice}"
            raise InputError(Problem(cause, name))


def _layout(head: str, is_header: IsHeader) -> tuple[int, str] | None:
    """How many lines stand above the header, and the delimiter."""
    for above, line in enumerate(head.split("\n")[:_TITLE_ROWS]):
        if _JSON_LINE.match(line):
            break
        splits = {mark: next(_reader([line], mark, strict=False), []) for mark in ",;\t|"}
        mark = max(splits, key=lambda mark: len(splits[mark]))
        if is_header([cell.strip() for cell in splits[mark]]):
            return above, mark
    return None


def _reader(lines: Iterator[str] | list[str], mark: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=mark, skipinitialspace=True, strict=strict)


def _csv(text: IO[str], name: str, above: int, mark: str) -> Iterator[Record | Problem]:
    csv.field_size_limit(values.MAX_RECORD)
    read = above

    def lines() -> Iterator[str]:
        nonlocal read
        for line in islice(iter(lambda: text.readline(values.MAX_RECORD), ""), above, None):
            read += 1
            if len(line) == values.MAX_RECORD:
                raise InputError(Problem(values.TOO_BIG, name, read))
            yield line.removeprefix("\ufeff").replace("\x1a", "").rstrip(" \n") + "\n"

    source = lines()
    header = [cell.strip() for cell in next(_reader(source, mark, strict=False))]
    if twice := [cell for cell in header if cell and header.count(cell) > 1]:
        raise InputError(Problem(f"two columns are named {twice[0]!r}; rename one", name, read))
    width = max(n for n, cell in enumerate(header, 1) if cell)
    rows = _reader(source, mark, strict=True)
    while True:
        line = read + 1
        try:
            cells = [cell.strip() for cell in next(rows)]
        except StopIteration:
            return
        except csv.Error as error:
            lost = f"; lines {line} to {read} were not read" if read > line else ""
            yield Problem(f"not valid CSV ({error}); check its quotes{lost}", name, line)
            continue
        if not any(cells) or cells == header or cells == ["```"]:
            continue
        if any(cells[width:]):
            cause = f"{len(cells)} cells under {width} columns; quote cells that hold {mark!r}"
            yield Problem(cause, name, line)
        elif UNDECODED.search("".join(cells)):
            yield Problem(NOT_UTF8, name, line)
        else:
            padded = zip(header, chain(cells, [""] * width), strict=False)
            yield Record(line, {column: cell or None for column, cell in padded if column})


def _parquet(file: IO[bytes], name: str) -> Iterator[Record | Problem]:
    """A row's number stands for its line."""
    import duckdb

    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as con:
        # A copy, since DuckDB wants a path and would take `*` or `[` in the user's for a pattern.
        copy = Path(folder, "rows.parquet")
        with copy.open("wb") as target:
            shutil.copyfileobj(file, target)
        try:
            con.execute("SELECT to_json(_row) FROM read_parquet(?) _row", [str(copy)])
            rows = chain.from_iterable(iter(lambda: con.fetchmany(2048), []))
            for number, (row,) in enumerate(rows, 1):
                for found in scan(io.StringIO(row), name):
                    if isinstance(found, Problem):
                        yield found._replace(line=number)
                    else:
                        yield Record(number, found.value)
        except duckdb.Error as error:
            cause = f"not a sound Parquet file: {str(error).replace(str(copy), name):.200}"
            raise InputError(Problem(cause, name)) from error
