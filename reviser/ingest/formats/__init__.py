"""The trace formats: a module each, and those that other packages register."""

from functools import cache
from importlib import import_module
from importlib.metadata import entry_points

from reviser.errors import InputError
from reviser.ingest.trace import TraceFormat

# In the order tried: the looser a format's test, the later it stands.
BUILT_IN = (
    "native",
    "langsmith",
    "langfuse",
    "table",
    "opentelemetry",
    "step_functions",
    "n8n",
    "messages",
)


@cache
def formats() -> dict[str, TraceFormat]:
    """By name. Registered formats come first, so that they can claim what ours would."""
    found = {}
    for entry in entry_points(group="reviser.trace_formats"):
        try:
            loaded = entry.load()
            found[entry.name] = loaded() if isinstance(loaded, type) else loaded
        except Exception as error:
            cause = f"the trace format {entry.name} ({entry.value}) does not load: {error!r}"
            raise InputError(f"{cause}; repair or uninstall its package") from error
    for name in BUILT_IN:
        found.setdefault(name, import_module(f"{__name__}.{name}"))
    return found
