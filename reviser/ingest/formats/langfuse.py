"""Langfuse: a trace with its observations, from the UI or the API, or either on its own."""

from collections.abc import Iterator

from reviser.ingest import conventions, fields, payloads
from reviser.ingest.fields import Fields
from reviser.ingest.spans import WHOLE_TRACE, Kind, Span, flatten
from reviser.ingest.trace import Piece
from reviser.reading.values import fold
from reviser.records import Json

_KINDS: dict[str, Kind] = {"tool": "tool", "agent": "agent", "generation": "model"}


def recognises(record: dict[str, Json]) -> bool:
    given = Fields(record)
    if "id" in given.child("trace"):
        return True
    return _is_trace(given) or _is_observation(given) or _is_score(given)


def _is_score(given: Fields) -> bool:
    return all(key in given for key in ("trace_id", "name", "value", "data_type"))


def _is_trace(given: Fields) -> bool:
    marks = ("observations", "html_path", "bookmarked")
    return "id" in given and any(mark in given for mark in marks)


def _is_observation(given: Fields) -> bool:
    has_ids = all(key in given for key in ("id", "trace_id", "type"))
    return has_ids and "span_id" not in given and ("start_time" in given or "level" in given)


def read(record: dict[str, Json]) -> Iterator[Piece]:
    given = Fields(record)
    if _is_observation(given):
        yield _observation(given, None)
        return
    if _is_score(given):
        if given("trace_id"):  # or else it is of a session or a data set
            yield _scored(Span(WHOLE_TRACE), [record]).piece(str(given("trace_id")))
        return
    trace = given.child("trace") if "trace" in given else given
    trace_id = fields.optional(fields.name, trace("id"), "id")
    if not trace_id:
        raise ValueError("the trace has no `id`")
    root = Span(WHOLE_TRACE, name=trace("name") and str(trace("name")), kind="agent")
    root.start = fields.time_if_any(trace("timestamp"))
    root.input, root.output = trace("input"), trace("output")
    root.attributes = _attributes(trace) | {"gen_ai.workflow.name": root.name}
    yield _scored(root, trace.each("scores") or given.each("scores")).piece(trace_id)
    # The UI lists observations twice, and only the outer list has their input and output.
    for observation in given.each("observations") + trace.each("observations"):
        yield _observation(Fields(observation), trace_id)


def _scored(root: Span, scores: list[dict[str, Json]]) -> Span:
    comments = []
    for score in map(Fields, scores):
        name, value = str(score("name")), payloads.decode(score("value"))
        # A category's number is only its place in a list.
        if isinstance(value, int | float) and score("data_type") != "CATEGORICAL":
            root.scores[name] = float(value)
        root.attributes[name] = score("string_value") or value
        if score("comment"):
            comments.append(f"{name}: {score('comment')}")
    root.feedback = "\n".join(comments) or None
    return root


def _observation(given: Fields, trace_id: str | None) -> Piece:
    trace_id = trace_id or given("trace_id")
    if not trace_id or not given("id"):
        raise ValueError("an observation has no `id` or no `traceId`")
    parent = None if given("is_root_observation") is True else given("parent_observation_id")
    span = Span(
        str(given("id")),
        parent and str(parent),
        given("name") and str(given("name")),
        _KINDS.get(fold(str(given("type")))),
        fields.time_if_any(given("start_time")),
        fields.time_if_any(given("end_time")),
        given("input"),
        given("output"),
        attributes=_attributes(given),
    )
    if fold(str(given("level"))) == "error":
        span.error = fields.error_text(given("status_message")) or True
    conventions.interpret(span)
    if span.kind == "tool" and "langsmith.span.kind" in span.attributes:
        span.input = payloads.inside(span.input, "input")
    return span.piece(str(trace_id))


def _attributes(given: Fields) -> dict[str, Json]:
    metadata = payloads.decode(given("metadata"))
    recorded = Fields(metadata)
    return (
        {key: given(key) for key in ("name", "version", "release", "session_id", "environment")}
        | {"gen_ai.workflow.name": given("trace_name"), "trace_name": given("trace_name")}
        | flatten(metadata)
        | flatten(metadata, "metadata.")
        | flatten(payloads.decode(recorded("resource_attributes")))
        | flatten(payloads.decode(recorded("attributes")))
    )
