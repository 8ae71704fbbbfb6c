"""Requests, replies, and what a model must provide."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from reviser.records import digest


@dataclass(frozen=True)
class Request:
    plan: str
    version: str
    purpose: str
    system: str
    prompt: str
    max_tokens: int | None = None
    temperature: float | None = None
    """These two override the provider settings, for one role of a strategy."""

    @cached_property
    def id(self) -> str:
        return digest(
            self.plan, self.version, self.system, self.prompt, self.max_tokens, self.temperature
        )


@dataclass(frozen=True)
class Reply:
    text: str
    problem: str | None = None
    """Why the text is unusable, such as being cut off or refused."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    cost: float | None = None
    batch: bool = False
    model: str = ""
    request_id: str = ""
    call_id: str = ""
    """Like `model` and `request_id`, this is filled in when the reply is stored."""


@dataclass(frozen=True)
class Estimate:
    """What one request would take, in tokens and US dollars. A cost is None if unpriced."""

    plan: str
    model: str | None
    input_tokens: int
    output_tokens: int
    cost: float | None
    max_cost: float | None
    """The cost if the reply uses all the tokens that it may."""


class ModelError(Exception):
    """The model gave no reply. Nothing is remembered, so the same command asks again."""


class Model(Protocol):
    @property
    def name(self) -> str: ...

    def complete(self, request: Request) -> Reply: ...


def estimate_tokens(text: str) -> int:
    """Three bytes to a token: code and JSON run denser than the four of English prose."""
    return -(-len(text.encode(errors="replace")) // 3)
