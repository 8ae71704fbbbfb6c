"""Settings for calling models."""

from dataclasses import dataclass

from reviser.project.settings.base import Section


@dataclass(frozen=True)
class Provider(Section):
    base_url: str | None = None
    max_tokens: int = 16000
    concurrency: int = 8

    def __post_init__(self) -> None:
        self.require_positive("max_tokens", "concurrency")


@dataclass(frozen=True)
class Price(Section):
    """US dollars per million tokens."""

    input: float
    output: float
