"""`reviser --help` against `import typer, rich`, both as whole processes, in turn.

    python benchmarks/startup.py [--rounds N]

A first round of each is not counted: it compiles bytecode, as installing with pip would have.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

COMMANDS = {
    "import typer, rich": [sys.executable, "-P", "-c", "import typer, rich"],
    "reviser --help": [sys.executable, "-P", "-m", "reviser", "--help"],
}


def with_bytecode(scratch: Path) -> dict[str, str]:
    """An environment in which Python keeps bytecode, however the packages were installed."""
    env = os.environ | {"PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    return env


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--rounds", type=int, default=20)
    rounds = parser.parse_args().rounds
    times = {name: [] for name in COMMANDS}
    with tempfile.TemporaryDirectory() as scratch:
        env = with_bytecode(Path(scratch))
        for _ in range(1 + rounds):
            for name, command in COMMANDS.items():
                start = time.perf_counter()
                subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
                times[name].append(time.perf_counter() - start)
    bare, ours = (median(taken[1:]) for taken in times.values())
    for name, seconds in zip(COMMANDS, (bare, ours), strict=True):
        print(f"{name:20} {seconds * 1000:.0f} ms")
    print(f"{'ratio':20} {ours / bare:.2f} (target: at most 2)")


if __name__ == "__main__":
    main()
