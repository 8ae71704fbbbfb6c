"""Items of the OpenAI Responses API."""

from reviser.ingest.fields import Fields
from reviser.ingest.transcripts import Transcript
from reviser.records import Json

_CALLS = ("function_call", "custom_tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output", "function_call_result")
ITEMS = (*_CALLS, *_RESULTS, "mcp_call", "reasoning", "web_search_call", "file_search_call")


def follow(item: dict[str, Json], transcript: Transcript) -> None:
    given = Fields(item)
    kind, call_id = given("type"), given("call_id", "id")
    if kind in (*_CALLS, "mcp_call"):
        transcript.call(call_id, given("name"), given("arguments", "input"))
    if kind in (*_RESULTS, "mcp_call"):
        output = given("error") or item.get("output", given("output"))
        transcript.answer(call_id, output, bool(given("error")))
