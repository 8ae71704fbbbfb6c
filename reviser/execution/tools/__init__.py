"""Where tools come from: Python code, MCP servers and recordings."""

from reviser.execution.tools.base import ToolSource, Unrecorded, World

__all__ = ["ToolSource", "Unrecorded", "World"]
