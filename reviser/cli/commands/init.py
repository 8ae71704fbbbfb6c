from pathlib import Path
from typing import Annotated

import typer

from reviser.cli.shared import START, AsJson, app, print_json, root

_NEXT = (
    ("check", "validate the project"),
    ("run", "run the plan on its variants"),
    ("report", "see what the runs say"),
)


@app.command(rich_help_panel=START)
def init(
    ctx: typer.Context,
    directory: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="Where to put it. Default: here.")
    ] = Path(),
    as_json: AsJson = False,
) -> None:
    """Write a starter project: two tools, a plan and its variants. It overwrites nothing."""
    from reviser.demo import advice, copying

    folder = root(ctx) / directory
    written = copying.init(folder)
    if as_json:
        print_json({"folder": str(folder), "written": [str(path) for path in written]})
        return
    print("\n".join(f"Wrote {path}" for path in written) or "The starter project is already there.")
    print(f"\nTry it:\n{advice.commands(folder, _NEXT)}")
    print("\nThen put your own tools in tools.py, and a folder for each plan under plans/.")
    print("When a plan fails some variants, have it rewritten:")
    print(advice.commands(folder, [("improve --model anthropic:NAME", "or openai:NAME")]))
