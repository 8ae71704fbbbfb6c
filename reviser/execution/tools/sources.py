"""Opening the tools that the configuration names."""

from contextlib import ExitStack
from pathlib import Path

from reviser.execution.tools.base import ToolSource
from reviser.execution.tools.python import PythonTools
from reviser.project.settings.execution import Tools


def open_tools(root: Path, settings: Tools, resources: ExitStack) -> ToolSource:
    return PythonTools(root, settings.python)
