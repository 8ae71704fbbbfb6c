"""Prompt templates: the project's own prompts/ folder first, then the shipped one."""

from functools import cache
from pathlib import Path
from traceback import extract_tb

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from reviser.assets import PROMPTS
from reviser.errors import InputError, Problem


class Templates:
    def __init__(self, root: Path) -> None:
        self._own = root / "prompts"
        self._environment = _environment(self._own if self._own.is_dir() else None)

    def render(self, name: str, /, **values: object) -> str:
        file = f"{name}.md.j2"
        try:
            return self._environment.get_template(file).render(values).strip()
        except jinja2.TemplateError as error:
            places = [f for f in extract_tb(error.__traceback__) if f.filename.endswith(".j2")]
            if places:
                file = Path(places[-1].filename).name
            line = places[-1].lineno if places else None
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
