"""Requests, replies, and what a model must provide."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

from reviser.records import Json, digest, dumps

CUT_OFF = "the reply was cut off at the token limit; raise `max_tokens` under [provider]"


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
    tools: tuple[dict[str, Json], ...] = ()
    """What the model may call, each as `name`, `description` and `parameters`."""
    turns: tuple[dict[str, Json], ...] = ()
    """What followed the prompt. Each is a reply's `text`, `tool_calls` and `blocks`, and then the
    `results` of those calls, as `id`, `text` and `failed`."""
    run: str = ""
    """Keeps two runs that look alike to the model from sharing their replies."""

    @cached_property
    def id(self) -> str:
        settings = self.max_tokens, self.temperature
        calling = (self.tools, self.turns, self.run) if self.tools else ()
        return digest(self.plan, self.version, self.system, self.prompt, *settings, *calling)

    @property
    def text(self) -> str:
        """All that is sent, for measuring."""
        return self.system + self.prompt + (dumps([self.tools, self.turns]) if self.tools else "")


class Terms(NamedTuple):
    """What a request is sent under."""

    max_input_tokens: int
    max_tokens: int
    sampling: dict[str, Json] | None
    """Those of `temperature`, `top_p` and `effort` that the user set."""


@dataclass(frozen=True)
class Reply:
    text: str
    problem: str | None = None
    """Why the text is unusable, such as being cut off or refused."""
    input_tokens: int | None = None
    """All of them, those read from the cache and written to it included."""
    output_tokens: int | None = None
    cached_tokens: int | None = None
    cost: float | None = None
    batch: bool = False
    model: str = ""
    request_id: str = ""
    call_id: str = ""
    """Like `model` and `request_id`, this is filled in when the reply is stored."""
    cache_write_tokens: int | None = None
    max_tokens: int | None = None
    sampling: dict[str, Json] | None = None
    """The limit and the settings that the reply was written under."""
    tool_calls: list[dict[str, Json]] | None = None
    """Each as `id`, `name` and `arguments`, which is JSON text as the model wrote it."""
    blocks: Json = None
    """A reply with tool calls in the provider's own form, to send back with their results."""

    def settles(self, terms: Terms) -> bool:
        """Whether it answers its request, as a cut-off reply does not once the limit is raised."""
        had_room = self.problem != CUT_OFF or (self.max_tokens or 0) >= terms.max_tokens
        return had_room and self.sampling == terms.sampling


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

    def __init__(
        self,
        message: str,
        *,
        transient: bool = False,
        maybe_billed: bool = True,
        retry_after: float | None = None,
        status: int | None = None,
    ) -> None:
        super().__init__(message)
        self.transient = transient
        """Whether another attempt, soon, may succeed."""
        self.maybe_billed = maybe_billed
        """Whether the provider may have done the work, as after a timeout."""
        self.retry_after = retry_after
        self.status = status


class Unusable(ModelError):
    """No request can succeed until the user acts: a bad key, or an unknown model."""


class OutOfCredit(ModelError):
    """The account can pay for no more."""


class Model(Protocol):
    @property
    def name(self) -> str: ...

    def complete(self, request: Request) -> Reply: ...


def estimate_tokens(text: str) -> int:
    """Three bytes to a token: code and JSON run denser than the four of English prose."""
    return -(-len(text.encode(errors="replace")) // 3)
