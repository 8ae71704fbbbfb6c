"""AWS Step Functions: execution histories, and the same events as CloudWatch logs them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviser.ingest import fields, payloads
from reviser.ingest.fields import Fields
from reviser.ingest.trace import Found, Piece, Trace, TraceCall
from reviser.reading.values import fold
from reviser.records import Json

_EVENT = re.compile(r"(Execution|Task|LambdaFunction|Activity|Map|Evaluation|\w+State)[A-Z]\w+")
_SCHEDULED = re.compile(r"(Task|LambdaFunction|Activity)Scheduled")
_CALL_ENDED = re.compile(r"(Task|LambdaFunction|Activity)(Succeeded|\w*Failed|TimedOut)")
_RUN_ENDED = re.compile(r"Execution(Succeeded|Failed|TimedOut|Aborted)")
_INCOMPLETE = "a history lacks its start or its end, so its run is unmeasurable; export all pages"


class _Event(NamedTuple):
    id: int
    previous: int
    type: str
    details: Fields
    time: Json


def recognises(record: dict[str, Json]) -> bool:
    return any(map(_is_event, [record, _logged(record), *Fields(record).each("events")[:1]]))


def _is_event(record: Json) -> bool:
    given = Fields(record)
    return "id" in given and bool(_EVENT.fullmatch(str(given("type"))))


def _logged(record: dict[str, Json]) -> Json:
    return payloads.decode(record.get("message"))


def read(record: dict[str, Json]) -> Iterator[Found | Piece]:
    if event := next(filter(_is_event, (record, _logged(record))), None):
        arn = Fields(event)("execution_arn")
        yield Piece(arn and str(arn), event, _assemble, across_files=bool(arn))
    else:
        yield _found(record, Fields(record).each("events"))


def _assemble(events: Sequence[dict[str, Json]]) -> Iterator[Found]:
    yield _found(events[0], events)


def _found(record: dict[str, Json], given: Sequence[dict[str, Json]]) -> Found:
    events = sorted({event.id: event for event in map(_event, given)}.items())
    trace = Trace([])
    # Each event inherits its state and its call from the one before it on its own branch.
    states: dict[int, str] = {}
    calls: dict[int, tuple[TraceCall, _Event]] = {}
    started = ended = False
    for number, event in events:
        details = event.details
        states[number] = states.get(event.previous, "")
        if event.type.endswith("StateEntered"):
            states[number] = str(details("name") or "")
        elif _SCHEDULED.fullmatch(event.type):
            tool = states[number] or str(details("resource") or "unknown")
            trace.calls.append(TraceCall(tool, payloads.decode(details("parameters", "input"))))
            calls[number] = trace.calls[-1], event
        elif event.type == "ExecutionStarted":
            started, trace.started_at = True, event.time
            trace.input = payloads.decode(details("input"))
        elif _RUN_ENDED.fullmatch(event.type):
            ended, trace.duration_ms = True, fields.between(trace.started_at, event.time)
            trace.output, trace.error = payloads.decode(details("output")), _error(event)
            trace.status = "over_limit" if event.type == "ExecutionTimedOut" else None
        elif event.previous in calls and _CALL_ENDED.fullmatch(event.type):
            call, scheduled = calls[event.previous]
            call.result, call.error = payloads.decode(details("output")), _error(event)
            call.duration_ms = fields.between(scheduled.time, event.time)
        elif event.previous in calls:
            calls[number] = calls[event.previous]
    if not (started and ended):
        trace.outcome = "unmeasurable"
    # arn:aws:states:REGION:ACCOUNT:execution:MACHINE:NAME
    arn = str(Fields(record)("execution_arn") or "").split(":")
    if len(arn) > 7:
        trace.plan, trace.run_id = arn[6] or None, ":".join(arn[7:]) or None
    return Found(trace, record, note=None if started and ended else _INCOMPLETE)


def _event(record: dict[str, Json]) -> _Event:
    given = Fields(record)
    number = fields.optional(fields.whole, given("id"), "id")
    if number is None:
        raise ValueError("an event has no `id`")
    previous = fields.optional(fields.whole, given("previous_event_id"), "previousEventId")
    details = next((v for key, v in record.items() if v and fold(key).endswith("details")), None)
    time = fields.time_if_any(given("timestamp", "event_timestamp"))
    return _Event(number, previous or number - 1, str(given("type")), Fields(details), time)


def _error(event: _Event) -> str | None:
    if event.type.endswith("Succeeded"):
        return None
    cause = payloads.decode(event.details("cause"))
    parts = [event.details("error"), Fields(cause)("error_message") or cause]
    return ": ".join(fields.text(part) for part in parts if part) or event.type
