import typer

from reviser.cli.shared import START, AsJson, app, print_json, root
from reviser.errors import InputError


@app.command(rich_help_panel=START)
def check(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Validate the configuration, plans and variants, and report every problem at once."""
    from dataclasses import asdict

    from reviser import checking

    checked = checking.check(root(ctx))
    if as_json:
        print_json(asdict(checked) | {"problems": [p._asdict() for p in checked.problems]})
    elif not checked.problems:
        print(f"Sound: {checked.plans} plans, {checked.variants} variants, {checked.tools} tools.")
    if checked.problems:
        raise InputError(*checked.problems)
