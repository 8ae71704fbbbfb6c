"""Reading reviser.toml."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from reviser.errors import InputError, Problem
from reviser.project.settings import Config
from reviser.project.settings.execution import split_target
from reviser.reading import explain, read_text

FILE = "reviser.toml"


@cache
def _adapter() -> TypeAdapter[Config]:
    return TypeAdapter(Config)


def read_config(root: Path) -> Config:
    if not (root / FILE).is_file():
        cause = "not found; start a project with `reviser init`, or name one with -C DIR"
        raise InputError(Problem(cause, str(root / FILE)))
    text = read_text(root / FILE, FILE)
    try:
        config = _adapter().validate_python(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        found = re.search(r"at line (\d+)", str(error))
        line = int(found[1]) if found else text.rstrip().count("\n") + 1
        raise InputError(Problem(f"not valid TOML: {error}", FILE, line)) from None
    except ValidationError as error:
        problems = [
            Problem(cause, FILE, _line_of(text, [*keys, *re.findall(r"`(\w+)`", cause)]))
            for keys, cause in explain(error)
        ]
        raise InputError(*problems) from None
    named: dict[tuple[str, ...], object] = {
        ("context",): config.context,
        ("tools", "python"): config.tools.python and split_target(config.tools.python)[0],
        ("scoring", "python"): config.scoring.python and split_target(config.scoring.python)[0],
        ("engine", "guide"): config.engine and config.engine.guide,
        **{
            ("tools", "http", name, "openapi"): api.openapi
            for name, api in config.tools.http.items()
        },
    }
    problems = [
        Problem(
            f"`{'.'.join(keys)}` names {file!r}, which does not exist", FILE, _line_of(text, keys)
        )
        for keys, file in named.items()
        if isinstance(file, str) and not (root / file).is_file()
    ]
    if (
        config.engine
        and not config.engine.uses_stand_in(config.tools)
        and config.tools.live is not True
    ):
        cause = (
            "`tools.live = false` cannot be guaranteed for an engine, which calls its own tools; "
            "remove it, and point the engine at a test world, or give it a stand-in with "
            "`tools.http.NAME.env`"
        )
        problems.append(Problem(cause, FILE, _line_of(text, ("tools", "live"))))
    if problems:
        raise InputError(*problems)
    return config


def _line_of(text: str, keys: Sequence[str]) -> int:
    """The line of the innermost of these nested keys that the text has."""
    at = 0
    for key in keys:
        pattern = re.compile(rf"(?m)^[^#\n]*?(?<![\w-]){re.escape(key)}[\"']?\s*[=.\]]")
        if found := pattern.search(text, at):
            at = found.start()
    return text.count("\n", 0, at) + 1
