"""Settings for running plans."""

import keyword
import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from reviser.project.settings.base import FINITE, NOT_NEGATIVE, POSITIVE, Section
from reviser.support.assets import PROMPTS


@dataclass(frozen=True)
class Server(Section):
    """An MCP server. `${NAME}` in `command`, `url`, `env` or `headers` is read when it starts."""

    command: tuple[str, ...] = ()
    url: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    live: tuple[str, ...] = ()
    replay: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    lists: tuple[str, ...] = ()
    """Tools that return a list without declaring it, which cannot be told from one item or none."""

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command` or `url`")
        if self.url and not self.url.startswith(("http://", "https://", "${")):
            raise ValueError("`url` must start with http:// or https://")
        if self.env if self.url else self.headers:
            raise ValueError("`env` goes with `command`, and `headers` with `url`")

    def returns_list(self, tool: str) -> bool:
        return _listed(tool, self.lists)

    def policy(self, tool: str) -> Literal["live", "replay", "deny"]:
        """The most careful list that names the tool decides."""
        if _listed(tool, self.deny):
            return "deny"
        if _listed(tool, self.replay):
            return "replay"
        return "live" if _listed(tool, self.live) else "deny"


@dataclass(frozen=True)
class Api(Section):
    """An HTTP API. `${NAME}` in `base_url`, `headers` or `query` is read when it is called."""

    base_url: str
    openapi: str | None = None
    operations: dict[str, str] = field(default_factory=dict)
    """Names for routes that no OpenAPI document has, as in `get_order = "GET /orders/{id}"`."""
    headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    env: str | None = None
    """The environment variable in which an engine finds the address of its run's stand-in."""
    timeout: float = field(default=10, metadata=POSITIVE | FINITE)
    max_bytes: int = field(default=2**23, metadata=POSITIVE)
    keep_headers: tuple[str, ...] = ()
    """Further response headers that an engine is shown, and that its traces therefore keep."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"(https?://[^/?#@\s]|\$\{)[^?#\s]*", self.base_url):
            raise ValueError("`base_url` must start with http:// or https://, and have no query")
        if re.match(r"https?://[^/]*@", self.base_url):
            raise ValueError("`base_url` must hold no credentials; give them in `headers`")
        if self.env is not None and not self.env.isidentifier():
            raise ValueError('`env` must be the name of a variable, such as "ERP_URL"')
        for name, route in self.operations.items():
            if not re.fullmatch(r"(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) /[^\s?#]*", route):
                raise ValueError(f'`{name}` must be a method and a path, as "GET /orders/{{id}}"')


@dataclass(frozen=True)
class Tools(Section):
    python: str | None = None
    depends: tuple[str, ...] = ()
    """Globs of further files whose change makes stored runs stale."""
    live: bool | Literal["reads"] = True
    """False guarantees that no tool is called. "reads" lets a replay call tools that only read."""
    live_reads: int = field(default=5000, metadata=NOT_NEGATIVE)
    """The most reads that one command may send to real tools on behalf of replays."""
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    mcp: dict[str, Server] = field(default_factory=dict)
    http: dict[str, Api] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in (*self.mcp, *self.http):
            if "." in name or name != callable_name(name):
                raise ValueError(f"plans cannot write tools.{name}; rename the server `{name}`")
            if name in self.mcp and name in self.http:
                raise ValueError(f"`{name}` is both an MCP server and an HTTP API; rename one")
        variables = [api.env for api in self.http.values() if api.env]
        if len(set(variables)) < len(variables):
            raise ValueError("two HTTP APIs have the same `env`; give each its own")

    def kind(self, tool: str) -> Literal["read", "write", "unclassified"]:
        # Plans spell the dots in a server's own name for a tool as underscores.
        respelt = tuple(
            re.sub(r"\..*", lambda rest: "." + rest[0][1:].replace(".", "_"), glob)
            for glob in self.writes
            if self.mcp
        )
        if _listed(tool, self.writes + respelt):
            return "write"
        return "read" if _listed(tool, self.reads) else "unclassified"


@dataclass(frozen=True)
class Limits(Section):
    seconds: float = field(default=5, metadata=POSITIVE)
    """The plan's own computing time."""
    tool_seconds: float = field(default=15, metadata=POSITIVE)
    run_seconds: float = field(default=120, metadata=POSITIVE)
    memory_mb: int = field(default=256, metadata=POSITIVE)
    calls: int = field(default=1000, metadata=POSITIVE)


@dataclass(frozen=True)
class Scoring(Section):
    python: str | None = None
    plans: dict[str, str] = field(default_factory=dict)
    """Scorers by a plan's name or a glob. The first that fits is used instead of `python`."""
    tolerance: float = field(default=0, metadata=NOT_NEGATIVE)
    relative_tolerance: float = field(default=0, metadata=NOT_NEGATIVE)
    ignore: tuple[str, ...] = ()
    gate: Literal["strict", "net", "careful"] = "strict"
    """A "net" gate accepts a gain that a sign test supports. A "careful" one asks more."""

    def scorer_of(self, plan: str) -> str | None:
        own = (target for glob, target in self.plans.items() if fnmatchcase(plan, glob))
        return self.plans.get(plan) or next(own, self.python)


@dataclass(frozen=True)
class Engine(Section):
    """How plans run outside the sandbox: by the user's own program, or on a test n8n."""

    plan_file: str
    run: tuple[str, ...] = ()
    validate: tuple[str, ...] | None = None
    guide: str | None = None
    replays: bool = False
    """The user's word that, given a recording, the engine calls nothing real."""
    n8n: str | None = None
    """The address of a test n8n, which then takes the place of `run` and `validate`."""

    def __post_init__(self) -> None:
        if self.n8n is not None:
            if self.run or self.validate:
                raise ValueError("`n8n` takes the place of `run` and `validate`; remove them")
            if not self.n8n.startswith(("http://", "https://")):
                raise ValueError("`n8n` must start with http:// or https://")
        elif not self.run:
            raise ValueError("`run` must name a program")
        if self.validate == ():
            raise ValueError("`validate` must name a program")
        own = self.plan_file in ("task.md", "variants.jsonl", "preconditions.py")
        if own or not re.fullmatch(r"[^/\\]*\w", self.plan_file):
            raise ValueError('`plan_file` must be a file name of its own, such as "plan.json"')

    def uses_stand_in(self, tools: Tools) -> bool:
        """Whether the engine's calls are those that reach reviser's stand-in for an HTTP API."""
        return bool(self.n8n) or any(api.env for api in tools.http.values())

    def guide_files(self, root: Path) -> list[Path]:
        """The texts that teach a model the plans' format: ours, if any, and then the user's."""
        shipped = [PROMPTS / "n8n_guide.md"] if self.n8n else []
        return shipped + ([root / self.guide] if self.guide else [])


@lru_cache(maxsize=4096)
def callable_name(tool: str) -> str:
    """A tool's name as a plan can write it after `tools.`: get-issue is get_issue."""
    parts = [re.sub(r"\W|^(?=\d)|^$", "_", part) for part in tool.split(".")]
    return ".".join(f"{part}_" if keyword.iskeyword(part) else part for part in parts)


def named_arguments(args: object) -> dict[str, Any]:
    """A trace's arguments by name. Those that it gives by position are named $1, $2 and so on."""
    if isinstance(args, dict):
        return args
    values = args if isinstance(args, list) else [] if args in (None, "") else [args]
    return {f"${number}": value for number, value in enumerate(values, 1)}


@lru_cache(maxsize=4096)
def _listed(tool: str, globs: tuple[str, ...]) -> bool:
    """Whether any glob fits, in the tool's own spelling or in a plan's."""
    return any(
        fnmatchcase(tool, glob)
        or ("*" not in glob and callable_name(tool) == callable_name(glob))
        or fnmatchcase(callable_name(tool), re.sub(r"[^\w.*?]", "_", glob))
        for glob in globs
    )


def split_target(target: str) -> tuple[str, str | None]:
    """Read "file.py" or "file.py:Name"."""
    file, colon, name = target.rpartition(":")
    return (file, name) if colon and name.isidentifier() else (target, None)
