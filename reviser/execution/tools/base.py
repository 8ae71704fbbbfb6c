"""What every source of tools provides."""

from typing import Protocol

from reviser.records import Catalogue, Json, Variant


class World(Protocol):
    """The tools as one run finds them."""

    def call(self, tool: str, args: dict[str, Json]) -> Json: ...

    def snapshot(self) -> Json:
        """The state of the world, or None if it cannot be seen."""


class ToolSource(Protocol):
    catalogue: Catalogue

    def world(self, variant: Variant) -> World:
        """A fresh world."""
