"""OpenTelemetry spans, as OTLP JSON, Tempo, Jaeger, Zipkin, Phoenix and the SDKs write them."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from reviser.ingest import conventions, fields, payloads
from reviser.ingest.fields import Fields
from reviser.ingest.spans import Span, flatten
from reviser.ingest.trace import Piece
from reviser.reading.values import fold
from reviser.records import Json

_BATCHES = ("resource_spans", "batches")
_ATTRIBUTES = ("attributes", "span_attributes", "tags")


def recognises(record: dict[str, Json]) -> bool:
    given = Fields(record)
    if any(key in given for key in (*_BATCHES, "resource_logs", "resource_metrics")):
        return True
    if "trace_id" in given and "spans" in given:
        return True
    if not _trace_id(given):
        return False
    has_id = given("span_id", "context.span_id") or given.child("context")("span_id")
    return bool(has_id) or ("id" in given and ("attributes" in given or "local_endpoint" in given))


def read(record: dict[str, Json]) -> Iterator[Piece]:
    given = Fields(record)
    for batch in map(Fields, given.each(*_BATCHES)):
        resource = _attributes(batch.child("resource")("attributes"))
        for group in map(Fields, batch.each("scope_spans", "instrumentation_library_spans")):
            scope = {"otel.scope.name": group.child("scope", "instrumentation_library")("name")}
            for span in group.each("spans"):
                yield from _spans(span, resource | scope, None)
    if "spans" in given:
        for span in given.each("spans"):
            process = given.child("processes").child(str(span.get("processID")))
            resource = _attributes(process("tags")) | {"service.name": process("service_name")}
            yield from _spans(span, resource, given("trace_id"))
    elif _trace_id(given):
        yield from _spans(record, {}, None)


def _trace_id(span: Fields) -> Json:
    return span("trace_id", "context.trace_id") or span.child("context")("trace_id")


def _spans(record: dict[str, Json], resource: dict[str, Json], trace_id: Json) -> Iterator[Piece]:
    given = Fields(record)
    trace_id = _id(_trace_id(given) or trace_id, 32)
    own = given.child("context")("span_id") or given("span_id", "context.span_id", "id")
    if not trace_id or not (span_id := _id(own, 16)):
        raise ValueError("a span has no trace id or no span id")
    attributes = (
        resource
        | _attributes(given.child("resource")("attributes") or given("resource_attributes"))
        | _attributes(given(*_ATTRIBUTES))
        | flatten(
            {k[11:]: payloads.decode(v) for k, v in record.items() if k[:11] == "attributes."}
        )
    )
    if service := given.child("local_endpoint")("service_name") or given("service_name"):
        attributes.setdefault("service.name", service)
    if scope := given.child("scope", "instrumentation_scope")("name"):
        attributes["otel.scope.name"] = scope
    if kind := given("span_kind"):  # Phoenix lifts it out of the attributes
        attributes.setdefault("openinference.span.kind", kind)
    name = given("name", "operation_name", "span_name")
    span = Span(span_id, _id(_parent(given), 16), name and str(name), attributes=attributes)
    span.start, span.end = _times(given)
    span.error = _status(given, attributes)
    events = given.each("events", "span_events", "logs", "annotations")
    conventions.interpret(span, [_event(event) for event in events])
    yield span.piece(trace_id)
    for child in given.each("child_spans", "children"):
        yield from _spans({"parent_id": own} | child, resource, trace_id)


def _parent(span: Fields) -> Json:
    references = [Fields(reference)("span_id") for reference in span.each("references")]
    linked = span.child("parent", "parent_span_context")("span_id")
    return span("parent_span_id", "parent_id") or linked or next(iter(references), None)


def _id(value: Json, digits: int) -> str | None:
    """In hexadecimal, so that one trace has one id however it was exported."""
    text = f"{value:x}" if isinstance(value, int) else str(value or "").removeprefix("0x")
    if text.endswith("="):
        with suppress(ValueError):
            text = base64.b64decode(text, validate=True).hex()
    if not text.strip("0"):
        return None
    is_hex = re.fullmatch(r"[0-9a-fA-F]+", text)
    short = isinstance(value, int) or len(text) > digits * 0.8  # Jaeger drops leading zeros
    return text.lower().zfill(digits if short else 0) if is_hex else text


def _times(span: Fields) -> tuple[datetime | None, datetime | None]:
    def time(value: Json) -> datetime | None:
        match value:
            case [int(seconds), int(nanoseconds)]:  # JavaScript's
                value = seconds * 10**9 + nanoseconds
        return fields.time_if_any(value)

    start = time(span("start_time_unix_nano", "start_time", "timestamp"))
    end = time(span("end_time_unix_nano", "end_time"))
    length = payloads.decode(span("duration"))
    if start and not end and isinstance(length, int | float):
        # Microseconds, except in the tables that the collector writes to ClickHouse.
        end = start + timedelta(microseconds=length / (1000 if "span_name" in span else 1))
    return start, end


def _status(span: Fields, attributes: dict[str, Json]) -> str | bool | None:
    status = span.child("status")
    code = status("code", "status_code") or span("status_code", "status")
    code = fold(str(code or attributes.get("otel.status_code")).removesuffix(".0"))
    tag = attributes.get("error")
    said = tag if "local_endpoint" in span else None  # Zipkin's tag holds the message
    if not (code == "2" or code.endswith("error") or tag in (True, "true") or said is not None):
        return None
    message = status("message", "description") or span("status_message")
    message = message or (said != "true" and said)
    return fields.error_text(message or attributes.get("otel.status_description")) or True


def _event(record: dict[str, Json]) -> tuple[str, dict[str, Json]]:
    given = Fields(record)
    if isinstance(named := payloads.decode(given("value")), dict) and len(named) == 1:  # Zipkin's
        return next((name, _attributes(inner)) for name, inner in named.items())
    attributes = _attributes(given("attributes", "fields"))
    return str(given("name", "event_name") or attributes.get("event")), attributes


def _attributes(given: Json) -> dict[str, Json]:
    given = payloads.decode(given)
    return flatten(_pairs(given) if isinstance(given, list) else given)


def _pairs(given: list[Json]) -> dict[str, Json]:
    pairs = [Fields(pair) for pair in given]
    return {str(pair("key")): _value(pair("value")) for pair in pairs}


def _value(value: Json) -> Json:
    """OTLP wraps each value in an object that names its type."""
    if not isinstance(value, dict):
        return value
    given = Fields(value)
    if "kvlist_value" in given:
        return _pairs(given.child("kvlist_value").each("values"))
    if "array_value" in given:
        return [_value(item) for item in given.child("array_value").each("values")]
    if (whole := given("int_value")) is not None:
        return int(whole)
    return next(iter(value.values()), None)
