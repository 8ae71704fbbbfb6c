"""The command line in a process of its own, forked from one that has imported the SDKs."""

import json
import multiprocessing
import os
import re
import sys
import tempfile
from pathlib import Path

from kit import RIGHT, TOOLS, WRONG, Folder, fenced

REPLIES = {"alpha": RIGHT, "beta": RIGHT, "gamma": WRONG.replace(">= 90", ">= 20"), "delta": "("}
PRICES = "".join(
    f'[prices."{provider}:test"]\ninput = 2\noutput = 10\n' for provider in ("openai", "anthropic")
)
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["openai.resources", "anthropic.resources", "pytest", "reviser.cli", "reviser.revision"]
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
        self._out = Path(tempfile.mkdtemp(dir=folder.root.parent))
        argv = ["reviser", "-C", str(folder.root), *map(str, args)]
        self._process = _FORKS.Process(target=_main, args=(argv, dict(os.environ), self._out))
        self._process.start()
        self.pid = self._process.pid

    def wait(self, *codes):
        self._process.join(120)
        code = self._process.exitcode
        if code is None:
            self._process.kill()
        self.stdout, self.stderr = ((self._out / name).read_text() for name in "12")
        assert code in (codes or [0]), f"exit code {code}\n{self.stdout}{self.stderr}"
        assert "Traceback" not in self.stderr, self.stderr
        return self

    def json(self, *codes):
        return json.loads(self.wait(*codes).stdout)


def _main(argv, env, out):
    from reviser.cli import main

    os.setpgid(0, 0)  # a signal reaches the workers too, as from a terminal, and nothing else
    os.environ.clear()
    os.environ.update(env, COLUMNS="200")
    for number in (1, 2):
        os.dup2(os.open(out / str(number), os.O_WRONLY | os.O_CREAT), number)
    sys.argv = argv
    main()
