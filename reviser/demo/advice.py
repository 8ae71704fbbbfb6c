"""Commands to suggest, spelled so that they work when pasted into the user's shell."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path


def program() -> str:
    """How to call this reviser: after `make demo`, for one, it is not on the PATH."""
    started = Path(sys.argv[0])
    if started.stem != "reviser":
        return f"{shlex.quote(sys.executable)} -m reviser"
    found = shutil.which("reviser")
    if found and Path(found).resolve() == started.resolve():
        return "reviser"
    if started.is_relative_to(Path.cwd()):
        started = started.relative_to(Path.cwd())
    return shlex.quote(str(started) if started.parent.name else f".{os.sep}{started}")


def commands(folder: Path, steps: Sequence[tuple[str, str]]) -> str:
    """A line for each (arguments, purpose), aimed at the project in `folder`."""
    place = "" if folder.resolve() == Path.cwd() else f" -C {shlex.quote(str(folder))}"
    width = max(len(arguments) for arguments, _ in steps)
    return "\n".join(f"  {program()}{place} {args:<{width}}  # {why}" for args, why in steps)
