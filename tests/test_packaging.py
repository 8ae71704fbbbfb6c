"""The demo, from an installation outside the checkout. Slow, so `make wheel` opts in."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

pytestmark = pytest.mark.skipif(
    os.environ.get("REVISER_TEST_PACKAGING") != "1", reason="set REVISER_TEST_PACKAGING=1"
)

CHECKOUT = Path(__file__).resolve().parents[1]


def call(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the checkout's files as they are now, committed or not."""
    copy = tmp_path_factory.mktemp("source")
    names = call("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=CHECKOUT).split("\0")
    for name in names:
        if (CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name)
    call("git", "init", cwd=copy)
    call("git", "add", ".", cwd=copy)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    call("git", *author, "-c", "commit.gpgsign=false", "commit", "-m", "Copy", cwd=copy)
    return copy


def install_and_use(requirement, home):
    call(sys.executable, "-m", "venv", "venv", cwd=home)
    python, reviser, work = home / "venv/bin/python", home / "venv/bin/reviser", home / "work"
    pins = CHECKOUT / "constraints.txt"
    call(python, "-m", "pip", "install", "--no-compile", "-c", pins, requirement, cwd=home)
    work.mkdir()
    imported = call(python, "-c", "import reviser; print(reviser.__file__)", cwd=work)
    assert Path(imported.strip()).is_relative_to(home)
    call(reviser, "init", "mine", cwd=work)
    assert json.loads(call(reviser, "-C", "mine", "run", "--json", cwd=work))["seen"]["passed"] == 3
    result = json.loads(call(reviser, "demo", "--json", cwd=work))
    assert result["unseen"]["runs"] == 80
    assert result["unseen"]["gain"] > 0


def test_from_a_wheel(source, tmp_path):
    # By way of the sdist, as a release is built.
    call(sys.executable, "-m", "build", "--outdir", tmp_path, source, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    tracked = call("git", "ls-files", "reviser", "prompts", "reports", cwd=source).splitlines()
    with ZipFile(wheel) as archive:
        shipped = set(archive.namelist())
    assert {"reviser/" + name.removeprefix("reviser/") for name in tracked} <= shipped
    install_and_use(wheel, tmp_path)


def test_from_a_git_url(source, tmp_path):
    install_and_use(f"git+{source.as_uri()}", tmp_path)
