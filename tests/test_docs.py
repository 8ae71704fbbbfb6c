import re
import runpy
from pathlib import Path

import pytest
import typer.main

from reviser.cli import app
from reviser.execution.engines.python.outline import MODULES
from reviser.project import load_project

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


def test_the_command_reference_is_current():
    written = runpy.run_path(str(ROOT / "docs/cli.py"))["page"]()
    assert text_of(ROOT / "docs/cli.md") == written, "run: python docs/cli.py"


def test_help_fills_the_lines_of_a_narrow_terminal(folder):
    folder.env["COLUMNS"] = "80"
    paragraph = re.search(r"(?s)Reads reviser's.*?is then 3", folder.cli("ingest", "-h").stdout)[0]
    assert all(len(line.strip()) > 60 for line in paragraph.splitlines()[:-1])


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", text_of(target))
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@each_page
def test_commands_and_their_flags_exist(page):
    for block in re.findall(r"```sh\n(.*?)```", text_of(page), re.DOTALL):
        for line in re.findall(r"(?m)^reviser (?:-C \S+ )?([^#&|<>\\\n]*)", block):
            command, words = typer.main.get_command(app), line.split()
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            known = {flag for parameter in command.params for flag in parameter.opts}
            assert {word for word in words if word.startswith("--")} <= known, line


@pytest.mark.parametrize("name", ["project.md", "modes.md"])
def test_the_configurations_load(folder, name):
    (example,) = re.findall(r"```toml\n(.*?)```", text_of(ROOT / "docs" / name), re.DOTALL)
    for file, text in {"reviser.toml": example, "context.md": "", "tools.py": ""}.items():
        folder.write(file, text)
    config = load_project(folder.root).config
    assert config.model or config.strategies


def test_the_list_of_modules_is_the_sandboxes():
    listed = re.search(r"These import:(.*?)\n\n", text_of(ROOT / "docs/plans.md"), re.DOTALL)[1]
    assert tuple(re.findall(r"`(\w+)`", listed)) == MODULES
