"""Where a report goes, and in what format."""

from __future__ import annotations

import io
import json
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from reviser.errors import InputError, Problem
from reviser.files import write_atomically
from reviser.progress import log
from reviser.records import dumps
from reviser.render import screen, terminal
from reviser.render.blocks import Block

if TYPE_CHECKING:
    from reviser.comparison import Comparison
    from reviser.evidence import Report
    from reviser.store import Store

Format = Literal["terminal", "markdown", "html", "json"]
_SUFFIXES: dict[str, Format] = {
    ".html": "html", ".htm": "html", ".md": "markdown", ".markdown": "markdown",
    ".json": "json", ".txt": "terminal",
}  # fmt: skip


@dataclass(frozen=True)
class Output:
    format: Format
    file: Path | None = None
    """None for stdout."""

    @classmethod
    def choose(cls, form: Format | None, as_json: bool, file: Path | None) -> Output:
        """Settle the options before any work is done for them."""
        if as_json and form not in (None, "json"):
            raise InputError(f"--json and --format {form} disagree; give one of them")
        form = "json" if as_json else form
        if file is None or str(file) == "-":
            return cls(form or "terminal")
        if file.is_dir():
            raise InputError(Problem("is a folder; name a file, such as report.html", str(file)))
        if not file.parent.is_dir():
            raise InputError(Problem("its folder does not exist; create it first", str(file)))
        if not (form := form or _SUFFIXES.get(file.suffix.lower())):
            cause = "the name gives no format; end it in .html, .md, .json or .txt, or add --format"
            raise InputError(Problem(cause, str(file)))
        return cls(form, file)

    def reports(self, store: Store, reports: Sequence[Report], detailed: bool) -> None:
        if self.format == "terminal":
            self._draw(terminal.report_blocks(reports, detailed))
        elif self.format == "json":
            self._json({"plans": [asdict(report) for report in reports]})
        elif self.format == "markdown":
            from reviser.render.markdown import report_markdown

            self._write(report_markdown(reports))
        else:
            from reviser.render.html import report_html

            self._write(report_html(store, reports))

    def comparison(self, store: Store, compared: Comparison) -> None:
        if self.format == "terminal":
            self._draw(terminal.comparison_blocks(compared))
        elif self.format == "json":
            self._json(compared.to_json())
        elif self.format == "markdown":
            from reviser.render.markdown import comparison_markdown

            self._write(comparison_markdown(compared))
        else:
            from reviser.render.html import comparison_html

            self._write(comparison_html(store, compared))

    def _draw(self, blocks: Sequence[Block]) -> None:
        if self.file:
            self._write(screen.draw(blocks, width=100))
        else:
            screen.show(blocks)

    def _json(self, document: object) -> None:
        self._write(json.dumps(json.loads(dumps(document)), indent=2) + "\n")

    def _write(self, text: str) -> None:
        if self.file:
            write_atomically(self.file, text)
            log.info("Wrote %s.", self.file)
        else:
            write_stdout(text)


def write_stdout(text: str) -> None:
    """In UTF-8 whatever the locale, since a document on stdout is on its way to a file."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    sys.stdout.write(text)
    sys.stdout.flush()
