"""Items of the OpenAI Responses API."""

from reviser.ingest.fields import Fields
from reviser.ingest.transcripts import Transcript
from reviser.records import Json

_CALLS = ("function_call", "custom_tool_call")
# Tools that OpenAI defines and the caller runs. Those that OpenAI runs are left out.
_BUILT_IN = ("computer_call", "shell_call", "local_shell_call", "apply_patch_call")
_RESULTS = ("function_call_result", *(f"{kind}_output" for kind in _CALLS + _BUILT_IN))
_OTHERS = ("reasoning", "web_search_call", "file_search_call", "code_interpreter_call")
ITEMS = (*_CALLS, *_BUILT_IN, *_RESULTS, "mcp_call", *_OTHERS)


def follow(item: dict[str, Json], transcript: Transcript) -> None:
    given = Fields(item)
    kind, call_id = given("type"), given("call_id", "id")
    if kind in (*_CALLS, "mcp_call"):
        transcript.call(call_id, given("name"), given("arguments", "input"))
    if kind in _BUILT_IN:
        transcript.call(call_id, kind.removesuffix("_call"), given("action", "operation"))
    if kind in (*_RESULTS, "mcp_call"):
        output = given("error") or item.get("output", given("output"))
        transcript.answer(call_id, output, bool(given("error")) or given("status") == "failed")
