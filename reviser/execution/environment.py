"""The environment: everything outside plan and variant that a stored run depends on."""

from dataclasses import asdict, dataclass

from reviser import __version__
from reviser.execution.dependencies import Files, fingerprint
from reviser.execution.jobs import Setup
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


def merge(known: Files, news: Files) -> Files:
    """The first sight of a file stands, unless tools turn out to write it."""
    return news | known | {name: None for name, state in news.items() if state is None}


def stored_environment(store: Store, setup: Setup) -> Environment | None:
    """The latest environment, if nothing in it has changed."""
    for row in store.query("FROM _environments ORDER BY id DESC LIMIT 1"):
        same = all(
            state in (None, fingerprint(setup.root / f)) for f, state in row["files"].items()
        )
        if same and row["settings"] == _settings(setup):
            tools = {tool["name"]: Tool(**tool) for tool in row["catalogue"]}
            return Environment(row["id"], tools, row["files"])
    return None


def new_environment(store: Store, setup: Setup, catalogue: Catalogue, files: Files) -> Environment:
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


def _settings(setup: Setup) -> str:
    config, root = setup.config, setup.root
    sections = (config.tools, config.limits, config.scoring, config.engine)
    named = sorted(path for glob in config.tools.depends for path in root.glob(glob))
    return digest(
        __version__,
        config.now,
        [section and asdict(section) for section in sections],
        [(str(path.relative_to(root)), fingerprint(path)) for path in named],
    )
