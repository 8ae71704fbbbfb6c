"""The errors that users meet."""

from typing import NamedTuple


class Problem(NamedTuple):
    """One thing wrong with the input, and where."""

    cause: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return f"{place}: {self.cause}" if place else self.cause


class InputError(Exception):
    """Bad usage or input; exit code 2."""

    def __init__(self, *problems: Problem | str) -> None:
        super().__init__(*problems)
        self.problems = [Problem(p) if isinstance(p, str) else p for p in problems]

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class Incomplete(Exception):
    """The work stopped short, and the same command will continue it; exit code 3."""


class Unmeasurable(Exception):
    """Raise it from a tool or scorer when the run says nothing of the plan, as in an outage."""
