"""Text files, however they were saved."""

import codecs
from pathlib import Path

from reviser.errors import InputError, Problem


def read_text(path: Path, name: str | None = None) -> str:
    """A file's text with Unix line ends. `name` is how errors refer to it."""
    name = name or str(path)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(Problem(f"cannot read: {error.strerror}", name)) from error
    encoding = "utf-16" if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(Problem("not UTF-8 text; save it as UTF-8", name, line)) from error
    return text.replace("\r\n", "\n").replace("\r", "\n")
