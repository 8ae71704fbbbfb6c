"""The tools that the configuration names, and which of them a run may reach."""

from collections.abc import Collection, Iterator, Sequence
from copy import deepcopy
from functools import cache, partial
from pathlib import Path

from reviser.execution.tools.base import ToolSource
from reviser.execution.tools.index import ToolIndex, Writes
from reviser.execution.tools.inference import infer, stored_plans, stored_seen_calls
from reviser.execution.tools.replay import Replay
from reviser.project.settings.execution import Tools
from reviser.records import Call, Catalogue, Json, Variant, digest
from reviser.records.documents import RecordedCall
from reviser.records.tool import World
from reviser.support.halting import Unrecorded


class Toolbox:
    def __init__(self, root: Path, settings: Tools, sources: Sequence[ToolSource]) -> None:
        self._settings, self._sources = settings, sources
        self.catalogue = {name: t for source in sources for name, t in source.catalogue.items()}
        self.index = ToolIndex(settings, self.catalogue)
        self._readers: dict[tuple[int, str], World] = {}
        self._root = root
        self._seen = cache(partial(stored_seen_calls, root))

    def replays(self, variant: Variant) -> bool:
        """Whether this variant's runs are kept from every real tool."""
        has_tools = self._settings.python or len(self._sources) > 1
        return variant.recording is not None or not (self._settings.live is True and has_tools)

    def callable_by(
        self, plan: str, named: Collection[str], variant: Variant, reflective: bool = False
    ) -> Catalogue:
        """The catalogue of one run, which has the tools of its own recording too.

        `named` are the tools in the plan's text. A `reflective` plan may find others by name.
        """
        if not self.replays(variant):
            return self.catalogue
        has_code = bool(self._settings.python)
        tools = self.catalogue | infer(
            self.index, variant.recording or (), () if has_code else named
        )
        # A tool that only other recordings have is a miss here, and not the plan's mistake.
        if reflective or (has_code and set(named) - tools.keys()):
            tools = infer(self.index, self._seen(plan)) | tools
        return tools

    def offered(self, plan: str, variant: Variant) -> Catalogue:
        """What a model may choose from. A variant's own recording would give its answer away."""
        seen = infer(self.index, self._seen(plan)) if self.replays(variant) else {}
        return self.catalogue | seen

    def world(self, plan: str, variant: Variant, lent: Sequence[Call] = ()) -> World:
        replay = Replay(self.index, variant.recording or (), partial(self._seen_from, plan), lent)
        return replay if self.replays(variant) else self._live(variant, replay)

    def reader(self, tool: str, state: Json) -> World:
        """The real world of a tool that is declared to read. Later reads get the same one."""
        for at, source in enumerate(self._sources):
            if (
                tool in source.catalogue
                and source.may_call(tool)
                and self.index.kind(tool) == "read"
            ):
                if (key := (at, digest(state))) not in self._readers:
                    self._readers[key] = source.world(state)
                return self._readers[key]
        raise Unrecorded(f"{tool} is no real tool that may be called")

    def is_harmless(self, world: World, tool: str) -> bool:
        """Whether a live call only reads, or reaches only a world that is made for each run."""
        own = world.worlds[0] if isinstance(world, Watched) else world
        private = getattr(own, "has_snapshot", False) and tool in self._sources[0].catalogue
        return private or self.index.kind(tool) == "read"

    def rehearsal(self, variant: Variant) -> World:
        """A world for working out expected effects, in which only snapshotted tools really run."""
        return Writes(self.index) if self.replays(variant) else self._live(variant, None)

    def _seen_from(self, plan: str) -> Iterator[list[RecordedCall]]:
        yield self._seen(plan)
        yield from (self._seen(other) for other in stored_plans(self._root) if other != plan)

    def _live(self, variant: Variant, replay: Replay | None) -> World:
        watched = Watched(self._sources, variant.state, replay, Writes(self.index))
        own, classified = watched.worlds[0], self._settings.reads or self._settings.writes
        alone = len(self._sources) == 1 and (own.has_snapshot or not classified)
        return own if alone else watched


class Watched:
    """Live tools, of which those that no snapshot() shows have their writes noted instead."""

    def __init__(
        self, sources: Sequence[ToolSource], state: Json, replay: Replay | None, writes: Writes
    ) -> None:
        """`replay` answers the tools that may not be called. A rehearsal has none."""
        self._sources, self.replay, self._writes = sources, replay, writes
        self.worlds = [source.world(state) for source in sources]

    def call(self, tool: str, args: dict[str, Json]) -> Json:
        at = next((n for n, source in enumerate(self._sources) if tool in source.catalogue), 0)
        if self.worlds[at].has_snapshot:
            return self.worlds[at].call(tool, args)
        result = None
        if self.replay:
            world = self.worlds[at] if self._sources[at].may_call(tool) else self.replay
            result = world.call(tool, deepcopy(args))
        self._writes.call(tool, args)
        return result

    def snapshot(self) -> Json:
        seen = {"world": self.worlds[0].snapshot()} if self.worlds[0].has_snapshot else {}
        return seen | self._writes.snapshot()


class Harmless:
    """Live tools for a run that nobody asked for, which ends rather than make a lasting write."""

    def __init__(self, tools: Toolbox, world: World) -> None:
        self._tools, self._world = tools, world

    def call(self, tool: str, args: dict[str, Json]) -> Json:
        if not self._tools.is_harmless(self._world, tool):
            raise Unrecorded(f"running it again would repeat a live call of {tool}")
        return self._world.call(tool, args)

    def snapshot(self) -> Json:
        return self._world.snapshot()


def replay_in(world: World) -> Replay | None:
    """The part of a world that answers from a recording, if it has one."""
    replay = world.replay if isinstance(world, Watched) else world
    return replay if isinstance(replay, Replay) else None
