import shutil

import pytest
from kit import Folder
from model_server import ModelServer
from models.command import Command, answer, four_plans
from models.rig import Desk

from reviser.store import Store


@pytest.fixture
def server(monkeypatch):
    with ModelServer(lambda call: f"re {call.prompt}") as running:
        for name, value in running.env().items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture(params=["openai", "anthropic"])
def provider(request):
    return request.param


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Making a store takes longer than most tests here, and copying one does not."""
    store = Store(tmp_path_factory.mktemp("empty"))
    store.query("FROM model_calls")
    return store.path.parent


@pytest.fixture
def desk(shop, server, provider, empty_store):
    shutil.copytree(empty_store, shop.root / empty_store.name)
    return Desk(shop, f"{provider}:test")


@pytest.fixture(scope="session")
def already_run(tmp_path_factory):
    folder = four_plans(tmp_path_factory.mktemp("run") / "project")
    Command(folder, "run").wait()
    return folder.root


@pytest.fixture
def plans(already_run, server, tmp_path):
    """Four plans that have run. Two replies pass the gate, one does not, and one is no plan."""
    server.script = answer
    return Folder(shutil.copytree(already_run, tmp_path / "plans"))
