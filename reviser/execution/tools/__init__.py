"""Where tools come from."""

from reviser.execution.tools.base import ToolSource, World
from reviser.execution.tools.sources import open_tools

__all__ = ["ToolSource", "World", "open_tools"]
