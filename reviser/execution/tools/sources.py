"""The tools that the configuration names, and which of them a run may reach."""

from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from reviser.execution.tools.base import World
from reviser.execution.tools.calls import Meanings, Writes
from reviser.execution.tools.inference import infer, mentioned, stored_seen_calls
from reviser.execution.tools.python import PythonTools, PythonWorld
from reviser.execution.tools.replay import Replay
from reviser.project.settings.execution import Tools
from reviser.records import Catalogue, Json, Variant

if TYPE_CHECKING:
    from reviser.execution.tools.mcp import McpServer


class Toolbox:
    def __init__(self, root: Path, settings: Tools, resources: ExitStack) -> None:
        self._settings = settings
        self._python = PythonTools(root, settings.python)
        self._servers: dict[str, McpServer] = {}
        self.catalogue = dict(self._python.catalogue)
        if settings.mcp:
            from reviser.execution.tools.mcp import open_servers

            for server in open_servers(root, settings, self.catalogue, resources):
                self.catalogue |= server.catalogue
                self._servers |= dict.fromkeys(server.live, server)
        self.meanings = Meanings(settings, self.catalogue)
        self._seen = cache(partial(stored_seen_calls, root))

    def replays(self, variant: Variant) -> bool:
        """Whether this variant's runs are kept from every real tool."""
        settings = self._settings
        available = settings.live and (settings.python or settings.mcp)
        return variant.recording is not None or not available

    def callable_by(self, plan: str, source: str, variant: Variant) -> Catalogue:
        """The catalogue of one run, which has the tools of its own recording too."""
        if not self.replays(variant):
            return self.catalogue
        named = "" if self._settings.python else source
        tools = self.catalogue | infer(self.meanings, variant.recording or (), named)
        # A tool that only other recordings have is a miss here, and not the plan's mistake.
        if "getattr" in source or (self._settings.python and mentioned(source) - tools.keys()):
            tools = infer(self.meanings, self._seen(plan)) | tools
        return tools

    def offered(self, plan: str, variant: Variant) -> Catalogue:
        """What a model may choose from. A variant's own recording would give its answer away."""
        seen = infer(self.meanings, self._seen(plan)) if self.replays(variant) else {}
        return self.catalogue | seen

    def world(self, plan: str, variant: Variant) -> World:
        if self.replays(variant):
            return Replay(self.meanings, variant.recording or (), partial(self._seen, plan))
        return self._live(variant, Replay(self.meanings, (), partial(self._seen, plan)))

    def rehearsal(self, variant: Variant) -> World:
        """A world for working out expected effects, in which only snapshotted tools really run."""
        return Writes(self.meanings) if self.replays(variant) else self._live(variant, None)

    def _live(self, variant: Variant, replay: Replay | None) -> World:
        python, settings = self._python.world(variant), self._settings
        if not settings.mcp and (python.describe or not (settings.reads or settings.writes)):
            return python
        return Watched(python, self._servers, replay, Writes(self.meanings), settings)


@dataclass
class Watched:
    """Live tools whose world no snapshot() shows: their writes are noted instead."""

    python: PythonWorld
    servers: "dict[str, McpServer]"
    replay: Replay | None
    """Answers the MCP tools that are not live. A rehearsal has none."""
    writes: Writes
    settings: Tools

    def call(self, tool: str, args: dict[str, Json]) -> Json:
        served = tool.partition(".")[0] in self.settings.mcp and tool not in self.python.tools
        if self.python.describe and not served:
            return self.python.call(tool, args)
        if not self.replay:
            result = None
        elif not served:
            result = self.python.call(tool, deepcopy(args))
        else:
            result = self.servers.get(tool, self.replay).call(tool, args)
        self.writes.call(tool, args)
        return result

    def snapshot(self) -> Json:
        seen = {"world": self.python.snapshot()} if self.python.describe else {}
        return seen | self.writes.snapshot()


def improvised(world: World) -> str | None:
    """The last write, if any, whose result the run was given a stand-in for."""
    replay = world.replay if isinstance(world, Watched) else world
    return replay.improvised if isinstance(replay, Replay) else None
