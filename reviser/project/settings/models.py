"""Settings for calling models."""

import math
from dataclasses import dataclass

from reviser.project.settings.base import Section


@dataclass(frozen=True)
class Provider(Section):
    base_url: str | None = None
    max_tokens: int = 16000
    concurrency: int = 8
    timeout: float = 600
    retries: int = 3
    temperature: float | None = None
    top_p: float | None = None
    effort: str | None = None
    """How hard a reasoning model thinks, in the provider's own words."""
    batch_size: int = 100_000
    poll_seconds: float = 60

    def __post_init__(self) -> None:
        self.require_positive("max_tokens", "concurrency", "timeout", "batch_size", "poll_seconds")
        _require_amounts(self, "timeout", "retries", "temperature", "top_p", "poll_seconds")
        if self.base_url is not None and not self.base_url.startswith(("http://", "https://")):
            raise ValueError("`base_url` must start with http:// or https://")

    def sampling(self, temperature: float | None = None) -> dict[str, float | str]:
        """What the user set, and no default: many models refuse these parameters."""
        chosen = {
            "temperature": self.temperature if temperature is None else temperature,
            "top_p": self.top_p,
            "effort": self.effort or None,
        }
        return {name: value for name, value in chosen.items() if value is not None}


@dataclass(frozen=True)
class Price(Section):
    """US dollars per million tokens."""

    input: float
    output: float
    cached_input: float | None = None
    cache_write: float | None = None
    batch_factor: float = 0.5

    def __post_init__(self) -> None:
        _require_amounts(self, "input", "output", "cached_input", "cache_write", "batch_factor")


def _require_amounts(section: Section, *names: str) -> None:
    for name in names:
        value = getattr(section, name)
        if value is not None and not 0 <= value < math.inf:
            raise ValueError(f"`{name}` must be a finite number, 0 or above")
