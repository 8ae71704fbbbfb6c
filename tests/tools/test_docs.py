"""The examples of docs/tools.md and docs/engines.md."""

import re
from pathlib import Path

import pytest

from reviser.project.config import read_config

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, kind):
    return re.findall(rf"(?ms)^```{kind}\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"))


@pytest.mark.parametrize("toml", blocks("tools.md", "toml") + blocks("engines.md", "toml"))
def test_each_configuration_is_read_and_sets_something(folder, toml):
    folder.write("guide.md", "")
    folder.write("reviser.toml", toml)
    config = read_config(folder.root)
    assert config != type(config)()


def test_the_class_and_the_scorer(start, folder):
    for name, code in zip(("shop.py", "judge.py"), blocks("tools.md", "python"), strict=True):
        folder.write(name, code)
    run = start('[tools]\npython = "shop.py:Shop"\n[scoring]\npython = "judge.py"')
    send, state = 'tools.mail.send(tools.orders.get("a"))', {"orders": {"a": "ann"}}
    expect = {"effects": [{"tool": "mail.send", "args": {"to": "ann"}}]}
    assert run(send, state=state, expect=expect).outcome == "pass"
    assert run(f"{send}; {send}", state=state).feedback == "somebody was mailed twice"
