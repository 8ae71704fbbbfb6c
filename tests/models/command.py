"""Four plans, a reply to each, and the command line in a process of its own."""

import json
import os
import re

from forks import COMMANDS
from kit import RIGHT, TOOLS, WRONG, Folder, fenced

REPLIES = {"alpha": RIGHT, "beta": RIGHT, "gamma": WRONG.replace(">= 90", ">= 20"), "delta": "("}
PRICES = "".join(
    f'[prices."{provider}:test"]\ninput = 2\noutput = 10\n' for provider in ("openai", "anthropic")
)


def plan_of(call):
    return re.search(r"Task of (\w+)", call.prompt)[1]


def answer(call):
    return fenced(REPLIES[plan_of(call)])


def four_plans(root):
    folder = Folder(root)
    folder.write("shop.py", TOOLS)
    folder.configure(sections=f"[provider]\nconcurrency = 2\npoll_seconds = 0.05\n{PRICES}")
    for name in REPLIES:
        folder.plan(name, WRONG, task=f"Task of {name}: thank customers for orders from 50.")
    return folder


class Command:
    def __init__(self, folder, *args):
        words = ["-m", "reviser", "-C", folder.root, *args]
        self._process = COMMANDS.start(words, os.environ | {"COLUMNS": "200"})
        self.pid = self._process.pid

    def wait(self, *codes):
        self.stdout, self.stderr = self._process.communicate(timeout=120)
        code = self._process.returncode
        assert code in (codes or [0]), f"exit code {code}\n{self.stdout}{self.stderr}"
        assert "Traceback" not in self.stderr, self.stderr
        return self

    def json(self, *codes):
        return json.loads(self.wait(*codes).stdout)
