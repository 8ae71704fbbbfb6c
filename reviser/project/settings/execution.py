"""Settings for running plans."""

from dataclasses import dataclass

from reviser.project.settings.base import Section


@dataclass(frozen=True)
class Tools(Section):
    python: str | None = None
    depends: tuple[str, ...] = ()
    """Globs of further files whose change makes stored runs stale."""


@dataclass(frozen=True)
class Limits(Section):
    seconds: float = 5
    """The plan's own computing time."""
    tool_seconds: float = 15
    run_seconds: float = 120
    memory_mb: int = 256
    calls: int = 1000

    def __post_init__(self) -> None:
        self.require_positive("seconds", "tool_seconds", "run_seconds", "memory_mb", "calls")


@dataclass(frozen=True)
class Scoring(Section):
    python: str | None = None
    tolerance: float = 0
    relative_tolerance: float = 0
    ignore: tuple[str, ...] = ()


@dataclass(frozen=True)
class Engine(Section):
    """The user's own program for running plans that are not Python."""

    plan_file: str
    run: tuple[str, ...]
    validate: tuple[str, ...] | None = None
    guide: str | None = None


def split_target(target: str) -> tuple[str, str | None]:
    """Read "file.py" or "file.py:Name"."""
    file, colon, name = target.rpartition(":")
    return (file, name) if colon and name.isidentifier() else (target, None)
