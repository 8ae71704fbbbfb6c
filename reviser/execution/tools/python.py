"""Tools written in Python: a class that makes worlds, or a file of functions."""

import inspect
import json
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reviser.errors import InputError, Problem
from reviser.execution.tools.inference import stored_plans, stored_seen
from reviser.execution.tools.signatures import describe_tool
from reviser.project.settings.execution import split_target
from reviser.records import Json, dumps
from reviser.support.usercode import awaited, blame, load_module


@dataclass
class PythonWorld:
    tools: Mapping[str, Callable[..., Any]]
    describe: Callable[[], Json] | None = None

    @property
    def has_snapshot(self) -> bool:
        return self.describe is not None

    def call(self, tool: str, args: dict[str, Json]) -> Json:
        if tool not in self.tools:
            raise RuntimeError(f"there is no tool {tool}")
        return awaited(self.tools[tool](**args))

    def snapshot(self) -> Json:
        return json.loads(dumps(awaited(self.describe()))) if self.describe else None


class PythonTools:
    def __init__(self, root: Path, target: str | None) -> None:
        file, name = split_target(target or "")
        self._path = root / file if file else None
        self._factory = None
        try:
            if name:
                self._factory = getattr(load_module(root / file), name, None)
                if not callable(self._factory):
                    cause = f"has no class {name}, which reviser.toml names in `tools.python`"
                    raise InputError(Problem(cause, file))
            tools = self._first_world(root).tools
            self.catalogue = {name: describe_tool(name, tool) for name, tool in tools.items()}
        except (Exception, SystemExit) as error:
            raise blame(error, root, file) from None

    def may_call(self, tool: str) -> bool:
        return True

    def world(self, state: Json) -> PythonWorld:
        return self._open(deepcopy(state))

    def _first_world(self, root: Path) -> PythonWorld:
        """A world to read the catalogue from. A class that needs a state gets a variant's."""
        try:
            return self._open(None)
        except Exception:
            if not self._factory:
                raise
            for plan in stored_plans(root):
                for variant in stored_seen(root, plan):
                    if variant.state is not None:
                        return self.world(variant.state)
            raise

    def _open(self, state: Json) -> PythonWorld:
        if self._factory:
            made = awaited(self._factory(state))
            tools = getattr(made, "tools", None)
            if not isinstance(tools, Mapping) or not all(map(callable, tools.values())):
                raise TypeError(f"{type(made).__name__}.tools must be a dict of name to function")
            return PythonWorld(tools, getattr(made, "snapshot", None))
        if not self._path:
            return PythonWorld({})
        # Executing the file again resets whatever state it keeps in globals.
        module = load_module(self._path)
        functions = {
            name: value
            for name, value in vars(module).items()
            if inspect.isfunction(inspect.unwrap(value) if callable(value) else None)
            and not name.startswith("_")
            and (value.__module__ == module.__name__ or name in getattr(module, "__all__", ()))
        }
        named = functions.get("snapshot")
        is_ours = named and not inspect.signature(named).parameters
        describe = functions.pop("snapshot") if is_ours else None
        return PythonWorld(functions, describe)
