"""Laying blocks out as lines that fit a terminal. Text is wrapped, never cut or interpreted.

rich's tables would do, but importing and drawing them takes longer than a repeated `run`.
"""

import io
import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from reviser.render.blocks import Block, Cell, Diff, Facts, Heading, Paragraph, Table
from reviser.render.text import printable

_CODES = {"good": "32", "bad": "31", "warn": "33", "quiet": "2", "strong": "1"}
_GAP = 2
_NARROWEST_COLUMN = 20
_NARROWEST_REMARK = 36

Line = list[Cell]


def show(blocks: Iterable[Block], piped_width: int = 100) -> None:
    width = max(shutil.get_terminal_size((piped_width, 0)).columns, 40)
    able = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    colour = bool(able or os.environ.get("FORCE_COLOR")) and not os.environ.get("NO_COLOR")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.stdout.write(draw(blocks, width, colour))
    sys.stdout.flush()


def draw(blocks: Iterable[Block], width: int, colour: bool = False) -> str:
    lines: list[Line] = []
    under_heading = True
    for block in blocks:
        if not under_heading or (lines and isinstance(block, Heading)):
            lines.append([])
        lines.extend(_lines(block, width))
        under_heading = isinstance(block, Heading)

    def paint(cell: Cell) -> str:
        visible = colour and cell.tone and cell.text.strip()
        return f"\x1b[{_CODES[cell.tone]}m{cell.text}\x1b[0m" if visible else cell.text

    return "".join("".join(map(paint, line)).rstrip() + "\n" for line in lines)


def _lines(block: Block, width: int) -> Iterable[Line]:
    match block:
        case Heading(text):
            return _row([Cell(_clean(text), "strong")], [width])
        case Paragraph(text, tone):
            return _row([Cell(_clean(text), tone)], [width])
        case Diff():
            return ([Cell(printable(text), tone)] for text, tone in block.lines)
        case Facts():
            return _facts(block.cells, width)
        case Table():
            return _table(block, width)


def _facts(items: Sequence[tuple[str, Cell]], width: int) -> Iterator[Line]:
    rows = [[Cell(_clean(label)), Cell(_clean(text), tone)] for label, (text, tone) in items]
    left = min(max((_width(row[0].text) for row in rows), default=0), width * 3 // 4)
    for row in rows:
        yield from _row(row, [left, width - left - _GAP])


def _table(table: Table, width: int) -> Iterator[Line]:
    head = [Cell(_clean(name), "strong") for name in table.columns]
    rows = [[Cell(_clean(text), tone) for text, tone in row] for row in table.cells]
    wanted = [max(_width(cell.text) for cell in column) for column in zip(head, *rows, strict=True)]
    room = width - sum(wanted[:-1]) - _GAP * (len(wanted) - 1)
    under = table.remarks and room < min(wanted[-1], _NARROWEST_REMARK)
    if table.remarks:
        wanted = wanted[:-1] if under else [*wanted[:-1], min(wanted[-1], room)]
    widths = _fit(wanted, width)
    if widths is None:
        for number, row in enumerate(rows):
            yield from [[Cell("─" * min(width, 40), "quiet")]] * bool(number)
            yield from _facts(list(zip(table.columns, row, strict=True)), width)
        return
    right = [name in table.numeric for name in table.columns]
    for row in [head, *rows]:
        yield from _row(row, widths, right)
        if under and row[-1].text:
            yield from _row([Cell(""), row[-1]], [0, width - _GAP])
        if row is head:
            yield [Cell((" " * _GAP).join("─" * size for size in widths), "quiet")]


def _fit(wanted: list[int], width: int) -> list[int] | None:
    """Narrow the widest columns until all fit; None if they would be too narrow to read."""
    room = width - _GAP * (len(wanted) - 1)
    for most in range(width, _NARROWEST_COLUMN - 1, -1):
        widths = [min(size, most) for size in wanted]
        if sum(widths) <= room:
            return widths
    return None


def _row(row: Sequence[Cell], widths: Sequence[int], right: Sequence[bool] = ()) -> Iterator[Line]:
    wrapped = [_wrap(cell.text, size) for cell, size in zip(row, widths, strict=False)]
    for parts in zip_longest(*wrapped, fillvalue=""):
        line = []
        for n, part in enumerate(parts):
            pad = " " * (widths[n] - _width(part))
            before, after = (pad, "") if right and right[n] else ("", pad)
            line += [Cell(before), Cell(part, row[n].tone), Cell(after + " " * _GAP)]
        yield line


def _wrap(text: str, width: int) -> list[str]:
    lines = []
    for line in text.split("\n"):
        if _width(line) <= width:
            lines.append(line)
            continue
        for part in textwrap.wrap(line, width, break_on_hyphens=" " not in line):
            if part.isascii():
                lines.append(part)
            else:
                from rich.cells import chop_cells

                lines += chop_cells(part, width)
    return lines


def _width(text: str) -> int:
    if text.isascii():
        return max(map(len, text.split("\n"))) if "\n" in text else len(text)
    from rich.cells import cell_len

    return max(map(cell_len, text.split("\n")))


def _clean(text: str) -> str:
    return printable(text).expandtabs(4)
