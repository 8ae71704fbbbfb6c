"""Runs from trees of spans, which OpenTelemetry, Langfuse and LangSmith all record."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from reviser.ingest import fields, payloads, transcripts
from reviser.ingest.trace import Found, Piece, Trace
from reviser.records import Json

Kind = Literal["tool", "agent", "model", "other"]

_PREFIX = re.compile(r"^(gen_ai\.)?(execute_tool|invoke_\w+|running tool:|tools/call|Tool:)\s+")
_UNIQUE_TO_A_RUN = re.compile(r"(?=[a-f]*\d)[0-9a-f]{8}", re.IGNORECASE)
_NOT_A_NAME = re.compile(r"unknown_service|(GET|POST|PUT|PATCH|DELETE)\b|\s*$")
_NAME_KEYS = (
    "plan",
    "plan.name",
    "metadata.plan",
    "gen_ai.workflow.name",
    "traceloop.workflow.name",
    "gen_ai.agent.name",
    "agent.name",
)
_LONGEST_ATTRIBUTE = 1000
WHOLE_TRACE = "(trace)"
"""The id of a span that stands for the trace itself. With no kind, it only brings scores."""


@dataclass(slots=True)
class Span:
    id: str
    parent: str | None = None
    name: str | None = None
    kind: Kind | None = None
    start: datetime | None = None
    end: datetime | None = None
    input: Json = None
    output: Json = None
    error: str | bool | None = None
    """True: it failed, and its output says how."""
    attributes: dict[str, Json] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    feedback: str | None = None

    def piece(self, trace_id: str) -> Piece:
        """Spans wait in memory for the rest of their trace, so prompts are not kept whole."""
        if self.kind != "tool":
            self.input = transcripts.said(payloads.arguments(self.input), "user")
            self.output = transcripts.said(payloads.decode(self.output), "assistant")
        self.name = self.name and _PREFIX.sub("", self.name)
        self.attributes = {
            key: value
            for key, value in self.attributes.items()
            if key.startswith("reviser.")
            or (isinstance(value, str) and len(value) < _LONGEST_ATTRIBUTE)
            or isinstance(value, int | float)
        }
        return Piece(trace_id, (trace_id, self), _assemble, across_files=True)


def flatten(attributes: Json, prefix: str = "") -> dict[str, Json]:
    """Nested attributes under dotted keys. Each object stays too, since it may be a payload."""
    flat = {}
    for key, value in attributes.items() if isinstance(attributes, dict) else ():
        if key.endswith("metadata"):
            value = payloads.decode(value)
        flat[prefix + key] = value
        if isinstance(value, dict) and prefix.count(".") < 4:
            flat |= flatten(value, f"{prefix}{key}.")
    return flat


def _assemble(pieces: Sequence[tuple[str, Span]]) -> Iterator[Found]:
    spans: dict[str, Span] = {}
    for _, span in pieces:
        _merge(spans.setdefault(span.id, span), span)
    if all(span.id == WHOLE_TRACE and span.kind is None for span in spans.values()):
        raise ValueError("this scores a trace that was not read with it; use `reviser label`")
    in_time = sorted(spans.values(), key=lambda span: span.start or datetime.max)
    tools = [span for span in in_time if span.kind == "tool" and not _is_echo(span, spans)]
    depths = _depths(spans)
    frame = sorted((s for s in in_time if s.id in depths), key=lambda span: depths[span.id])
    attributes: dict[str, Json] = {}
    for span in reversed(frame + tools):
        attributes |= span.attributes
    # The model's own spans speak for the run only when nothing around them does.
    outer = [span for span in frame if span.kind != "model"]
    models = [span for span in in_time if span.kind == "model" and span.id in depths]
    agent = next((span for span in outer if span.kind == "agent"), None)
    heads = [span for span in outer if span.parent is None or span is agent]
    failed = next((span for span in heads if span.error), None)
    starts, ends = ([t for s in in_time if (t := getattr(s, at))] for at in ("start", "end"))
    trace = Trace(
        calls=[
            payloads.tool_call(
                s.name or "unknown", s.input, s.output, s.error, fields.between(s.start, s.end)
            )
            for s in tools
        ],
        run_id=pieces[0][0],
        started_at=min(starts, default=None),
        duration_ms=fields.between(min(starts, default=None), max(ends, default=None)),
        input=_first([span.input for span in outer + models]),
        output=None if failed else _first([span.output for span in heads + models[::-1]]),
        error=payloads.without_traceback(fields.error_text(failed.error) or "") if failed else None,
        scores={k: v for span in reversed(frame) for k, v in span.scores.items()} or None,
        feedback=_first([span.feedback for span in frame]),
    )
    _apply_our_attributes(trace, attributes)
    names: list[Json] = [attributes.get(key) for key in _NAME_KEYS]
    names += [span.name for span in heads] + [attributes.get("service.name")]
    whole = any(span.parent is None for span in in_time)
    note = None if whole else "a trace has no root span, so the export may be incomplete"
    yield Found(trace, attributes, list(filter(_is_a_name, names)), note)


def _merge(kept: Span, other: Span) -> None:
    """One span may be listed twice, or as a start and an end."""
    if kept is not other:
        for name in Span.__slots__:
            value = getattr(kept, name)
            if name in ("attributes", "scores"):
                setattr(kept, name, getattr(other, name) | value)
            elif value is None or (value == {} and getattr(other, name) is not None):
                setattr(kept, name, getattr(other, name))


def _is_echo(span: Span, spans: dict[str, Span]) -> bool:
    """Two tracers often record one call, the one's span inside the other's."""
    outer = spans.get(span.parent or "")
    if not outer or outer is span or outer.kind != "tool" or outer.name != span.name:
        return False
    given = [payloads.arguments(s.input) for s in (outer, span) if s.input is not None]
    if len(given) == 2 and given[0] != given[1]:
        return False
    _merge(outer, span)
    return True


def _depths(spans: dict[str, Span]) -> dict[str, int]:
    """How far each span is below a root, leaving out the tools and all that is inside them."""
    children: dict[str | None, list[Span]] = {}
    for span in spans.values():
        if span.kind != "tool":
            children.setdefault(span.parent, []).append(span)
    # Spans whose parent was not exported rank below those that hang from a real root.
    queue = [
        (span, 0 if parent is None else len(spans))
        for parent, group in children.items()
        if parent not in spans
        for span in group
    ]
    for span, depth in queue:
        queue += [(child, depth + 1) for child in children.pop(span.id, [])]
    return {span.id: depth for span, depth in queue}


def _apply_our_attributes(trace: Trace, attributes: dict[str, Json]) -> None:
    for key, read in (
        ("plan", fields.name),
        ("version", fields.name),
        ("outcome", fields.outcome),
        ("feedback", fields.text),
        ("input", payloads.decode),
        ("output", payloads.decode),
    ):
        given = attributes.get(f"reviser.{key}", attributes.get(f"metadata.reviser.{key}"))
        if (value := fields.optional(read, given, f"reviser.{key}")) is not None:
            setattr(trace, key, value)


def _is_a_name(name: Json) -> bool:
    return isinstance(name, str) and not (_NOT_A_NAME.match(name) or _UNIQUE_TO_A_RUN.search(name))


def _first(values: Sequence[Json]) -> Json:
    return next((value for value in values if value is not None), None)
