"""What every source of tools provides."""

from typing import Protocol

from reviser.errors import Unmeasurable
from reviser.records import Catalogue, Json, Tool, Variant

INFERRED = {"$comment": "inferred from recordings"}


class Unrecorded(Unmeasurable):
    """The recording cannot answer. Unlike an outage, it will be so the next time too."""


class World(Protocol):
    """The tools as one run finds them."""

    def call(self, tool: str, args: dict[str, Json]) -> Json: ...

    def snapshot(self) -> Json:
        """The state of the world, or None if it cannot be seen."""


class ToolSource(Protocol):
    catalogue: Catalogue

    def world(self, variant: Variant) -> World:
        """A fresh world."""


def is_inferred(tool: Tool) -> bool:
    """Whether all that is known of the tool comes from calls to it."""
    return INFERRED.items() <= tool.parameters.items()
