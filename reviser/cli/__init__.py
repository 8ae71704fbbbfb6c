"""The command line. Each module of `commands` adds its own, and imports its work only when run."""

import importlib
import logging
import pkgutil
import sys

from reviser.cli import commands
from reviser.cli.shared import app
from reviser.errors import Incomplete, InputError
from reviser.progress import log

for _module in pkgutil.iter_modules(commands.__path__):
    importlib.import_module(f"{commands.__name__}.{_module.name}")


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from reviser.render.text import printable

        print(printable(record.getMessage()), file=sys.stderr)


def main() -> None:
    log.addHandler(_Notes())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="reviser")
    except InputError as error:
        for problem in error.problems[:50]:
            log.error("error: %s", problem)
        if len(error.problems) > 50:
            log.error("and %d more", len(error.problems) - 50)
        sys.exit(2)
    except Incomplete as error:
        log.error("incomplete: %s", error)
        sys.exit(3)
    except OSError as error:
        log.error("incomplete: %s. Remove the cause, and run the same command again.", error)
        sys.exit(3)
