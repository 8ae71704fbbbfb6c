"""The environment: everything outside plan and variant that a stored run depends on."""

import os
from dataclasses import asdict, dataclass

from reviser import __version__
from reviser.execution.dependencies import Files, fingerprint, merge
from reviser.execution.jobs import Setup
from reviser.execution.programs import files_of
from reviser.execution.tools.base import is_inferred
from reviser.execution.tools.calls import Meanings
from reviser.execution.tools.inference import widened
from reviser.project import survey
from reviser.reading import read_text
from reviser.records import Catalogue, Tool, digest, dumps, utc_now
from reviser.store import Connection, Store, insert
from reviser.store.plans import next_id


@dataclass
class Environment:
    id: int
    catalogue: Catalogue
    files: Files

    def learn(self, con: Connection, files: Files) -> None:
        """Add the files that later runs turned out to use."""
        merged = merge(self.files, files)
        if merged != self.files:
            self.files = merged
            con.execute("UPDATE _environments SET files = ? WHERE id = ?", [dumps(merged), self.id])


def stored_environment(store: Store, setup: Setup) -> Environment | None:
    """The latest environment, if nothing in it has changed."""
    for row in store.query("FROM _environments ORDER BY id DESC LIMIT 1"):
        same = all(
            state in (None, fingerprint(setup.root / f)) for f, state in row["files"].items()
        )
        if same and row["settings"] == _settings(setup):
            stored = {tool["name"]: Tool(**tool) for tool in row["catalogue"]}
            declared = {name: tool for name, tool in stored.items() if not is_inferred(tool)}
            # Inferred tools follow the variants, and no run depends on them.
            if (tools := _with_inferred(setup, declared)) != stored:
                with store.write() as con:
                    sql = "UPDATE _environments SET catalogue = ? WHERE id = ?"
                    con.execute(sql, [dumps([asdict(t) for t in tools.values()]), row["id"]])
            return Environment(row["id"], tools, row["files"])
    return None


def new_environment(store: Store, setup: Setup, catalogue: Catalogue, files: Files) -> Environment:
    """The environment of these declared tools; the stored one if that is no different."""
    catalogue = _with_inferred(setup, catalogue)
    if (stored := stored_environment(store, setup)) and stored.catalogue == catalogue:
        return stored
    with store.write() as con:
        environment = Environment(next_id(con, "_environments"), catalogue, files)
        row = {
            "id": environment.id,
            "settings": _settings(setup),
            "files": files,
            "catalogue": [asdict(tool) for tool in catalogue.values()],
            "created_at": utc_now(),
        }
        insert(con, "_environments", [row])
    return environment


def _with_inferred(setup: Setup, declared: Catalogue) -> Catalogue:
    config = setup.config
    paths = setup.root.glob("plans/*/variants.jsonl")
    if config.tools.live and not any("recording" in read_text(p).lower() for p in paths):
        return declared  # which spares most projects a second reading
    plans = survey(setup.root)[0].plans.values()
    return widened(Meanings(config.tools, declared), plans, python_plans=not config.engine)


def _settings(setup: Setup) -> str:
    config, root = setup.config, setup.root
    sections = (config.tools, config.limits, config.scoring, config.engine)
    named = {path for glob in config.tools.depends for path in root.glob(glob)}
    # Other programs open their files where no worker can watch.
    commands = [server.command for server in config.tools.mcp.values()]
    commands += [config.engine.run, config.engine.validate or ()] if config.engine else []
    named.update(*(files_of(command, root) for command in commands))
    return digest(
        __version__,
        config.now,
        [section and asdict(section) for section in sections],
        [(os.path.relpath(path, root), fingerprint(path)) for path in sorted(named)],
    )
