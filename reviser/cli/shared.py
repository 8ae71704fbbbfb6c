"""The application, and the options that commands share."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from reviser import __version__

START, LOOP, RELEASE, AUDIT, BEYOND = "Start", "The loop", "Release", "Audit", "Beyond revision"
_ORDER = (
    "demo", "init", "check", "improve", "run", "ingest", "label", "variants", "report", "revise",
    "review", "compare", "diff", "history", "promote", "rollback", "execute", "sql", "audit",
    "export", "prune", "draft",
)  # fmt: skip


class _Overview(TyperGroup):
    """`reviser --help` in plain text, since importing rich's formatter would double its time."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.rich_markup_mode = None
        # Typer would keep a docstring's line breaks, and add its own in a narrower terminal.
        for command in self.commands.values():
            command.help = re.sub(r"(?<=\S)\n(?=\S)", " ", command.help or "")

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        listed = [self.commands[name] for name in self.list_commands(ctx)]
        for panel in (START, LOOP, RELEASE, AUDIT, BEYOND):
            some = [one for one in listed if getattr(one, "rich_help_panel", None) == panel]
            with formatter.section(panel):
                formatter.write_dl(
                    [(f"{one.name:10}", one.get_short_help_str(200)) for one in some]
                )

    def list_commands(self, ctx: object) -> list[str]:
        return [name for name in _ORDER if name in self.commands] + sorted(
            self.commands.keys() - _ORDER
        )


app = typer.Typer(
    cls=_Overview,
    help="Revise stored plans from their execution traces, and measure the gain.",
    epilog="Exit codes: 0 done, 1 a requested check failed, 2 bad usage or input, 3 incomplete.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Plans = Annotated[
    list[str] | None,
    typer.Argument(metavar="[PLAN]...", help="Names or globs. Default: all plans."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]

_RUNNING = "Running"
Fresh = Annotated[
    bool,
    typer.Option(
        "--fresh", help="Run again what is stored and unchanged.", rich_help_panel=_RUNNING
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(min=1, help="Worker processes. Default: one a core.", rich_help_panel=_RUNNING),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.", rich_help_panel=_RUNNING),
]

_ASKING = "Asking the model"
ModelName = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="PROVIDER:NAME",
        help="anthropic:NAME or openai:NAME; also azure:, bedrock: and vertex:.",
        rich_help_panel=_ASKING,
    ),
]
Export = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Write the requests here, and call no model.", rich_help_panel=_ASKING
    ),
]
Replies = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Take the replies from this file.", rich_help_panel=_ASKING),
]
DryRun = Annotated[
    bool,
    typer.Option(
        "--dry-run", help="Show plans, tokens and price; send nothing.", rich_help_panel=_ASKING
    ),
]
AsBatch = Annotated[
    bool,
    typer.Option(
        "--batch", help="Use the batch API. Repeat the command to collect.", rich_help_panel=_ASKING
    ),
]
Wait = Annotated[
    bool, typer.Option("--wait", help="With --batch: stay until it ends.", rich_help_panel=_ASKING)
]
MaxCost = Annotated[
    float | None,
    typer.Option(min=0, metavar="USD", help="Never spend more than this.", rich_help_panel=_ASKING),
]

_VERSION_HELP = "current, previous, revised, git:REF, a version id or a file."
Before = Annotated[
    str | None, typer.Option(metavar="VERSION", help=f"The old side: {_VERSION_HELP}")
]
After = Annotated[str | None, typer.Option(metavar="VERSION", help="The new side, named likewise.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"reviser {__version__}")
        raise typer.Exit


@app.callback()
def _project_folder(
    ctx: typer.Context,
    directory: Annotated[
        Path, typer.Option("-C", "--directory", metavar="DIR", help="The project folder.")
    ] = Path(),
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    ctx.obj = directory


def root(ctx: typer.Context) -> Path:
    return Path(ctx.obj)


def print_json(document: object) -> None:
    """ASCII only, so that no trace text can reach the terminal as a control character."""
    import json

    from reviser.records import dumps

    print(json.dumps(json.loads(dumps(document)), indent=2))
