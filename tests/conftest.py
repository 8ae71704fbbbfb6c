import compileall
import gc
import os
import shutil
from contextlib import closing

import pytest
from forks import COMMANDS, WORKERS
from hypothesis import settings
from kit import TOOLS, WRONG, Folder

import reviser
from reviser.execution.workers import pool
from reviser.store import Store

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


def pytest_sessionstart():
    """Where Python writes no bytecode, every worker process would compile the package anew."""
    compileall.compile_dir(reviser.__path__[0], quiet=2)


def pytest_collection_finish():
    """Spare the garbage collector as the program does, and all the more with every SDK loaded."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True, scope="session")
def one_worker():
    """Test projects are too small to repay a second process. `--workers` still asks for more."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pool, "cores", lambda: 1)
        yield


@pytest.fixture(autouse=True, scope="session")
def forked_workers():
    """A worker's imports take longer than a test's runs. Gives the usual way to start one."""
    usual, words = pool.launch, ["-m", "reviser.execution.workers.process"]
    with pytest.MonkeyPatch.context() as patch, closing(WORKERS), closing(COMMANDS):
        patch.setattr(pool, "launch", lambda: WORKERS.start(words, text=False))
        yield usual


@pytest.fixture
def new_workers(forked_workers, monkeypatch):
    """For a test of how workers start, or of what they import."""
    monkeypatch.setattr(pool, "launch", forked_workers)


@pytest.fixture(autouse=True, scope="session")
def prebuilt_store(tmp_path_factory):
    """A new store is a copy of an empty one, which spares each test making tables and views."""
    empty, create = Store(tmp_path_factory.mktemp("empty")), Store._create

    def copy(store):
        if store is empty:
            return create(store)
        if not empty.path.exists():
            empty.query("SELECT 1")
        store._make_folder()
        return shutil.copyfile(empty.path, store.path)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Store, "_create", copy)
        yield


@pytest.fixture(autouse=True, scope="session")
def no_real_model():
    """No test can reach a hosted model, or spend a developer's key."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("OPENAI_", "ANTHROPIC_")):
                patch.delenv(name)
        patch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
        patch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
        yield


@pytest.fixture
def folder(tmp_path):
    """An empty folder."""
    (tmp_path / "project").mkdir()
    return Folder(tmp_path / "project")


@pytest.fixture
def shop(folder):
    """One plan, `thank`, which fails two of five seen variants and two of five unseen."""
    folder.write("shop.py", TOOLS)
    folder.configure()
    folder.plan("thank", WRONG)
    return folder
