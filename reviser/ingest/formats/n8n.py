"""n8n executions, as its API returns them with `includeData=true`."""

from collections.abc import Iterator

from reviser.ingest import fields, payloads
from reviser.ingest.fields import Fields
from reviser.ingest.trace import Found, Trace
from reviser.records import Json


def recognises(record: dict[str, Json]) -> bool:
    given = Fields(record)
    return "result_data" in given.child("data") or ("workflow_id" in given and "finished" in given)


def read(record: dict[str, Json]) -> Iterator[Found]:
    given = Fields(record)
    data = given.child("data").child("result_data")
    if not isinstance(nodes := data("run_data"), dict):
        raise ValueError("the execution has no data; export it with includeData=true")
    start, end = (fields.time_if_any(given(key)) for key in ("started_at", "stopped_at"))
    trace = Trace(
        [],
        plan=fields.optional(fields.name, given.child("workflow_data")("name"), "name"),
        run_id=fields.optional(fields.name, given("id"), "id"),
        started_at=start,
        duration_ms=fields.between(start, end),
        error=fields.error_text(data("error")),
    )
    if given("status") in ("error", "crashed", "canceled"):
        trace.error = trace.error or given("status")
    elif given("status") in ("new", "running", "waiting"):
        trace.outcome = "unmeasurable"
    steps = [(name, Fields(step)) for name, runs in nodes.items() for step in runs]
    steps.sort(key=lambda pair: (pair[1]("start_time") or 0, pair[1]("execution_index") or 0))
    for number, (name, step) in enumerate(steps):
        ports = step.child("data")
        output = _items(ports("main", "ai_tool"))
        error = fields.error_text(step("error")) or step("execution_status") == "error"
        if number == 0 and not step.each("source") and not error:
            trace.input = output  # the trigger
        elif ports("main", "ai_tool") is not None or not step("data"):  # not a model or a memory
            args = _items(step.child("input_override")("ai_tool")) or _received(step, nodes)
            took = fields.optional(fields.duration, step("execution_time"), "executionTime")
            trace.calls.append(payloads.tool_call(name, args, output, error, took))
            if name == data("last_node_executed") and not trace.error:
                trace.output = output
    yield Found(trace, record, [str(given("workflow_id"))] if given("workflow_id") else [])


def _items(outputs: Json) -> Json:
    """The items on all of a node's outputs; a single one stands alone."""
    if not outputs:
        return None
    items = [Fields(item)("json") for output in outputs for item in output or []]
    return items[0] if len(items) == 1 else items


def _received(step: Fields, nodes: dict[str, Json]) -> Json:
    """n8n does not record a node's input, but it records whose output that was."""
    for source in map(Fields, step.each("source")):
        runs, run = nodes.get(source("previous_node"), []), source("previous_node_run") or 0
        outputs = Fields(runs[run]).child("data")("main") if run < len(runs) else None
        port = source("previous_node_output") or 0
        return _items((outputs or [])[port : port + 1])
    return None
