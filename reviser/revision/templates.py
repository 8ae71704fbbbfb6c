"""Prompt templates: the project's own prompts/ folder first, then the shipped one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from traceback import extract_tb
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from reviser.assets import PROMPTS
from reviser.errors import InputError, Problem

_PARTS = "parts.md.j2"


class Templates:
    def __init__(self, root: Path) -> None:
        self._own = root / "prompts"
        self._environment = _environment(self._own if self._own.is_dir() else None)

    def render(self, name: str, /, **values: object) -> str:
        file = f"{name}.md.j2"
        with _placed(file):
            return self._environment.get_template(file).render(values).strip()

    def macro(self, name: str) -> Callable[..., str]:
        """A macro of parts.md.j2, which words the pieces of a report."""

        def call(*args: object, **kwargs: object) -> str:
            with _placed(_PARTS):
                if name not in self._parts:
                    raise jinja2.TemplateError(f"it has no macro `{name}`")
                return str(self._parts[name](*args, **kwargs)).strip("\n")

        return call

    @cached_property
    def _parts(self) -> dict[str, Any]:
        return vars(self._environment.get_template(_PARTS).module)


@contextmanager
def _placed(file: str) -> Iterator[None]:
    try:
        yield
    except jinja2.TemplateError as error:
        places = [f for f in extract_tb(error.__traceback__) if f.filename.endswith(".j2")]
        file, line = (Path(places[-1].filename).name, places[-1].lineno) if places else (file, None)
        cause = "no such template" if isinstance(error, jinja2.TemplateNotFound) else str(error)
        raise InputError(Problem(cause, f"prompts/{file}", line)) from None


@cache
def _environment(own: Path | None) -> jinja2.Environment:
    kind = SandboxedEnvironment if own else jinja2.Environment
    return kind(
        loader=jinja2.FileSystemLoader([own, PROMPTS] if own else PROMPTS),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=bool(own),
    )
