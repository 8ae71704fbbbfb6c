"""Content blocks of the Anthropic Messages API. The provider's own server tools are left out."""

from reviser.ingest.fields import Fields
from reviser.ingest.transcripts import Transcript
from reviser.records import Json


def follow(message: dict[str, Json], transcript: Transcript) -> None:
    for block in map(Fields, Fields(message).each("content")):
        kind = block("type")
        # A streamed session log may repeat a block.
        if kind in ("tool_use", "mcp_tool_use") and not transcript.is_waiting(block("id")):
            transcript.call(block("id"), block("name"), block("input"))
        elif kind in ("tool_result", "mcp_tool_result"):
            transcript.answer(block("tool_use_id"), block("content"), bool(block("is_error")))
