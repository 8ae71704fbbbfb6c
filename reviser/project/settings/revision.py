"""Settings for what a request may hold."""

import re
from dataclasses import dataclass

from reviser.project.settings.base import Section


@dataclass(frozen=True)
class RequestSettings(Section):
    tokens: int = 6500
    expected: bool = True
    """Whether requests show expected values."""

    def __post_init__(self) -> None:
        self.require_positive("tokens")


@dataclass(frozen=True)
class Privacy(Section):
    secrets: bool = True
    emails: bool = False
    phones: bool = False
    patterns: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for pattern in self.patterns:
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"`patterns` has a bad regex, {pattern!r}: {error}") from None
