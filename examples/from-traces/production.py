"""Stands in for production: runs each plan on the real tools, under the OpenTelemetry SDK.

It writes traces.jsonl, and labels.csv, in which one run in ten is marked right unless it crashed.
"""

import json
import runpy
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from services import Services

HERE = Path(__file__).parent
INVOICES = range(1001, 1121)


def call(tracer, name, function, **args):
    with tracer.start_as_current_span(f"execute_tool {name}") as span:
        span.set_attribute("gen_ai.operation.name", "execute_tool")
        span.set_attribute("gen_ai.tool.name", name)
        span.set_attribute("gen_ai.tool.call.arguments", json.dumps(args))
        result = function(**args)
        span.set_attribute("gen_ai.tool.call.result", json.dumps(result))
        return result


def traced_tools(tracer):
    tools = SimpleNamespace(billing=SimpleNamespace(), mail=SimpleNamespace())
    for name, function in Services(None).tools.items():
        service, method = name.split(".")
        setattr(getattr(tools, service), method, partial(call, tracer, name, function))
    return tools


def run_plan(tracer, plan, inputs):
    """Run it, and return the id of its trace."""
    run = runpy.run_path(HERE / "plans" / plan / "plan.py")["run"]
    with tracer.start_as_current_span(f"invoke_workflow {plan}") as span:
        span.set_attribute("gen_ai.operation.name", "invoke_workflow")
        span.set_attribute("gen_ai.workflow.name", plan)
        span.set_attribute("reviser.input", json.dumps(inputs))
        span.set_attribute("reviser.output", json.dumps(run(inputs, traced_tools(tracer))))
        return f"{span.get_span_context().trace_id:032x}"


def main():
    with (HERE / "traces.jsonl").open("w") as traces, (HERE / "labels.csv").open("w") as labels:
        exporter = ConsoleSpanExporter(out=traces, formatter=lambda span: span.to_json(None) + "\n")
        provider = TracerProvider()
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        tracer = provider.get_tracer("production")
        print("trace_id,outcome", file=labels)
        for plan in ("remind_invoice", "confirm_payment"):
            for invoice in INVOICES:
                with suppress(KeyError):  # the span has recorded it
                    trace_id = run_plan(tracer, plan, {"invoice": invoice})
                    if invoice % 10 == 0:
                        print(f"{trace_id},pass", file=labels)


if __name__ == "__main__":
    main()
